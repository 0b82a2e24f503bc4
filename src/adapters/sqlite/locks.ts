// A worker's sign of life: an exclusive lock on an empty database, which the system drops the moment its process dies.
import { existsSync, mkdirSync, rmSync } from "node:fs"
import { join } from "node:path"
import type Sqlite from "better-sqlite3"
import type { Locks } from "../sql/database.ts"
import { connect, isBusy, whenFree } from "./driver.ts"

export const fileLocks = (store: string, driver: typeof Sqlite): Locks => {
  const dir = `${store}-workers`
  return {
    hold: (name) =>
      whenFree(store, () => {
        mkdirSync(dir, { recursive: true })
        const lock = connect(join(dir, name), {}, driver)
        lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE")
        return async () => void lock.close()
      }),
    isHeld: (name) =>
      whenFree(store, () => {
        if (!existsSync(join(dir, name))) return false
        const probe = connect(join(dir, name), { readonly: true }, driver)
        try {
          probe.pragma("schema_version")
          return false
        } catch (error) {
          if (isBusy(error)) return true
          throw error
        } finally {
          probe.close()
        }
      }),
    discard: (name) => whenFree(store, () => rmSync(join(dir, name), { force: true })),
  }
}

/** For a store in memory, which no other process can reach. */
export const memoryLocks = (): Locks => {
  const held = new Set<string>()
  return {
    async hold(name) {
      held.add(name)
      return async () => void held.delete(name)
    },
    isHeld: async (name) => held.has(name),
    discard: async () => {},
  }
}
