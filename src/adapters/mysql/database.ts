import { createConnection, createPool, type PoolConnection } from "mysql2/promise"
import { StoreError } from "../../base/errors.ts"
import { Address } from "../sql/address.ts"
import type { Access, Connection, Database, Row } from "../sql/database.ts"
import { resilient } from "../sql/resilient.ts"
import { Sentinel } from "../sql/sentinel.ts"
import { inTransaction } from "../sql/transaction.ts"
import { apply, type Client, explain, query } from "./client.ts"
import { dialectOf } from "./dialect.ts"
import { guestOf } from "./guest.ts"
import { prepareStore } from "./migrate.ts"
import { poll } from "./poll.ts"

/** The time limit frees the locks of a process that is frozen in a transaction. The pool drops idle connections sooner. */
const SESSION = [
  "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
  "SET SESSION autocommit = 1, wait_timeout = 30",
]
const CONNECTIONS = 6

const ignore = (): void => {}

/** Undefined if there is no store and `access` makes none. */
export const openMysql = async (url: string, access: Access): Promise<Database | undefined> => {
  const address = new Address(url)
  const settings = { uri: url, charset: "utf8mb4", enableKeepAlive: true, keepAliveInitialDelay: 10_000 }
  const fail = (error: unknown): never => {
    throw error instanceof StoreError ? error : explain(address, error)
  }
  // It throws for a parameter that it does not like.
  const pool = await Promise.resolve({
    ...settings,
    connectionLimit: CONNECTIONS,
    maxIdle: CONNECTIONS - 1,
    idleTimeout: 20_000,
  })
    .then((options) => createPool(options))
    .catch(fail)
  pool.pool.on("connection", (connection) => {
    connection.on("error", ignore)
    for (const sql of SESSION) connection.query(sql, (error) => error && connection.destroy())
  })
  const rows = (client: Client, sql: string, params?: Row): Promise<Array<Row>> =>
    query(client, sql, params).catch(fail)

  const prepare = async () => {
    const [[version, name, packetBytes]] = (await query(
      pool,
      "SELECT VERSION(), DATABASE(), @@max_allowed_packet",
    )) as [[string, string | null, number]]
    if (name === null)
      throw new StoreError(`The store's URL names no database. Add one: ${address.name.replace(/\/$/, "")}/gascity`)
    const dialect = dialectOf(version)
    return (await prepareStore(pool, dialect, address.name, name, access)) ? { dialect, packetBytes } : undefined
  }
  const release = (): Promise<void> => pool.end().catch(ignore)
  const server = await prepare().catch((error: unknown) => release().then(() => fail(error)))
  if (!server) return release().then(() => undefined)
  const { dialect, packetBytes } = server

  const transaction = async <A>(body: (connection: Connection) => Promise<A>, begin = "BEGIN"): Promise<A> => {
    const client: PoolConnection = await pool.getConnection().catch(fail)
    return inTransaction(
      {
        begin,
        rows: (sql, params) => rows(client, sql, params),
        apply: (batch) => apply(client, dialect, packetBytes, batch).catch(fail),
        run: (sql) => client.query(sql).catch(fail),
        release: (inDoubt) => (inDoubt ? client.destroy() : client.release()),
      },
      body,
    )
  }

  const sentinel = new Sentinel(async (lost) => {
    const client = await createConnection(settings).catch(fail)
    client.on("error", lost).on("end", lost)
    // It is idle for as long as the worker runs.
    await client.query("SET SESSION wait_timeout = 31536000").catch(lost)
    return {
      async lock(name) {
        if ((await rows(client, "SELECT GET_LOCK(?, 0)", [name]))[0]![0] !== 1)
          throw new StoreError(`The lock of ${name} is taken.`)
      },
      unlock: (name) => rows(client, "SELECT RELEASE_LOCK(?)", [name]).then(ignore),
      close: () => client.end(),
    }
  })

  return resilient({
    dialect,
    name: address.name,
    rows: (sql, params) => rows(pool, sql, params),
    write: (batch) => transaction((connection) => connection.write(batch)),
    execute: (sql, params) => rows(pool, sql, params).then(ignore),
    transaction,
    // The level can be set only before a transaction begins, and holds for that one alone.
    snapshot: (body) =>
      transaction(
        (connection) => connection.rows("START TRANSACTION WITH CONSISTENT SNAPSHOT").then(() => body(connection)),
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
      ),
    subscribe: (listener) => poll((sql) => rows(pool, sql), listener),
    hold: sentinel.hold,
    isHeld: async (name) => (await rows(pool, "SELECT IS_FREE_LOCK(?)", [name]))[0]![0] !== 1,
    discard: async () => {},
    // In whole seconds, so it is taken as the least that it can be.
    uptime: async () => (Number((await rows(pool, "SHOW GLOBAL STATUS LIKE 'Uptime'"))[0]![1]) - 1) * 1000,
    guest: (given) => guestOf(given, (client, batch) => apply(client, dialect, packetBytes, batch)),
    close: () => sentinel.close().then(release),
  })
}
