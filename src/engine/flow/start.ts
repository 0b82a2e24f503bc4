import { Refusal } from "../../base/errors.ts"
import { nextSerial } from "../../base/ids.ts"
import { Key, type Metadata } from "../../base/keys.ts"
import type { Bundle } from "../../formula/index.ts"
import type { Plan } from "../../formula/plan.ts"
import { BLANK, DEFAULT_PRIORITY, isClosed, PAUSED, revise, type StepBead } from "../bead.ts"
import { EdgeType } from "../edge.ts"
import { EventType } from "../event.ts"
import type { Draft } from "../ledger/draft.ts"
import type { Run, RunSettings } from "../run.ts"
import { addSteps } from "./rounds.ts"

export interface NewRun {
  readonly id: string
  readonly bundle: Bundle
  readonly plan: Plan
  readonly settings: Omit<RunSettings, "vars">
  readonly key?: string | undefined
  /** JSON. */
  readonly input?: string | undefined
  readonly title?: string | undefined
  /** For the root, and for steps that set none. */
  readonly priority?: number | undefined
  /** Added to the root's. With `gc.source_bead_id`, that bead closes when the run passes. */
  readonly metadata?: Metadata | undefined
  /** No step starts before this time, or for this long. */
  readonly startAt?: number | undefined
  readonly delayMs?: number | undefined
  readonly inputConvoy?: string | undefined
  /** For a drain item or child: the control that it is under, and the beads that must close before any step starts. */
  readonly owner?: string | undefined
  readonly after?: ReadonlyArray<string> | undefined
  readonly regardless?: boolean | undefined
}

const rootMetadata = ({ plan, bundle, metadata, inputConvoy }: NewRun): Metadata => {
  if (metadata?.[Key.outcome] !== undefined)
    throw new Refusal("invalid_argument", `Only the engine sets a run's ${Key.outcome}.`)
  return {
    ...plan.root.metadata,
    ...metadata,
    [Key.formulaName]: plan.name,
    ...(plan.form !== "molecule" && { [Key.kind]: plan.form }),
    ...(plan.form === "workflow" && { [Key.formulaContract]: "graph.v2" }),
    ...(bundle.source !== undefined &&
      bundle.name === plan.name && { [Key.formulaHash]: bundle.hash, [Key.formulaSource]: bundle.source }),
    ...(inputConvoy !== undefined && { [Key.inputConvoyId]: inputConvoy }),
  }
}

export const deadlineOf = ({ now }: Draft, { timeoutMs }: NewRun["settings"]): number | null =>
  timeoutMs === undefined ? null : now + Math.ceil(timeoutMs)

/** Adds a run with all its beads. The caller settles. */
export const addRun = (draft: Draft, options: NewRun): void => {
  const { id, plan, settings, owner, inputConvoy } = options
  const { after = [], delayMs, startAt = delayMs === undefined ? undefined : draft.now + delayMs } = options
  const waits = after.length > 0 || startAt !== undefined || settings.limits !== undefined
  const root = draft.insert<StepBead>(
    revise(BLANK, {
      id,
      runId: id,
      serial: nextSerial(draft.now),
      status: plan.form === "workflow" ? "in_progress" : "open",
      type: plan.root.type,
      priority: options.priority ?? plan.root.priority ?? DEFAULT_PRIORITY,
      title: options.title ?? plan.root.title,
      description: plan.root.description,
      labels: plan.root.labels,
      metadata: rootMetadata(options),
      details: settings.ephemeral || startAt ? { ephemeral: settings.ephemeral, notBefore: startAt } : BLANK.details,
      createdAt: draft.now,
      updatedAt: draft.now,
      alarm: startAt ?? (waits ? null : deadlineOf(draft, settings)),
      parked: owner !== undefined && draft.get(owner).parked === PAUSED ? PAUSED : null,
      step: {
        action: { kind: plan.form === "wisp" ? "work" : plan.form },
        ref: "",
        name: plan.name,
        owner,
        when: options.regardless ? "regardless" : undefined,
        limits: settings.limits,
        family: settings.ancestors?.[0],
      },
      stage: waits ? "waiting" : "started",
      blockers: draft.getAll(after).filter((blocker) => !isClosed(blocker)).length,
    }),
  )
  const run: Run = {
    id,
    formula: plan.name,
    recipe: draft.pin(options.bundle),
    key: options.key ?? null,
    input: options.input ?? null,
    settings: { ...settings, vars: plan.vars },
  }
  draft.addRun(run)
  draft.emit(EventType.beadCreated, root)
  for (const to of after) draft.link({ from: id, to, type: EdgeType.blocks })
  if (owner !== undefined) draft.link({ from: id, to: owner, type: EdgeType.memberOf })
  if (inputConvoy !== undefined) draft.link({ from: id, to: inputConvoy, type: EdgeType.worksOn })
  const site = { run, owner: id, prefix: "", held: waits, metadata: {}, route: settings.routes?.fallback }
  addSteps(draft, site, plan.steps)
  draft.agenda.push(id)
}
