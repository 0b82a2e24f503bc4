import { randomBytes } from "node:crypto"
import { existsSync } from "node:fs"
import { join } from "node:path"
import mysql from "mysql2/promise"
import pg from "pg"
import { inject } from "vitest"
import { connect } from "../../src/adapters/sqlite/driver.ts"
import { makeDirectory } from "./city.ts"

export interface StoreKind {
  readonly name: "SQLite" | "PostgreSQL" | "MySQL"
  /** The address of a new, empty store. */
  readonly fresh: () => Promise<string>
}

/** Runs one statement on a connection of its own, and gives the first column of its rows. */
export const sql = async (store: string, text: string): Promise<Array<unknown>> => {
  if (store.startsWith("postgres:")) {
    const client = new pg.Client({ connectionString: store, options: "-c search_path=public,gascity" })
    await client.connect()
    return (await client.query({ text, rowMode: "array" }).finally(() => client.end())).rows.map((row) => row[0])
  }
  if (store.startsWith("mysql:")) {
    const client = await mysql.createConnection(store)
    const [rows] = await client.query({ sql: text, rowsAsArray: true }).finally(() => client.end())
    return Array.isArray(rows) ? (rows as Array<Array<unknown>>).map((row) => row[0]) : []
  }
  const handle = connect(store)
  try {
    handle.pragma("busy_timeout = 10000")
    return text.startsWith("SELECT") ? handle.prepare(text).pluck().all() : (handle.exec(text), [])
  } finally {
    handle.close()
  }
}

/** The tables in a store's database. A SQLite file counts as one, so that none means that nothing was made. */
export const tablesOf = async (store: string): Promise<Array<unknown>> => {
  if (!store.includes("://")) return existsSync(store) ? [store] : []
  const ours = store.startsWith("postgres:") ? "LIKE 'gascity%'" : "= DATABASE()"
  return sql(store, `SELECT table_name FROM information_schema.tables WHERE table_schema ${ours}`)
}

/** A new database on a server. It goes when the server does. */
const freshOn = async (server: string): Promise<string> => {
  const name = `test_${randomBytes(6).toString("hex")}`
  await sql(server, `CREATE DATABASE ${name}`)
  return Object.assign(new URL(server), { pathname: name }).href
}

const served = (name: StoreKind["name"], server: string | undefined): Array<StoreKind> =>
  server === undefined ? [] : [{ name, fresh: () => freshOn(server) }]

/** The servers that are installed. */
export const SERVERS: ReadonlyArray<StoreKind> = [
  ...served("PostgreSQL", inject("servers").postgres),
  ...served("MySQL", inject("servers").mysql),
]

/** Every kind of store. Tests of the engine's guarantees run on each. */
export const STORES: ReadonlyArray<StoreKind> = [
  { name: "SQLite", fresh: async () => join(makeDirectory().path, "runs.db") },
  ...SERVERS,
]
