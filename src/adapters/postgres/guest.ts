// Writing inside an application's transaction, on its connection. Its errors are the application's, as they are.
import { Refusal } from "../../base/errors.ts"
import type { GuestConnection } from "../sql/database.ts"
import { inTurns } from "../sql/turns.ts"
import { query, type Queryable, stateOf } from "./client.ts"
import { argumentOf, CALL } from "./routine.ts"

const NO_TRANSACTION = "25P01"

export const guestOf = (given: unknown): GuestConnection => {
  const client = given as Queryable
  if (typeof client?.query !== "function" || "totalCount" in client || "execute" in client) {
    throw new Refusal(
      "invalid_argument",
      "On PostgreSQL, `transaction` must be the pg client that has run BEGIN, not a pool.",
    )
  }
  return inTurns(client, {
    rows: (sql, params) => query(client, sql, params),
    async write(batch) {
      // Outside a transaction the run would be stored at once, whatever the application went on to do.
      await client.query("SAVEPOINT gascity; RELEASE gascity").catch((error: unknown) => {
        if (stateOf(error) !== NO_TRANSACTION) throw error
        throw new Refusal("invalid_argument", "The client given as `transaction` has not begun one.")
      })
      // The notice is not marked as ours, so this process hears it too.
      return (await query(client, CALL, [argumentOf(batch), "notable"]))[0]![0] === 1
    },
  })
}
