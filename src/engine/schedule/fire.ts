// Starting a schedule's run.
import { derivedId } from "../../base/ids.ts"
import { Key, type Metadata } from "../../base/keys.ts"
import { type Bundle, compilePlan } from "../../formula/index.ts"
import type { Plan } from "../../formula/plan.ts"
import { EventType } from "../event.ts"
import { addRun } from "../flow/start.ts"
import type { Draft } from "../ledger/draft.ts"
import { mostOpen, openWork, putSchedule, type Schedule, scheduleId } from "./record.ts"
import { nextFiring } from "./trigger.ts"

export interface Firing {
  /** Tells this firing from the schedule's others. */
  readonly occasion: string
  /** The time that it is for. Default: now. */
  readonly at?: number | undefined
  /** JSON, in place of the schedule's. */
  readonly input?: string | undefined
  readonly metadata?: Metadata | undefined
}

const PLANS_KEPT = 256
const plans = new Map<string, Plan>()

const planOf = ({ recipe, vars }: Schedule, bundle: Bundle): Plan => {
  const key = `${recipe} ${JSON.stringify(vars)}`
  if (!plans.has(key)) {
    if (plans.size >= PLANS_KEPT) plans.delete(plans.keys().next().value!)
    plans.set(key, compilePlan(bundle, { injected: vars }))
  }
  return plans.get(key)!
}

export const firingId = ({ kind, name }: Pick<Schedule, "kind" | "name">, occasion: string): string =>
  derivedId(kind === "order" ? "order" : "run", kind, name, occasion)

/** Adds the run whatever else is open, stores the schedule, and gives the run's id. The caller settles. */
export const fire = (draft: Draft, schedule: Schedule, firing: Firing): string => {
  const { kind, name, template, trigger } = schedule
  const id = firingId(schedule, firing.occasion)
  const live = openWork(draft, schedule).map((root) => root.id)
  // A clock that was put back can bring the same occasion round again.
  if (draft.find(id)) return (putSchedule(draft, schedule), id)
  const bundle = draft.recipe(schedule.recipe)
  const plan = planOf(schedule, bundle)
  const vars = { ...plan.vars, scheduled_at: new Date(firing.at ?? draft.now).toISOString() }
  addRun(draft, {
    ...template,
    id,
    bundle,
    plan: { ...plan, name: schedule.workflow, vars, root: { ...plan.root, labels: schedule.labels } },
    input: firing.input ?? template.input,
    metadata: { ...template.metadata, ...firing.metadata, [Key.scheduleId]: scheduleId(kind, name) },
  })
  putSchedule(draft, {
    ...schedule,
    due: trigger.kind === "cooldown" && !schedule.paused ? nextFiring(trigger, draft.now, draft.now) : schedule.due,
    last: { at: draft.now, runId: id },
    live: mostOpen(schedule) === Infinity ? [] : [...live, id],
  })
  if (kind === "order")
    draft.emit(EventType.orderFired, { id: name, runId: id }, { cause: firing.metadata?.[Key.orderCause] })
  return id
}
