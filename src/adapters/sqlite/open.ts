// Opening a store's file and bringing its format up to date.
import { existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"
import { StoreError } from "../../base/errors.ts"
import type { Dialect } from "../sql/database.ts"
import { isCurrent, migrationsFrom, refuseNewer, VERSION_QUERY } from "../sql/migrations.ts"
import { connect, type Handle, whenFree } from "./driver.ts"

/** `read` changes nothing. With `read` and `update`, a store that does not exist is an empty one that is not kept. */
export type Access = "read" | "update" | "create"

export const MEMORY = ":memory:"

export const DIALECT: Dialect = {
  types: { key: "TEXT", text: "TEXT", int: "INTEGER" },
  counter: "INTEGER PRIMARY KEY",
  compact: " WITHOUT ROWID",
  whereSet: (column) => ` WHERE ${column} IS NOT NULL`,
  inList: (column) => `${column} IN (SELECT value FROM json_each(?))`,
  contains: (column) => `instr(${column}, ?) > 0`,
  now: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
}

const versionOf = (handle: Handle): number =>
  handle.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'gc_migrations'").get()
    ? ((handle.prepare(VERSION_QUERY).pluck().get() as number | null) ?? 0)
    : 0

/** One transaction, which looks at the version again: any number of processes may be here at once. */
const migrate = (handle: Handle, path: string): void =>
  handle
    .transaction(() => {
      const version = versionOf(handle)
      refuseNewer(path, version)
      for (const statement of migrationsFrom(version, DIALECT)) handle.exec(statement)
    })
    .immediate()

/** Inputs and outputs may be private, so a new store is its owner's alone. SQLite gives its side files the same mode. */
const create = (path: string): void => {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, "", { flag: "a", mode: 0o600 })
}

/** The connection, and the file's real path, which is `MEMORY` if there is no file. */
export const openHandle = async (given: string, access: Access): Promise<{ handle: Handle; path: string }> => {
  const exists = given !== MEMORY && existsSync(given)
  if (!exists && given !== MEMORY && access === "create") await whenFree(given, () => create(given))
  const path = exists || (given !== MEMORY && access === "create") ? realpathSync(given) : MEMORY
  const handle = await whenFree(path, () => connect(path))
  try {
    const version = await whenFree(path, () => versionOf(handle))
    refuseNewer(path, version)
    if (access === "read" && path !== MEMORY) {
      if (isCurrent(version)) return { handle, path }
      if (version > 0)
        throw new StoreError(`${path} has an older format. Any command that writes to it will upgrade it.`)
      handle.close()
      return await openHandle(MEMORY, access)
    }
    await whenFree(path, () => handle.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"))
    if (!isCurrent(version)) await whenFree(path, () => migrate(handle, path))
    return { handle, path }
  } catch (error) {
    handle.close()
    throw error
  }
}
