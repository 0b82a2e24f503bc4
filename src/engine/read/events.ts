import type { EventQuery, StoredEvent } from "../event.ts"
import type { LedgerService } from "../ledger.ts"
import { changes } from "../watch.ts"

const PAGE = 1000

/** The events that match, in pages, oldest first. With `follow` it goes on with new ones until `signal` fires. */
export async function* readEvents(
  { committer: { store }, watch }: LedgerService,
  query: Omit<EventQuery, "limit" | "upTo">,
  options: { readonly follow?: boolean | undefined; readonly signal?: AbortSignal | undefined } = {},
): AsyncGenerator<Array<StoredEvent>, void> {
  let { after } = query
  for await (const _ of options.follow ? changes(watch, options.signal) : [undefined]) {
    for (const upTo = await store.lastSeq(); after < upTo && !options.signal?.aborted;) {
      const events = await store.events({ ...query, after, upTo, limit: PAGE })
      if (events.length > 0) yield events
      after = events.length < PAGE ? upTo : events.at(-1)!.seq
    }
  }
}
