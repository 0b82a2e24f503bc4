import { Refusal } from "../../base/errors.ts"
import type { EventQuery, StoredEvent } from "../event.ts"
import type { LedgerService } from "../ledger.ts"
import { changes } from "../watch.ts"

const PAGE = 1000

export interface ReadOptions {
  readonly follow?: boolean | undefined
  readonly signal?: AbortSignal | undefined
  /** Hears that retention has deleted events that were yet to be read. Reading goes on. Without this, it fails. */
  readonly missed?: ((gap: Refusal) => void) | undefined
}

/**
 * The events that match, in pages, oldest first. With `follow` it goes on with new ones until `signal` fires.
 * An `after` of 0 starts from the oldest that is kept.
 */
export async function* readEvents(
  { committer: { store }, watch }: LedgerService,
  query: Omit<EventQuery, "limit" | "upTo">,
  options: ReadOptions = {},
): AsyncGenerator<Array<StoredEvent>, void> {
  let after = query.after === 0 ? (await store.firstSeq()) - 1 : query.after
  if (query.since !== undefined) after = Math.max(after, await store.seqBefore(query.since))
  let hasPlace = query.after > 0
  for await (const _ of options.follow ? changes(watch, options.signal) : [undefined]) {
    for (const upTo = await store.lastSeq(); after < upTo && !options.signal?.aborted; hasPlace = true) {
      const events = await store.events({ ...query, after, upTo, limit: PAGE })
      const reached = events.length < PAGE ? upTo : events.at(-1)!.seq
      // Asked after the read, since events may go during it.
      const first = hasPlace && events.length < reached - after ? await store.firstSeq() : 0
      if (first > after + 1) {
        const gap = new Refusal("not_found", `Retention has deleted events ${after + 1} to ${first - 1}.`)
        if (!options.missed) throw gap
        options.missed(gap)
      }
      if (events.length > 0) yield events
      after = Math.max(reached, first - 1)
    }
    hasPlace = true
  }
}
