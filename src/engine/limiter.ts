// Concurrency and rate limits that hold across all workers. Each key has a record, so taking a place is part of the
// commit that claims a step or begins a run. What finds no place is parked outside the queue, where it holds up nobody.
import { derivedId } from "../base/ids.ts"
import type { Limit } from "../formula/plan.ts"
import { type Bead, type BoundLimit, isControl, revise, type StepBead } from "./bead.ts"
import { type Draft, MISS } from "./ledger/draft.ts"
import { LINE_HEAD } from "./ledger/memory.ts"
import { findOwn, putOwn } from "./own.ts"

export const LIMITER = "gc:limiter"

interface State {
  /** As the last bead to come here stated it. */
  readonly limit: number
  /** How many beads have a place under a concurrency limit. */
  readonly holders: number
  /** Under a rate limit: when places come free again, and how many. */
  readonly starts: ReadonlyArray<readonly [until: number, count: number]>
  /** Beads that were called from the line, and whose places are kept until then. */
  readonly called: ReadonlyArray<readonly [id: string, until: number]>
  /** When a bead last joined the line, unless the line has been found empty since. */
  readonly joinedAt: number | null
}

/** A called bead may be cancelled or find every worker busy, and must not keep the rest waiting. */
const KEEP_PLACE_MS = 1000
const IDLE_MS = 60_000
/** Starts are counted in this many slices of the period, so that a record stays small whatever its limit. */
const SLICES = 100

/** `owner` names the step or workflow, for a limit that is not shared by name. */
export const bindLimit = (
  { limit, periodMs, key = "", name }: Limit,
  level: "run" | "step",
  owner: string,
): BoundLimit => ({
  id: derivedId("limit", level, String(periodMs), name === undefined ? `own ${owner}` : `named ${name}`, key),
  limit,
  periodMs,
})

const stateOf = (draft: Draft, id: string, limit?: number): State => {
  const state = findOwn<State>(draft, id)?.state
  return {
    limit: limit ?? state?.limit ?? 0,
    holders: state?.holders ?? 0,
    starts: state?.starts.filter(([until]) => until > draft.now) ?? [],
    called: state?.called.filter(([, until]) => until > draft.now) ?? [],
    joinedAt: state?.joinedAt ?? null,
  }
}

const vacancies = ({ limit, holders, starts }: State): number =>
  limit - holders - starts.reduce((sum, [, count]) => sum + count, 0)

/** The first `count` beads that still stand in the line, and whether there may be more. */
const firstInLine = (draft: Draft, id: string, count: number): { first: Array<Bead>; more: boolean } => {
  const line = draft.line(id)
  const first: Array<Bead> = []
  let [at, missed] = [0, false]
  for (let left = count; left > 0 && at < line.length; at++) {
    // Each decision that misses asks for beads that no other has, so that one load serves the whole commit.
    const asked = draft.wanted.beads.has(line[at]!)
    missed ||= asked
    try {
      const bead = asked ? undefined : draft.find(line[at]!)
      if (bead?.parked === id) left = count - first.push(bead)
    } catch (error) {
      if (error !== MISS) throw error
      missed = true
      left--
    }
  }
  if (missed) throw MISS
  return { first, more: at < line.length || line.length === LINE_HEAD }
}

/** `patience` is how long a free place may stand beside a line before someone is called to it. */
const store = (draft: Draft, id: string, state: State, patience: number): void => {
  const { now } = draft
  const { starts, called } = state
  const free = vacancies(state) > called.length ? now + patience : Infinity
  // Holders may sleep for months. Each comes back here when it leaves, so nothing need ring for them.
  const idle = state.holders > 0 ? Infinity : Math.max(now, starts.at(-1)?.[0] ?? 0) + IDLE_MS
  const look = state.joinedAt === null ? idle : Math.min(free, starts[0]?.[0] ?? idle, called[0]?.[1] ?? Infinity)
  // An alarm that rings early does no harm, and moving one costs two writes.
  const alarm = Math.min(draft.find(id)?.alarm ?? Infinity, look)
  putOwn(draft, LIMITER, { id, state, alarm: alarm === Infinity ? null : alarm })
}

/** Stores a limiter's state, after calling from its line as many as there are places for. */
const tend = (draft: Draft, id: string, before: State): void => {
  let state = before
  const room = vacancies(state) - state.called.length
  // One that joined in this very commit is not in the stored line.
  if (room > 0 && state.joinedAt !== null && state.joinedAt !== draft.now) {
    const { first, more } = firstInLine(draft, id, room)
    for (const bead of first) {
      draft.put(revise(bead, { parked: null }))
      if (bead.id === bead.runId) draft.agenda.push(bead.id)
    }
    const called = first.map((bead) => [bead.id, draft.now + KEEP_PLACE_MS] as const)
    state = { ...state, called: [...state.called, ...called], joinedAt: more ? state.joinedAt : null }
  }
  store(draft, id, state, 1)
}

/**
 * Divides beads, most urgent first, into those that their limits have places for and the rest, which it parks.
 * It gives the parked. The others take their places with `enter`, or leave them free.
 */
export const parkExcess = (draft: Draft, beads: ReadonlyArray<StepBead>): Set<string> => {
  const limits = new Map(beads.flatMap(({ step }) => step.limits!.map((limit) => [limit.id, limit] as const)))
  draft.findAll([...limits.keys()])
  const books = new Map(
    [...limits].map(([id, { limit }]) => {
      const state = stateOf(draft, id, limit)
      const called = new Set(state.called.map(([bead]) => bead))
      return [id, { state, called, taken: limit - vacancies(state), changed: false, joined: false }]
    }),
  )
  const parked = new Set<string>()
  for (const bead of beads) {
    const own = bead.step.limits!.map(({ id, limit }) => ({ id, limit, book: books.get(id)! }))
    // Two deploys may disagree on a limit, so each bead is held to its own.
    const full = own.find(({ limit, book }) => limit - book.taken <= (book.called.has(bead.id) ? 0 : book.called.size))
    for (const { book } of own) {
      const wasCalled = book.called.delete(bead.id)
      if (!full) book.taken++
      else if (wasCalled || book === full.book) book.changed = true
    }
    if (!full) continue
    full.book.joined = true
    parked.add(draft.put(revise(bead, { parked: full.id })).id)
  }
  for (const [id, { state, changed, joined }] of books) {
    if (!changed) continue
    const called = state.called.filter(([bead]) => !parked.has(bead))
    // Not `tend`: a place that a bead gives up, since another limit holds it, would only go round the line.
    store(draft, id, { ...state, called, joinedAt: joined ? draft.now : state.joinedAt }, KEEP_PLACE_MS)
  }
  return parked
}

const withStart = (starts: State["starts"], now: number, periodMs: number): State["starts"] => {
  const slice = Math.max(1, Math.floor(periodMs / SLICES))
  const until = Math.ceil((now + periodMs) / slice) * slice
  const last = starts.at(-1)
  return last && last[0] >= until ? starts.with(-1, [last[0], last[1] + 1]) : [...starts, [until, 1]]
}

/** Takes a place under each of its limits, for a bead that `parkExcess` has let through. */
export const enter = (draft: Draft, { id: beadId, step }: StepBead): void => {
  for (const { id, limit, periodMs } of step.limits!) {
    const state = stateOf(draft, id, limit)
    const next = {
      ...state,
      holders: state.holders + Number(periodMs === undefined),
      starts: periodMs === undefined ? state.starts : withStart(state.starts, draft.now, periodMs),
      called: state.called.filter(([bead]) => bead !== beadId),
    }
    store(draft, id, next, KEEP_PLACE_MS)
  }
}

/** A run has its places from when it begins, and a step while a worker holds it. */
const hasPlaces = (bead: StepBead): boolean =>
  bead.id === bead.runId ? bead.details.placed === true : bead.holder !== null && !isControl(bead)

/** Gives up whatever places a bead has, or has been called to. Give the bead as it was before it let go. */
export const leave = (draft: Draft, before: StepBead): void => {
  const { id: beadId, step } = before
  for (const { id, periodMs } of step.limits!) {
    const state = stateOf(draft, id)
    const holders = state.holders - Number(periodMs === undefined && hasPlaces(before))
    const called = state.called.filter(([bead]) => bead !== beadId)
    if (holders < state.holders || called.length < state.called.length) tend(draft, id, { ...state, holders, called })
  }
}

export const ringLimiter = (draft: Draft, id: string): void => {
  const state = stateOf(draft, id)
  const idle = state.joinedAt === null && state.holders + state.starts.length + state.called.length === 0
  if (idle) draft.erase(id)
  else tend(draft, id, state)
}
