import type { Awaitable } from "../../base/awaitable.ts"
import type { GuestConnection } from "./database.ts"

const latest = new WeakMap<object, Promise<unknown>>()

/** Starts that share an application's connection take turns on it, or one could roll back to another's savepoint. */
export const inTurns = (connection: object, guest: GuestConnection): GuestConnection => {
  const inTurn = <A>(body: () => Awaitable<A>): Promise<A> => {
    const turn = (latest.get(connection) ?? Promise.resolve()).then(body)
    latest.set(
      connection,
      turn.catch(() => {}),
    )
    return turn
  }
  return {
    rows: (sql, params) => inTurn(() => guest.rows(sql, params)),
    write: (batch) => inTurn(() => guest.write(batch)),
  }
}
