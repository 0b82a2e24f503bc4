// Stopping another process at a known write, so that a test can act there without racing it.
import mysql from "mysql2/promise"
import pg from "pg"
import { expect, onTestFinished } from "vitest"
import { eventually } from "./engine.ts"
import { sql } from "./stores.ts"

export interface Obstacle {
  /** Resolves once a writer is waiting. */
  readonly met: () => Promise<void>
  readonly remove: () => Promise<void>
}

/** Keeps a transaction open on a server, after running these statements in it. */
export const holdOpen = async (store: string, ...statements: ReadonlyArray<string>): Promise<Obstacle> => {
  const isPostgres = store.startsWith("postgres:")
  const client: { query(text: string): Promise<unknown>; end(): Promise<void> } = isPostgres
    ? await new pg.Client({ connectionString: store, options: "-c search_path=public,gascity" }).connect()
    : await mysql.createConnection(store)
  let ending: Promise<void> | undefined
  const remove = (): Promise<void> => (ending ??= client.end())
  onTestFinished(remove)
  for (const statement of ["BEGIN", ...statements]) await client.query(statement)
  const waiters = isPostgres
    ? "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
    : "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND state LIKE 'Waiting for table%'"
  return { remove, met: () => eventually(async () => expect(await sql(store, waiters)).not.toEqual([])) }
}

/** Lets a server's table be read, and makes whoever writes to it wait. */
export const obstruct = (store: string, table: string): Promise<Obstacle> =>
  holdOpen(store, store.startsWith("postgres:") ? `LOCK TABLE ${table} IN SHARE MODE` : `LOCK TABLES ${table} READ`)
