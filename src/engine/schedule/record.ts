// A schedule as it is stored: one of the engine's own records, whose alarm is its next firing.
import { isDeepStrictEqual } from "node:util"
import { derivedId } from "../../base/ids.ts"
import type { Vars } from "../../formula/plan.ts"
import { type Bead, isClosed } from "../bead.ts"
import type { NewRun } from "../flow/start.ts"
import type { Draft } from "../ledger/draft.ts"
import { findOwn, listOwn, type Own, ownOf, putOwn } from "../own.ts"
import type { StoreService } from "../store.ts"
import { nextFiring, type Trigger } from "./trigger.ts"

export const SCHEDULE = "gc:schedule"

/** An application's schedules and a city's orders may share a store, and even names. */
export type ScheduleKind = "schedule" | "order"

export interface Spec {
  readonly kind: ScheduleKind
  readonly name: string
  readonly trigger: Trigger
  readonly overlap: boolean
  /** What each firing starts. Its id and key are not used. */
  readonly run: NewRun
  /** Left as it is when absent. */
  readonly paused?: boolean | undefined
}

export interface Schedule extends Omit<Spec, "run" | "paused"> {
  readonly paused: boolean
  readonly recipe: string
  readonly workflow: string
  readonly vars: Vars
  readonly labels: ReadonlyArray<string>
  readonly template: Omit<NewRun, "id" | "key" | "plan" | "bundle">
  /** The firing that is next, or that waits for open work to end. */
  readonly due: number | null
  readonly last?: { readonly at: number; readonly runId: string } | undefined
  /** The runs that were open when it was last written. None are kept where any number may be. */
  readonly live: ReadonlyArray<string>
  /** For an order on an event: the last that it has answered. */
  readonly cursor?: number | undefined
  /** For an order with a cursor: when its file was found to be gone. */
  readonly missingSince?: number | undefined
}

export const scheduleId = (kind: ScheduleKind, name: string): string => derivedId("schedule", kind, name)

export const findSchedule = (draft: Draft, id: string): Schedule | undefined => findOwn<Schedule>(draft, id)?.state

/** Writes nothing if nothing has changed. */
export const putSchedule = (draft: Draft, state: Schedule, alarm: number | null = state.due): Schedule => {
  const id = scheduleId(state.kind, state.name)
  const record: Own<Schedule> = { id, state: JSON.parse(JSON.stringify(state)) as Schedule, alarm }
  if (!isDeepStrictEqual(findOwn(draft, id), record)) putOwn(draft, SCHEDULE, record)
  return record.state
}

const dueFrom = ({ paused, trigger, last }: Schedule, now: number): number | null =>
  paused ? null : nextFiring(trigger, trigger.kind === "cooldown" ? last?.at : undefined, now)

/** Makes or updates a schedule. Unless its trigger has changed, its next firing stays, even if that is overdue. */
export const defineSchedule = (draft: Draft, { run, paused, ...spec }: Spec): Schedule => {
  const { id: _id, key: _key, plan, bundle, ...template } = run
  const old = findOwn<Schedule>(draft, scheduleId(spec.kind, spec.name))
  const state: Schedule = {
    due: null,
    live: [],
    ...old?.state,
    ...spec,
    paused: paused ?? old?.state.paused ?? false,
    recipe: draft.pin(bundle),
    workflow: plan.name,
    vars: plan.vars,
    labels: plan.root.labels,
    template,
  }
  const same = old?.state.paused === state.paused && JSON.stringify(old.state.trigger) === JSON.stringify(state.trigger)
  return same ? putSchedule(draft, state, old.alarm) : putSchedule(draft, { ...state, due: dueFrom(state, draft.now) })
}

/** The firings that a pause covers are not made up for. */
export const setSchedulePaused = (draft: Draft, schedule: Schedule, paused: boolean): Schedule =>
  schedule.paused === paused
    ? schedule
    : putSchedule(draft, { ...schedule, paused, due: dueFrom({ ...schedule, paused }, draft.now) })

/** Changes what does not bear on its alarm. */
export const amendSchedule = (
  draft: Draft,
  id: string,
  changes: Partial<Pick<Schedule, "live" | "cursor" | "missingSince">>,
): void => {
  const found = findOwn<Schedule>(draft, id)
  if (found) putSchedule(draft, { ...found.state, ...changes }, found.alarm)
}

/** All orders share a worker's slots, and one that is flooded must leave some for the others. */
const MOST_OVERLAPPING_FIRINGS = 10

/** How many of its runs may be open at once. */
export const mostOpen = ({ kind, overlap }: Schedule): number =>
  !overlap ? 1 : kind === "order" ? MOST_OVERLAPPING_FIRINGS : Infinity

const isOpen = (bead: Bead | undefined): bead is Bead => bead !== undefined && !isClosed(bead)

/** The roots of its runs that have not ended. */
export const openWork = (draft: Draft, { live }: Schedule): Array<Bead> => draft.findAll(live).filter(isOpen)

/** Whether one must end before it fires again. */
export const isFull = (draft: Draft, schedule: Schedule): boolean =>
  openWork(draft, schedule).length >= mostOpen(schedule)

/** One of its open runs, if it is full. */
export const readBlocker = async (store: StoreService, schedule: Schedule): Promise<Bead | undefined> => {
  const most = mostOpen(schedule)
  const open = schedule.live.length < most ? [] : (await store.beads(schedule.live)).filter(isOpen)
  return open.length < most ? undefined : open[0]
}

export const readSchedule = async (store: StoreService, id: string): Promise<Schedule | undefined> =>
  (await store.beads([id])).map((bead) => ownOf<Schedule>(bead).state)[0]

export const readSchedules = async (store: StoreService, kind: ScheduleKind): Promise<Array<Schedule>> =>
  (await listOwn<Schedule>(store, SCHEDULE)).flatMap(({ state }) => (state.kind === kind ? state : []))
