// An import reads and checks all of its source before it writes anything. It then commits a batch at a time, and
// each commit leaves the ledger sound, so that running it again finishes one that was cut short.
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { attempt, attemptPromise } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { checkSize } from "../../base/json.ts"
import { isStatus } from "../../engine/bead.ts"
import { adopt, type Arrival, type Fate, tieUp } from "../../engine/beads/adopt.ts"
import { findEntry, putEntry } from "../../engine/beads/settings.ts"
import { EventType } from "../../engine/event.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { findBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import type { Place } from "../config/city.ts"
import { belongsTo, prefixOf } from "../workspace.ts"
import { Cycles } from "./cycles.ts"
import { decodeLine, type Entry, workflowOf } from "./decode.ts"
import { badLine } from "./lines.ts"
import { putMark } from "./notice.ts"
import type { Source } from "./source.ts"
import { Spool } from "./spool.ts"

/** Things of one sort that the user should hear of, and the first few by name. */
export class Sample {
  count = 0
  readonly names: Array<string> = []

  add(name: string): void {
    this.count++
    if (this.names.length < 10 && !this.names.includes(name)) this.names.push(name)
  }
}

/** A source that has been read to its end, with nothing wrong. */
export interface Checked {
  readonly source: Source
  readonly beads: Spool<Arrival>
  /** Ids with a dot, which could fall among a run's, with their lines. */
  readonly dotted: Spool<readonly [id: string, line: number]>
  readonly entries: ReadonlyArray<Entry>
  readonly counts: { readonly beads: number; readonly tombstones: number }
}

const spool = <A>(): Effect.Effect<Spool<A>, GcError, Scope.Scope> =>
  Effect.acquireRelease(
    attempt(() => new Spool<A>()),
    (each) => Effect.sync(() => each.close()),
  )

export const checkSource = (source: Source): Effect.Effect<Checked, GcError, Scope.Scope> =>
  Effect.gen(function* () {
    const [beads, dotted] = [yield* spool<Arrival>(), yield* spool<readonly [string, number]>()]
    const [entries, counts] = [new Map<string, Entry>(), { beads: 0, tombstones: 0 }]
    const take = (text: string, number: number): void => {
      const line = decodeLine(text, number)
      if (line.kind === "tombstone") counts.tombstones++
      if (line.kind === "entry") entries.set(`${line.entry.book} ${line.entry.key}`, line.entry)
      if (line.kind !== "bead") return
      counts.beads++
      beads.add(line.bead)
      if (line.bead.id.includes(".")) dotted.add([line.bead.id, number])
    }
    yield* attemptPromise(async (signal) => {
      let number = 0
      for await (const text of source.lines) {
        signal.throwIfAborted()
        number++
        try {
          if (text !== "") take(text, number)
        } catch (error) {
          throw error instanceof Refusal ? refuseLine(source, number, error.message) : error
        }
      }
      checkSize(
        "The whole of the memories",
        JSON.stringify([...entries.values()].map(({ key, value }) => [key, value])),
      )
    })
    // This is what a pipe gives when the command before it has failed. Only the place's own database may be empty.
    if (counts.beads + counts.tombstones + entries.size === 0 && (source.numbered || !source.own))
      return yield* Effect.fail(badLine(source.name, undefined, "it has no beads. Nothing was imported."))
    return { source, beads, dotted, entries: [...entries.values()], counts }
  })

const refuseLine = ({ name, numbered }: Source, line: number, problem: string): GcError =>
  badLine(name, numbered ? line : undefined, `${problem.replace(/\.$/, "")}. Nothing was imported.`)

/** A run names the beads that it makes after its root, so those names must stay free. Nor may one bead replace another. */
export const checkIds = ({ source, beads, dotted }: Checked): Effect.Effect<void, GcError, Store> =>
  Effect.gen(function* () {
    for (const batch of source.isFileStore ? beads.batches() : []) {
      const stored = yield* findBeads(batch.map(({ id }) => id))
      const clash = batch.find(
        ({ id, createdAt }) => createdAt && (stored.get(id)?.createdAt ?? createdAt) !== createdAt,
      )
      if (clash) return yield* refuseLine(source, 0, `${clash.id}: another bead here has this id`)
    }
    const rootOf = (id: string): string => id.split(".")[0]!
    for (const batch of dotted.batches()) {
      const roots = yield* findBeads(batch.map(([id]) => rootOf(id)))
      const suspects = batch.filter(([id]) => roots.get(rootOf(id))?.runId)
      const stored = yield* findBeads(suspects.map(([id]) => id))
      const [id, line] = suspects.find(([each]) => !stored.has(each)) ?? []
      if (id !== undefined)
        return yield* refuseLine(source, line!, `${id}: ids that start with "${rootOf(id)}." belong to a run here`)
    }
  })

export interface Report extends Readonly<Record<Fate, number>> {
  readonly memories: number
  /** Edges to beads that are not here. */
  readonly loose: number
  /** Memories and settings that have another value here, which stays. */
  readonly keptEntries: Sample
  /** Beads of unfinished workflows, named by their roots. */
  readonly workflows: Sample
  /** Named by the status. */
  readonly customStatuses: Sample
  readonly gates: Sample
  readonly pinned: Sample
  readonly cycles: Sample
  /** Beads whose ids put them in another rig, or in the city. */
  readonly elsewhere: Sample
}

/** Entries have no times to say which is newer, so one that is here stays. */
const addEntries = (
  draft: Draft,
  prefix: string,
  entries: ReadonlyArray<Entry>,
): Pick<Report, "memories" | "keptEntries"> => {
  const result = { memories: 0, keptEntries: new Sample() }
  for (const { book, key, value } of entries) {
    const before = findEntry(draft, book, prefix, key)
    if (before === undefined) putEntry(draft, book, prefix, key, value)
    if (before === undefined && book === "memories") result.memories++
    if (before !== undefined && before !== value) result.keptEntries.add(key)
  }
  return result
}

export const importChecked = (
  place: Place | undefined,
  { source, beads, entries }: Checked,
): Effect.Effect<Report, GcError, Ledger | Scope.Scope> =>
  Effect.gen(function* () {
    const prefix = prefixOf(place)
    // First, since the memories that are here may leave no room for these.
    const added = yield* commit((draft) => addEntries(draft, prefix, entries))
    const counts = { created: 0, updated: 0, unchanged: 0, kept: 0, loose: 0 }
    const samples = {
      workflows: new Sample(),
      customStatuses: new Sample(),
      gates: new Sample(),
      pinned: new Sample(),
      cycles: new Sample(),
      elsewhere: new Sample(),
    }
    const cycles = new Cycles()
    let isOfThisPlace = false
    const note = (arrival: Arrival, fate: Fate): void => {
      const { id, type, status, metadata } = arrival
      const { givenStatus } = arrival.details
      isOfThisPlace ||= belongsTo(place, id)
      counts[fate]++
      if (fate === "kept") return
      cycles.add(arrival)
      if (!belongsTo(place, id)) samples.elsewhere.add(id)
      const workflow = workflowOf(id, metadata)
      if (givenStatus === undefined) {
        if (type === "gate" && status !== "closed") samples.gates.add(id)
      } else if (!isStatus(givenStatus)) samples.customStatuses.add(givenStatus)
      else if (workflow === undefined) samples.pinned.add(id)
      else samples.workflows.add(workflow)
    }
    const unfinished = yield* spool<string>()
    for (const batch of beads.batches()) {
      const adoption = yield* commit((draft) => adopt(draft, batch))
      adoption.fates.forEach((fate, at) => note(batch[at]!, fate))
      yield* attempt(() => adoption.unfinished.forEach((id) => unfinished.add(id)))
    }
    for (const ids of unfinished.batches()) counts.loose += yield* commit((draft) => tieUp(draft, ids))
    for (const cycle of cycles.drain()) samples.cycles.add(cycle)
    const holding = source.own ?? (isOfThisPlace && !source.isFileStore ? "directory" : undefined)
    yield* commit((draft) => {
      if (holding) putMark(draft, place, holding)
      const { created, updated } = counts
      if (created + updated > 0)
        draft.emit(EventType.beadsImported, { id: prefix, runId: null }, { source: source.name, created, updated })
    })
    return { ...counts, ...added, ...samples }
  })

export const dismissImport = (place: Place | undefined): Effect.Effect<void, GcError, Ledger> =>
  commit((draft) => putMark(draft, place, "dismissed"))
