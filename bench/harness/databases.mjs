// Scratch databases, on servers that are started when they are first needed.
import { randomBytes } from "node:crypto"
import { startMysql, startPostgres } from "../../test/support/servers.mjs"

const KINDS = {
  postgres: {
    start: startPostgres,
    missing: "PostgreSQL is not installed",
    drop: (name) => `DROP DATABASE ${name} WITH (FORCE)`,
    async query(url, sql) {
      const client = new (await import("pg")).Client(url)
      await client.connect()
      return (await client.query(sql).finally(() => client.end())).rows
    },
    versionQuery: "SELECT 'PostgreSQL ' || current_setting('server_version') AS version",
  },
  mysql: {
    start: startMysql,
    missing: "neither MariaDB nor MySQL is installed",
    drop: (name) => `DROP DATABASE ${name}`,
    async query(url, sql) {
      const connection = await (await import("mysql2/promise")).createConnection(url)
      return (await connection.query(sql).finally(() => connection.end()))[0]
    },
    versionQuery: "SELECT CONCAT('MySQL ', version()) AS version",
  },
}

export const openDatabases = (deferToEnd) => {
  const servers = {}
  const versions = []

  const findServer = async (kind) => {
    const { start, query, versionQuery } = KINDS[kind]
    const given = process.env.DATABASE_URL
    const server = given?.startsWith(kind) ? { url: given, stop() {} } : await start()
    if (!server) return undefined
    deferToEnd(server.stop)
    versions.push((await query(server.url, versionQuery))[0].version)
    return server
  }
  const serverOf = (kind) => (servers[kind] ??= findServer(kind))

  return {
    versions,
    /** Why there can be no store of this kind, if there cannot. */
    obstacle: async (kind) =>
      kind in KINDS && !(await serverOf(kind))
        ? `${KINDS[kind].missing}, and DATABASE_URL names no such server.`
        : undefined,
    /** The URL of a new, empty database. */
    async create(kind, defer) {
      const { query, drop } = KINDS[kind]
      const { url } = await serverOf(kind)
      const name = `bench_${randomBytes(6).toString("hex")}`
      await query(url, `CREATE DATABASE ${name}`)
      defer(() => query(url, drop(name)))
      return Object.assign(new URL(url), { pathname: `/${name}` }).href
    },
  }
}
