import { createRequire } from "node:module"
import type Sqlite from "better-sqlite3"
import { messageOf, StoreError } from "../../base/errors.ts"

export type Handle = Sqlite.Database

/** Version 13 ships its binaries but needs Node 22. Version 12 runs on Node 20. */
const PACKAGE = Number.parseInt(process.versions.node) >= 22 ? "better-sqlite3-13" : "better-sqlite3"

export const isHandle = (value: unknown): value is Handle =>
  typeof (value as Partial<Handle> | undefined)?.pragma === "function"

/** Opens a connection that never waits for a lock: waiting would block the host's event loop. */
export const connect = (path: string, options: Sqlite.Options = {}, driver?: typeof Sqlite): Handle => {
  try {
    const Driver = driver ?? (createRequire(import.meta.url)(PACKAGE) as typeof Sqlite)
    return new Driver(path, { ...options, timeout: 0 })
  } catch (error) {
    if (codeOf(error).startsWith("SQLITE_")) throw error
    const problem = messageOf(error).split("\n")[0]!
    throw new StoreError(
      `SQLite could not be loaded (${problem}). Allow its install script, then run: npm rebuild ${PACKAGE}`,
      error,
    )
  }
}

/** Two copies of SQLite in one process do not see each other's locks, so all connections to a file must use one. */
export const driverOf = (handle: Handle): typeof Sqlite => handle.constructor as typeof Sqlite

export const codeOf = (error: unknown): string => String((error as { code?: string | number } | undefined)?.code ?? "")

export const isBusy = (error: unknown): boolean => /^SQLITE_(BUSY|PROTOCOL)/.test(codeOf(error))

const LONGEST_WAIT_MS = 60_000

/** Runs `body`, and again, without blocking, for as long as another connection has the lock that it needs. */
export const whenFree = async <A>(path: string, body: () => A): Promise<A> => {
  for (let tries = 0, began = 0; ; tries++) {
    try {
      return body()
    } catch (error) {
      if (!isBusy(error)) throw explain(path, error)
      began ||= performance.now()
      if (performance.now() - began > LONGEST_WAIT_MS)
        throw new StoreError(`${path} has been locked by another process for a minute.`, error)
      await new Promise((resolve) => setTimeout(resolve, 1 + Math.random() * Math.min(tries / 8, 20)))
    }
  }
}

/** Trouble with the file becomes a StoreError. Trouble with one statement's data stays as it is. */
const explain = (path: string, error: unknown): unknown =>
  /^(SQLITE_(?!CONSTRAINT|TOOBIG|MISMATCH|RANGE)|E[A-Z]+$)/.test(codeOf(error))
    ? new StoreError(`The store ${path} cannot be used: ${messageOf(error)}.`, error)
    : error
