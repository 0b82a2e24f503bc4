// Archiving the log. The store's copy is left for retention, so followers lose nothing.
import { createWriteStream } from "node:fs"
import { mkdir, rename, rm } from "node:fs/promises"
import { basename, join } from "node:path"
import { pipeline } from "node:stream/promises"
import { createGzip } from "node:zlib"
import * as Effect from "effect/Effect"
import * as Runtime from "effect/Runtime"
import { type GcError, messageOf, Refusal, StoreError } from "../../base/errors.ts"
import { commit, Ledger } from "../../engine/ledger.ts"
import { findOwn, putOwn } from "../../engine/own.ts"
import { withStore } from "../../engine/read/beads.ts"
import { readEvents } from "../../engine/read/events.ts"
import type { Store } from "../../engine/store.ts"
import { eventsJson, lastSeq } from "../events.ts"

export interface Rotation {
  readonly path: string
  readonly firstSeq: number
  readonly lastSeq: number
  readonly anchor: { readonly seq: number; readonly type: string; readonly ts: Date }
}

const ROTATED = "events.rotated"
/** Its state is the number of the last event in any archive. */
const RECORD = "gc:rotation"

const writeArchive = (path: string, first: number, last: number): Effect.Effect<void, GcError, Store | Ledger> =>
  Effect.gen(function* () {
    const [ledger, runtime] = [yield* Ledger, yield* Effect.runtime<Store>()]
    async function* lines(): AsyncGenerator<string, void> {
      for await (const page of readEvents(ledger, { after: first - 1 })) {
        const wanted = page.filter(({ seq }) => seq <= last)
        const events = await Runtime.runPromise(runtime, eventsJson(wanted, { types: [], payload: [] }))
        yield events.map((event) => `${JSON.stringify(event)}\n`).join("")
        if (wanted.length < page.length) return
      }
    }
    const partial = `${path}.${process.pid}.tmp`
    yield* Effect.tryPromise({
      try: async () => {
        await mkdir(join(path, ".."), { recursive: true })
        await pipeline(lines, createGzip(), createWriteStream(partial, { mode: 0o600, flush: true }))
          .then(() => rename(partial, path))
          .finally(() => rm(partial, { force: true }))
      },
      catch: (error) => new StoreError(`cannot write ${path}: ${messageOf(error)}`, error),
    })
  })

/** Writes the events that are in no archive yet to a new one. Undefined if there are none. */
export const rotateEvents = (home: string): Effect.Effect<Rotation | undefined, GcError, Store | Ledger> =>
  Effect.gen(function* () {
    const archived = yield* commit((draft) => findOwn<number>(draft, RECORD)?.state ?? 0)
    const [first, last] = [Math.max(archived + 1, yield* withStore((store) => store.firstSeq())), yield* lastSeq]
    const next = yield* withStore((store) => store.events({ after: first - 1, upTo: last, limit: 2 }))
    if (next.every(({ type }) => type === ROTATED)) return undefined
    const stamp = new Date().toISOString().replaceAll(/[-:]|\.\d+/g, "")
    const path = join(home, ".gc", `events.jsonl.archive-${stamp}-seq-${first}-${last}.gz`)
    yield* writeArchive(path, first, last)
    const payload = { prior_archive: basename(path), prior_first_seq: first, prior_last_seq: last }
    yield* commit((draft) => {
      if ((findOwn<number>(draft, RECORD)?.state ?? 0) !== archived)
        throw new Refusal("conflict", `another rotation ended first, so ${path} repeats some of its events.`)
      putOwn(draft, RECORD, { id: RECORD, state: last, alarm: null })
      draft.emit(ROTATED, { id: "", runId: null }, payload)
    })
    yield* lastSeq
    const [anchor] = yield* withStore((store) => store.events({ after: last, types: [ROTATED], limit: 1 }))
    return {
      path,
      firstSeq: first,
      lastSeq: last,
      anchor: { seq: anchor!.seq, type: ROTATED, ts: new Date(anchor!.at) },
    }
  })
