// One run's events, from its start to its end.
import type { Json } from "../../base/json.ts"
import { type Bead, isClosed } from "../bead.ts"
import { EventType, type StoredEvent } from "../event.ts"
import { noSuchRun } from "../flow/runs.ts"
import type { LedgerService } from "../ledger.ts"
import { readEvents } from "./events.ts"

export interface RunEventRecord {
  /** Give the last one that you saw as `after`, to go on from there. */
  readonly seq: number
  /** Such as `bead.closed`, `step.log`, `step.progress`, `check.ran` and `run.finished`. */
  readonly type: string
  readonly at: Date
  /** Absent if it is about the whole run. */
  readonly step: string | undefined
  readonly beadId: string
  readonly payload: Readonly<Record<string, Json | undefined>>
}

export interface FollowOptions {
  readonly after?: number | undefined
  readonly types?: ReadonlyArray<string> | undefined
  /** With false, it ends after the events that there are so far. By default it ends when the run does. */
  readonly follow?: boolean | undefined
  readonly signal?: AbortSignal | undefined
}

/** Machines' clocks may disagree about when the run began. */
const SKEW_MS = 10 * 60_000

export async function* followRun(
  ledger: LedgerService,
  runId: string,
  { after = 0, types, follow = true, signal }: FollowOptions = {},
): AsyncGenerator<RunEventRecord, void> {
  const { store } = ledger.committer
  const readRoot = async (): Promise<Bead> => {
    const root = (await store.beads([runId])).find((bead) => bead.id === runId && bead.runId === runId)
    return root ?? Promise.reject(noSuchRun(runId))
  }
  const refs = new Map<string, string | undefined>([[runId, undefined]])
  const records = async (page: ReadonlyArray<StoredEvent>): Promise<Array<RunEventRecord>> => {
    const events = page.filter(({ type }) => types?.includes(type) ?? true)
    const unknown = [...new Set(events.map(({ subject }) => subject))].filter((id) => !refs.has(id))
    if (unknown.length > 0) for (const { id, step } of await store.beads(unknown)) refs.set(id, step?.ref || undefined)
    return events.map(({ seq, type, at, subject, payload }) => ({
      seq,
      type,
      at: new Date(at),
      step: refs.get(subject),
      beadId: subject,
      payload: payload ?? {},
    }))
  }
  const root = await readRoot()
  const query = { after, runId, since: root.createdAt - SKEW_MS }
  if (follow && !isClosed(root)) {
    for await (const page of readEvents(ledger, query, { follow, signal })) {
      yield* await records(page)
      query.after = page.at(-1)!.seq
      // A run that has been retried ends more than once.
      if (page.some(({ type }) => type === EventType.runFinished) && isClosed(await readRoot())) break
    }
  }
  for await (const page of readEvents(ledger, query, { signal })) yield* await records(page)
}
