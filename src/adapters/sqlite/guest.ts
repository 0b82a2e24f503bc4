// Writing inside an application's transaction, on its connection.
import { realpathSync } from "node:fs"
import { Refusal } from "../../base/errors.ts"
import type { GuestConnection } from "../sql/database.ts"
import type { Bell } from "./bell.ts"
import { driverOf, type Handle, isHandle } from "./driver.ts"
import { Statements } from "./statements.ts"

const prepared = new WeakMap<Handle, Statements>()
const awaited = new WeakSet<Handle>()

/** Nothing says when the application commits. Most often that is before the next turn of the event loop. */
const ringAfter = (theirs: Handle, bell: Bell): void => {
  const look = (): void => {
    if (theirs.open && theirs.inTransaction) return void setTimeout(look, 5).unref()
    awaited.delete(theirs)
    bell.ring()
  }
  if (!awaited.has(theirs)) setImmediate(look)
  awaited.add(theirs)
}

export const guestOf = (theirs: unknown, ours: Handle, path: string, bell: Bell | undefined): GuestConnection => {
  if (
    !isHandle(theirs) ||
    !bell ||
    theirs.memory ||
    driverOf(theirs) !== driverOf(ours) ||
    realpathSync(theirs.name) !== path
  ) {
    throw new Refusal(
      "invalid_argument",
      "On SQLite, `transaction` must be the better-sqlite3 database that was given as `store`, and be in a file.",
    )
  }
  const statements = prepared.get(theirs) ?? prepared.set(theirs, new Statements(theirs)).get(theirs)!
  return {
    rows: (sql, params) => statements.rows(sql, params),
    write(batch) {
      // As when an asynchronous schema has outlasted the transaction. The run would be stored whatever became of that.
      if (!theirs.inTransaction)
        throw new Refusal("invalid_argument", "The database given as `transaction` has not begun one.")
      let applied = false
      statements.run("SAVEPOINT gascity")
      try {
        applied = statements.apply(batch)
      } finally {
        // Some errors, such as a full disk, have ended the whole transaction already.
        if (theirs.inTransaction) theirs.exec(`${applied ? "" : "ROLLBACK TO gascity; "}RELEASE gascity`)
      }
      ringAfter(theirs, bell)
      return applied
    },
  }
}
