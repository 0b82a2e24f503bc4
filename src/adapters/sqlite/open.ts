// Opening a store's file and bringing its format up to date.
import { existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"
import type Sqlite from "better-sqlite3"
import type { Access, Dialect } from "../sql/database.ts"
import { migrationsFrom, needsMigration, VERSION_QUERY } from "../sql/migrations.ts"
import { connect, type Handle, whenFree } from "./driver.ts"

export const MEMORY = ":memory:"

export const DIALECT: Dialect = {
  types: { key: "TEXT", text: "TEXT", int: "INTEGER" },
  counter: "INTEGER PRIMARY KEY",
  table: { compact: " WITHOUT ROWID", churning: "", plain: "" },
  whereSet: (column) => ` WHERE ${column} IS NOT NULL`,
  inList: (column) => `${column} IN (SELECT value FROM json_each(?))`,
  inRuns: (table, column) =>
    `json_each(?) r CROSS JOIN ${table} t ON t.${column} >= r.value AND t.${column} < r.value || '/'`,
  contains: (column) => `instr(${column}, ?) > 0`,
  now: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
  upsert: (key, columns) =>
    `ON CONFLICT (${key}) DO UPDATE SET ${columns.map((name) => `${name} = excluded.${name}`).join(", ")}`,
  lock: "SELECT id, rev FROM gc_beads WHERE id IN (SELECT value FROM json_each(?))",
  singleWriter: true,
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
      if (!needsMigration(path, version, "create")) return
      for (const statement of migrationsFrom(version, DIALECT)) handle.exec(statement)
    })
    .immediate()

/** Inputs and outputs may be private, so a new store is its owner's alone. SQLite gives its side files the same mode. */
const create = (path: string): void => {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, "", { flag: "a", mode: 0o600 })
}

/** The connection, and the file's real path, which is `MEMORY` if there is no file. */
export const openHandle = async (
  given: string,
  access: Access,
  driver?: typeof Sqlite,
): Promise<{ handle: Handle; path: string }> => {
  if (given !== MEMORY && !existsSync(given)) {
    if (access !== "create") return openHandle(MEMORY, "create")
    await whenFree(given, () => create(given))
  }
  const path = given === MEMORY ? MEMORY : realpathSync(given)
  const handle = await whenFree(path, () => connect(path, {}, driver))
  try {
    const version = await whenFree(path, () => versionOf(handle))
    const behind = needsMigration(path, version, path === MEMORY ? "create" : access)
    if (version === 0 && !behind) {
      handle.close()
      return await openHandle(MEMORY, "create")
    }
    if (access !== "read")
      await whenFree(path, () => handle.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"))
    if (behind) await whenFree(path, () => migrate(handle, path))
    return { handle, path }
  } catch (error) {
    handle.close()
    throw error
  }
}
