// Makes beads from a plan's steps.
import { formatDuration } from "../../base/duration.ts"
import { Refusal } from "../../base/errors.ts"
import { nextSerial } from "../../base/ids.ts"
import { Key, type Metadata } from "../../base/keys.ts"
import { LIMITS } from "../../base/limits.ts"
import type { Action, PlanStep } from "../../formula/plan.ts"
import { type Bead, BLANK, merge, omit, PAUSED, revise, type Step, type StepBead } from "../bead.ts"
import { EdgeType } from "../edge.ts"
import { EventType } from "../event.ts"
import type { Draft } from "../ledger/draft.ts"
import { bindLimit } from "../limiter.ts"
import { COMMAND_TASK, type Route, type Run } from "../run.ts"
import { routeOf } from "./route.ts"

/** Where in a run a list of steps goes. */
export interface Site {
  readonly run: Run
  readonly owner: string
  /** Put before each ref. */
  readonly prefix: string
  /** Whether the owner has yet to start. */
  readonly held: boolean
  /** Set on every bead, under the step's own. */
  readonly metadata: Metadata
  /** For steps that name no target of their own. */
  readonly route: Route | undefined
  readonly nested?: true | undefined
  readonly item?: number | undefined
  /** For a map: each step's item, as JSON. */
  readonly values?: ReadonlyArray<string> | undefined
  /** In place of the steps' own. */
  readonly limits?: Step["limits"]
  readonly round?: number | undefined
  readonly deferUntil?: number | undefined
  /** Beads that steps with no needs of their own must wait for. */
  readonly after?: ReadonlyArray<string> | undefined
  /** The failed check that the work should answer. */
  readonly feedback?: string | undefined
  /** Inside a check's iteration, where `gc.step_ref` leaves out the formula's name. */
  readonly inCheck?: boolean | undefined
}

const controlMetadata = (action: Action): Metadata | undefined => {
  switch (action.kind) {
    case "retry":
      return {
        [Key.kind]: "retry",
        [Key.maxAttempts]: String(action.maxAttempts),
        [Key.onExhausted]: action.onExhausted,
      }
    case "check":
      return {
        [Key.kind]: "ralph",
        [Key.maxAttempts]: String(action.maxAttempts),
        [Key.checkMode]: action.path !== undefined ? "exec" : action.convergence ? "manual" : "handler",
        [Key.checkPath]: action.path ?? "",
        [Key.checkTimeout]: action.timeoutMs === undefined ? "" : formatDuration(action.timeoutMs),
      }
    case "scope":
    case "fanout":
    case "drain":
    case "map":
    case "child":
    case "loop":
    case "await":
      return { [Key.kind]: action.kind }
    default:
      return undefined
  }
}

const handled = new WeakMap<ReadonlyArray<string>, ReadonlySet<string>>()

const handlerOf = ({ settings: { handlers } }: Run, { action, ref, name }: PlanStep): string | undefined => {
  const judged = action.kind === "check" && action.path === undefined
  if (!handlers || (action.kind === "work" ? action.exec : !judged && action.kind !== "child")) return undefined
  if (handlers.steps === "all") return name
  const logical = ref.replace(/\.(attempt|iteration)\.\d+$/, "")
  const known = handled.get(handlers.steps) ?? handled.set(handlers.steps, new Set(handlers.steps)).get(handlers.steps)!
  return [logical, name].find((key) => known.has(key))
}

/** What a queue worker has to do for a work step, if one does it. */
export const taskOf = (run: Run, { action, handler }: Step): string | null =>
  action.kind !== "work"
    ? null
    : action.exec
      ? COMMAND_TASK
      : handler === undefined
        ? null
        : run.settings.handlers!.task

const limitsOf = ({ formula, settings: { keys } }: Run, { limits, name }: PlanStep): Step["limits"] =>
  limits?.map((limit) =>
    bindLimit({ ...limit, key: keys?.[limit.key ?? ""] ?? limit.key }, "step", `${formula}/${name}`),
  )

const stepOf = (site: Site, plan: PlanStep, index: number, owner: string, molecule: boolean): Step => {
  const { action } = plan
  const { keepGoing, ancestors } = site.run.settings
  const hasRounds = action.kind === "retry" || action.kind === "check"
  const authored = plan.assignee !== "" || Object.keys(plan.metadata).length > 0
  return {
    action,
    ref: site.prefix + plan.ref,
    name: plan.name,
    owner,
    when:
      plan.when === "finally"
        ? "always"
        : plan.when !== "passed"
          ? plan.when
          : keepGoing || molecule
            ? "regardless"
            : undefined,
    teardown: plan.teardownOf !== undefined || plan.when === "finally" ? true : undefined,
    nested: site.nested,
    round: site.round,
    item: site.values ? index : site.item,
    value: site.values?.[index],
    limits: site.limits ?? limitsOf(site.run, plan),
    handler: handlerOf(site.run, plan),
    vars: plan.vars,
    family: ancestors?.[0],
    template: hasRounds && authored ? { metadata: plan.metadata, assignee: plan.assignee } : undefined,
  }
}

const beadOf = (draft: Draft, site: Site, plan: PlanStep, id: string, step: Step, root: StepBead): StepBead => {
  const { run, feedback } = site
  const { action } = plan
  const molecule = root.step.action.kind === "molecule"
  const isWork = action.kind === "work"
  // In a builder's run, only the iterations of a step that was handed to an agent have a route.
  const task = site.route && run.settings.handlers?.steps === "all" ? null : taskOf(run, step)
  if (isWork && step.limits && task === null)
    throw new Refusal(
      "invalid_argument",
      `Step "${plan.name}" has a concurrency or rate limit, so it needs exec or a handler.`,
    )
  const metadata = merge({ [Key.stepId]: plan.name }, site.metadata, plan.metadata, controlMetadata(action))
  metadata[Key.rootBeadId] = run.id
  metadata[Key.stepRef] = site.inCheck ? step.ref : `${run.formula}.${step.ref}`
  if (!isWork && plan.metadata[Key.kind] === "cleanup") metadata[Key.originalKind] = "cleanup"
  if (site.inCheck && plan.scope !== undefined) metadata[Key.scopeRef] = site.prefix + plan.scope
  if (isWork && feedback !== undefined) metadata[Key.feedback] = feedback
  const forPeople = task === null && !molecule && action.kind !== "gate"
  const route = forPeople && plan.assignee === "" ? routeOf(run.settings.routes, site.route, plan) : undefined
  if (route) metadata[isWork ? Key.routedTo : Key.executionRoutedTo] = route.target
  if (isWork && run.settings.continuationGroup !== undefined)
    metadata[Key.continuationGroup] = run.settings.continuationGroup
  const explains = isWork && task === null && feedback !== undefined
  return revise(BLANK, {
    id,
    runId: run.id,
    serial: nextSerial(draft.now),
    type: molecule && plan.type === "task" ? "step" : plan.type,
    priority: plan.priority ?? root.priority,
    title: plan.title,
    description: explains ? withFeedback(plan.description, feedback) : plan.description,
    notes: plan.notes,
    assignee: isWork ? plan.assignee || (route?.assignee ?? "") : "",
    labels: plan.labels,
    metadata: action.kind === "gate" ? omit(metadata, Key.onFail) : metadata,
    details: run.settings.ephemeral ? { ephemeral: true } : BLANK.details,
    createdAt: draft.now,
    updatedAt: draft.now,
    deferUntil: site.deferUntil ?? null,
    parked: root.parked === PAUSED ? PAUSED : null,
    step,
    stage: site.held ? "held" : "waiting",
    blockers: plan.needs.length || (site.after?.length ?? 0),
    task,
  })
}

const withFeedback = (description: string, feedback: string): string =>
  `${description}\n\n## Why the last iteration did not pass\n\n${feedback.replaceAll(/^/gm, "    ")}`.trimStart()

const adjust = (draft: Draft, id: string, field: "pending" | "size", by: number): Bead => {
  const bead = draft.get(id)
  return draft.put(revise(bead, { [field]: bead[field] + by }))
}

/** Adds the steps, with their edges, and returns their beads in the same order. Rounds are left to the caller. */
export const addBeads = (draft: Draft, site: Site, steps: ReadonlyArray<PlanStep>): Array<StepBead> => {
  const root = draft.step(site.run.id)
  if (root.size + steps.length > LIMITS.steps) {
    throw new Refusal(
      "limit_exceeded",
      `A run may have at most ${LIMITS.steps} beads. Split the work over several runs.`,
    )
  }
  const molecule = root.step.action.kind === "molecule"
  const ids = new Map(steps.map((step, index) => [step.ref, `${root.id}.${root.size + index + 1}`]))
  const beads = steps.map((plan, index) => {
    const step = stepOf(site, plan, index, plan.scope === undefined ? site.owner : ids.get(plan.scope)!, molecule)
    const bead = draft.insert(beadOf(draft, site, plan, ids.get(plan.ref)!, step, root))
    draft.emit(EventType.beadCreated, bead)
    if (!site.held && bead.blockers === 0) draft.agenda.push(bead.id)
    return bead
  })
  const members = new Map<string, number>()
  beads.forEach(({ id: from, step }, index) => {
    const { needs, parent } = steps[index]!
    const owner = step.owner!
    members.set(owner, (members.get(owner) ?? 0) + 1)
    for (const ref of needs) draft.link({ from, to: ids.get(ref)!, type: EdgeType.blocks })
    if (needs.length === 0 && site.after) for (const to of site.after) draft.link({ from, to, type: EdgeType.blocks })
    if (owner !== root.id) draft.link({ from, to: owner, type: EdgeType.memberOf })
    if (molecule) draft.link({ from, to: ids.get(parent ?? "") ?? root.id, type: EdgeType.parentChild })
  })
  for (const [owner, count] of members) adjust(draft, owner, "pending", count)
  adjust(draft, root.id, "size", steps.length)
  return beads
}
