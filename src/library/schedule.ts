import { Refusal } from "../base/errors.ts"
import { orderedId } from "../base/ids.ts"
import { settle } from "../engine/flow/settle.ts"
import type { LedgerService } from "../engine/ledger.ts"
import type { Draft } from "../engine/ledger/draft.ts"
import { fire } from "../engine/schedule/fire.ts"
import {
  defineSchedule,
  findSchedule,
  openWork,
  readSchedule,
  readSchedules,
  type Schedule,
  scheduleId,
  setSchedulePaused,
} from "../engine/schedule/record.ts"
import { cronProblem, type Trigger, zoneProblem } from "../engine/schedule/trigger.ts"
import type { Runnable } from "./definition.ts"
import { type Duration, millisIn } from "./duration.ts"
import { checkOptions } from "./options.ts"
import { newRun, type StartOptions } from "./start.ts"

type When =
  | {
      /** Five fields, or six with seconds first, or a word such as `@daily`. */
      readonly cron: string
      /** Such as `Europe/Paris`. Default `UTC`, so that workers in different zones agree. */
      readonly timezone?: string
      readonly every?: never
    }
  | {
      /** The first run is this long after the schedule is made. */
      readonly every: Duration
      readonly cron?: never
      readonly timezone?: never
    }

export type ScheduleOptions<Input = unknown> = When &
  (undefined extends Input ? { readonly input?: Input } : { readonly input: Input }) & {
    /** Default: the workflow's name. */
    readonly name?: string
    /** Start a run even while the last is unfinished. By default that firing is skipped. */
    readonly overlap?: boolean
    /** For each run, as for `start`. */
    readonly run?: Omit<StartOptions, "key" | "transaction" | "delay">
  }

export interface ScheduleStatus {
  readonly name: string
  readonly workflow: string
  readonly cron?: string | undefined
  readonly timezone?: string | undefined
  readonly everyMs?: number | undefined
  readonly paused: boolean
  /** Absent while it is paused. In the past if no worker has run since. */
  readonly next: Date | undefined
  readonly last: { readonly at: Date; readonly runId: string } | undefined
}

export interface ScheduleHandle {
  readonly name: string
  status(): Promise<ScheduleStatus>
  /** Runs that have started go on. */
  pause(): Promise<void>
  /** Goes on from the next firing, with no run for those that the pause covered. */
  resume(): Promise<void>
  /** Starts a run now and gives its id. Refused while the last is unfinished, unless they may overlap. */
  trigger(): Promise<string>
  /** False if there was no such schedule. Runs that have started go on. */
  remove(): Promise<boolean>
}

export interface Scheduling {
  /**
   * Makes a schedule, or updates the one with that name. Every process may call this as it starts: that neither
   * moves the next firing nor ends a pause. Handlers find the time that a run is for in `vars.scheduled_at`.
   */
  schedule<Input>(workflow: Runnable<Input>, options: ScheduleOptions<NoInfer<Input>>): Promise<ScheduleHandle>
  /** All schedules in the store, by name. */
  schedules(): Promise<Array<ScheduleStatus>>
  /** A schedule that any process has made. */
  scheduleNamed(name: string): ScheduleHandle
}

const triggerOf = (name: string, { cron, every, timezone }: When): Trigger => {
  const refuse = (problem: string): Refusal => new Refusal("invalid_argument", `Schedule "${name}": ${problem}`)
  if ((cron === undefined) === (every === undefined)) throw refuse("give either cron or every.")
  if (cron === undefined) {
    if (timezone !== undefined) throw refuse("timezone is only for cron.")
    return { kind: "every", millis: millisIn(`Schedule "${name}": every`, every) }
  }
  const trigger = { kind: "cron", expression: String(cron), timezone: timezone ?? "UTC" } as const
  const [inCron, inZone] = [cronProblem(trigger), zoneProblem(trigger.timezone)]
  if (inCron ?? inZone) throw refuse(inCron ? `cron ${inCron}` : `timezone ${inZone}`)
  return trigger
}

const statusOf = ({ name, workflow, trigger, paused, due, last }: Schedule): ScheduleStatus => ({
  name,
  workflow,
  ...(trigger.kind === "cron" && { cron: trigger.expression, timezone: trigger.timezone }),
  ...(trigger.kind === "every" && { everyMs: trigger.millis }),
  paused,
  next: due === null ? undefined : new Date(due),
  last: last && { at: new Date(last.at), runId: last.runId },
})

const handleOf = ({ committer, actor }: LedgerService, name: string): ScheduleHandle => {
  const id = scheduleId("schedule", name)
  const existing = (schedule: Schedule | undefined): Schedule => {
    if (schedule) return schedule
    throw new Refusal("not_found", `No schedule is named ${JSON.stringify(name)}.`)
  }
  const change = <A>(decide: (draft: Draft, schedule: Schedule) => A): Promise<A> =>
    committer.submit(actor, (draft) => decide(draft, existing(findSchedule(draft, id))), id)
  return {
    name,
    status: async () => statusOf(existing(await readSchedule(committer.store, id))),
    pause: () => change((draft, schedule) => void setSchedulePaused(draft, schedule, true)),
    resume: () => change((draft, schedule) => void setSchedulePaused(draft, schedule, false)),
    trigger() {
      const occasion = orderedId("by-hand")
      return change((draft, schedule) => {
        const [open] = schedule.overlap ? [] : openWork(draft, schedule)
        if (open) throw new Refusal("conflict", `Run ${open.id} of schedule "${name}" has not ended.`)
        const runId = fire(draft, schedule, { occasion })
        settle(draft)
        return runId
      })
    },
    remove: () => committer.submit(actor, (draft) => draft.find(id) !== undefined && (draft.erase(id), true), id),
  }
}

export const scheduling = (ledger: LedgerService): Scheduling => ({
  async schedule(workflow: Runnable, options: ScheduleOptions) {
    checkOptions("schedule", options, ["cron", "every", "timezone", "input", "name", "overlap", "run"])
    const { name = workflow.name, overlap = false, input, run: settings = {} } = options
    if (typeof name !== "string" || !/^\P{Cc}{1,1000}$/u.test(name))
      throw new Refusal("invalid_argument", "A schedule's name must be 1 to 1000 printable characters.")
    const unfit = ["key", "transaction", "delay"].find((option) => option in settings)
    if (unfit) throw new Refusal("invalid_argument", `A schedule's runs cannot have a ${unfit}.`)
    const trigger = triggerOf(name, options)
    const spec = { kind: "schedule", name, trigger, overlap, run: await newRun(workflow, input, settings) } as const
    await ledger.committer.submit(ledger.actor, (draft) => defineSchedule(draft, spec), scheduleId(spec.kind, name))
    return handleOf(ledger, name)
  },
  schedules: async () =>
    (await readSchedules(ledger.committer.store, "schedule")).map(statusOf).sort((a, b) => (a.name < b.name ? -1 : 1)),
  scheduleNamed: (name) => handleOf(ledger, name),
})
