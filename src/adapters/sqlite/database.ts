import { Refusal } from "../../base/errors.ts"
import { type Access, type Connection, type Database, type Row } from "../sql/database.ts"
import { Bell } from "./bell.ts"
import { driverOf, type Handle, whenFree } from "./driver.ts"
import { guestOf } from "./guest.ts"
import { fileLocks, memoryLocks } from "./locks.ts"
import { DIALECT, MEMORY, openHandle } from "./open.ts"
import { Statements } from "./statements.ts"

/** Given an application's connection, this opens another to the same file. */
export const openSqlite = async (source: string | Handle, access: Access): Promise<Database> => {
  const { handle, path } = await (typeof source === "string"
    ? openHandle(source, access)
    : openHandle(source.name || MEMORY, access, driverOf(source)))
  const statements = new Statements(handle)
  const bell = path === MEMORY ? undefined : new Bell(path)
  /** Set while `transaction` has one open across awaits. Other writes of this connection must stay out of it. */
  let lock: Promise<unknown> | undefined

  const use = <A>(body: () => A): Promise<A> =>
    whenFree(path, () => {
      if (!handle.open) throw new Refusal("closed", "The engine is closed.")
      return body()
    })

  const rollBack = (): void => {
    if (handle.open && handle.inTransaction) statements.run("ROLLBACK")
  }

  /** Finishes the open transaction. Nothing is awaited in here, so no reader ever sees what is not committed. */
  const finish = (body: () => boolean): boolean => {
    try {
      if (!body()) return false
      statements.run("COMMIT")
    } finally {
      rollBack()
    }
    bell?.ring()
    return true
  }

  const begin = async <A>(body: () => A): Promise<Awaited<A>> => {
    for (;;) {
      const begun = await use(() => {
        if (lock) return undefined
        statements.run("BEGIN IMMEDIATE")
        return { result: body() }
      })
      if (begun) return await begun.result
      await lock
    }
  }

  const rows = (sql: string, params?: Row): Promise<Array<Row>> => use(() => statements.rows(sql, params))
  const insideLock: Connection = { rows, write: (batch) => use(() => finish(() => statements.apply(batch))) }

  return {
    dialect: DIALECT,
    name: path,
    rows,
    write: (batch) => begin(() => finish(() => statements.apply(batch))),
    execute: async (sql, params) => {
      await begin(() => finish(() => (statements.run(sql, params), true)))
    },
    transaction: (body) =>
      begin(() => {
        const result = body(insideLock).finally(() => {
          lock = undefined
          rollBack()
        })
        lock = result.catch(() => {})
        return result
      }),
    snapshot: (body) =>
      use(() => statements.run("BEGIN"))
        .then(() => body({ rows }))
        .finally(rollBack),
    subscribe(listener) {
      if (!bell) return () => {}
      // The bell rings for this connection's commits too, but only others' change `data_version`.
      let seen: unknown
      const check = (): void => {
        const before = seen
        try {
          seen = statements.rows("PRAGMA data_version")[0]![0]
        } catch {
          seen = undefined
        }
        if (seen === undefined || seen !== before) listener(true)
      }
      return bell.listen(check)
    },
    ...(bell ? fileLocks(path, driverOf(handle)) : memoryLocks()),
    guest: (transaction) => guestOf(transaction, handle, path, bell),
    async close() {
      bell?.close()
      handle.close()
    },
  }
}
