// An application with a table of its own, beside an engine on the same database.
import mysql from "mysql2/promise"
import pg from "pg"
import { onTestFinished } from "vitest"
import { connect } from "../../src/adapters/sqlite/driver.ts"
import { type Engine, type EngineOptions, openEngine, type Runnable } from "../../src/index.ts"

export interface Connection {
  /** What the application gives as `transaction`. */
  readonly handle: object
  readonly run: (sql: string) => Promise<unknown>
}

/** A connection of the store's own driver, which is closed when the test ends. */
export const connectTo = async (store: string, options: mysql.ConnectionOptions = {}): Promise<Connection> => {
  if (store.startsWith("postgres:")) {
    const handle = new pg.Client({ connectionString: store, options: "-c search_path=public,gascity" })
    await handle.connect()
    onTestFinished(() => handle.end())
    return { handle, run: (sql) => handle.query(sql) }
  }
  if (store.startsWith("mysql:")) {
    const handle = await mysql.createConnection({ uri: store, ...options })
    onTestFinished(() => handle.end())
    return { handle, run: (sql) => handle.query(sql) }
  }
  const handle = connect(store)
  handle.pragma("busy_timeout = 10000")
  onTestFinished(() => void handle.close())
  return { handle, run: async (sql) => handle.exec(sql) }
}

export interface Watched extends Engine {
  readonly warnings: ReadonlyArray<string>
}

/** An engine that keeps its warnings, and is closed when the test ends. */
export const engineOn = async (store: EngineOptions["store"], ...workflows: Array<Runnable>): Promise<Watched> => {
  const warnings: Array<string> = []
  const engine = await openEngine({ store, workflows, logger: { warn: (message) => void warnings.push(message) } })
  onTestFinished(() => engine.close())
  return { ...engine, warnings }
}
