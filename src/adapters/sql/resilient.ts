// Riding out a server's restarts and broken connections.
import { setTimeout as sleep } from "node:timers/promises"
import { StoreError } from "../../base/errors.ts"
import { backoff } from "../../queue/backoff.ts"
import type { Batch, Database } from "./database.ts"

/** The server could not be reached or was not able, and may be in a moment. */
export class Outage extends StoreError {}

/** How long one call waits for the server. Workers, and waits for a result, try again after that. */
const PATIENCE_MS = 30_000
export const RECONNECT_BACKOFF = { initialMs: 10, maxMs: 400 }

export const resilient = (database: Database): Database => {
  let closed = false

  const persist = async <A>(body: (tries: number) => Promise<A>): Promise<A> => {
    for (let tries = 0, began: number | undefined; ; tries++) {
      try {
        return await body(tries)
      } catch (error) {
        if (!(error instanceof Outage)) throw error
        began ??= performance.now()
        // No longer an Outage, so that a caller above does not start to wait all over again.
        if (closed || performance.now() - began > PATIENCE_MS) throw new StoreError(error.message, error.cause)
        await sleep(backoff(RECONNECT_BACKOFF, tries + 1, String(process.pid)))
      }
    }
  }

  /**
   * With no reply, a batch may or may not have been applied, or still be under way. So it is sent again: its guards
   * make it wait for the first, and conflict if that was applied. Its token then tells that from another's write.
   */
  const writeOnce = (first: (batch: Batch) => Promise<boolean>, batch: Batch): Promise<boolean> =>
    persist(async (tries) => {
      if (tries === 0) return first(batch)
      if (batch.token === undefined) return database.write(batch)
      const applied = async (): Promise<boolean> =>
        (await database.rows("SELECT 1 FROM gc_events WHERE token = ?", [batch.token!])).length > 0
      return (await applied()) || (await database.write(batch)) || applied()
    })

  return {
    ...database,
    rows: (sql, params) => persist(() => database.rows(sql, params)),
    execute: (sql, params) => persist(() => database.execute(sql, params)),
    hold: (name, changed) => persist(() => database.hold(name, changed)),
    snapshot: (body) => persist(() => database.snapshot(body)),
    write: (batch) => writeOnce((it) => database.write(it), batch),
    transaction: (body) =>
      persist(() =>
        database.transaction((connection) =>
          body({
            rows: (sql, params) => connection.rows(sql, params),
            // A batch with no token rests on the transaction's locks, so the whole transaction is tried again.
            write: (batch) =>
              batch.token === undefined ? connection.write(batch) : writeOnce((it) => connection.write(it), batch),
          }),
        ),
      ),
    close() {
      closed = true
      return database.close()
    },
  }
}
