// The titles and metadata of what the compiler adds, which are the same in a plan and in a recipe.
import { Key, type Metadata } from "../base/keys.ts"
import type { Formula } from "./formula.ts"
import type { BeadText, Plan } from "./plan.ts"
import type { Step } from "./step.ts"

const USUAL_PRIORITY = 2

export const formOf = (formula: Formula, v2: boolean, hasSteps: boolean): Plan["form"] =>
  v2 ? "workflow" : isRootOnly(formula, hasSteps) ? "wisp" : "molecule"

export const isRootOnly = ({ phase, pour }: Formula, hasSteps: boolean): boolean =>
  !hasSteps || (phase === "vapor" && !pour)

const ROOT_METADATA: Readonly<Record<Plan["form"], Metadata>> = {
  workflow: { [Key.kind]: "workflow", [Key.formulaContract]: "graph.v2" },
  wisp: { [Key.kind]: "wisp" },
  molecule: {},
}

const blankText = (title: string, type = "task"): BeadText => ({
  title,
  description: "",
  notes: "",
  type,
  labels: [],
  assignee: "",
  metadata: {},
})

/** Variables called `title` and `desc` stand in for the formula's name and description, where `isGiven` says so. */
export const rootText = (formula: Formula, form: Plan["form"], isGiven: (name: string) => boolean): BeadText => ({
  ...blankText(isGiven("title") ? "{{title}}" : formula.name, form === "molecule" ? "molecule" : "task"),
  description: isGiven("desc") ? "{{desc}}" : formula.description,
  priority: USUAL_PRIORITY,
  metadata: { ...ROOT_METADATA[form], [Key.formulaName]: formula.name },
})

export const stepText = (step: Step, isParent: boolean): BeadText => ({
  title: step.title,
  description: step.description ?? "",
  notes: step.notes ?? "",
  type: isParent ? "epic" : step.type || "task",
  priority: step.priority,
  labels: step.waits_for ? [...(step.tags ?? []), `gate:${step.waits_for}`] : (step.tags ?? []),
  assignee: step.assignee ?? "",
  metadata:
    step.on_complete || step.drain
      ? { ...step.metadata, ...(step.drain ? drainMetadata(step.drain) : { [Key.outputJsonRequired]: "true" }) }
      : (step.metadata ?? {}),
})

export const gateText = ({ id, gate }: Step): BeadText => ({
  ...blankText(`Gate: ${gate?.type ?? ""}${gate?.id ? ` ${gate.id}` : ""}`, "gate"),
  description: `Async gate for step ${id}`,
  priority: USUAL_PRIORITY,
})

export const awaitText = ({ id, waits_for }: Step): BeadText => ({
  ...blankText(`Wait for ${waits_for}`),
  description: `Holds step ${id}`,
})

/** Those of the keys that have a value. */
export const pick = (metadata: Metadata | undefined, keys: ReadonlyArray<string>): Metadata =>
  Object.fromEntries(keys.flatMap((key) => (metadata?.[key] ? [[key, metadata[key]]] : [])))

/** What a control takes over from the step that it follows. */
export const controlMetadata = ({ id, metadata }: Step): Metadata => ({
  ...pick(metadata, [Key.scopeRef, Key.onFail, Key.stepId, Key.ralphStepId, Key.attempt]),
  ...(metadata?.[Key.scopeRef] && { [Key.scopeRole]: "control" }),
  [Key.controlFor]: id,
})

export const fanoutText = (
  source: Step,
  { for_each, bond, sequential }: NonNullable<Step["on_complete"]>,
): BeadText => ({
  ...blankText(`Expand fanout for ${source.title}`),
  metadata: {
    ...controlMetadata(source),
    [Key.forEach]: for_each,
    [Key.bond]: bond,
    [Key.fanoutMode]: sequential ? "sequential" : "parallel",
  },
})

type Drain = NonNullable<Step["drain"]>

export const onItemFailure = (drain: Drain): NonNullable<Drain["on_item_failure"]> =>
  drain.on_item_failure ?? (drain.context === "shared" ? "skip_remaining" : "continue")

const drainMetadata = (drain: Drain): Metadata => ({
  [Key.drainFormula]: drain.formula,
  [Key.drainContext]: drain.context ?? "",
  [Key.drainMemberAccess]: drain.member_access ?? "read",
  [Key.drainOnItemFailure]: onItemFailure(drain),
  ...(drain.max_units && { [Key.drainMaxUnits]: String(drain.max_units) }),
  ...(drain.continuation_group && { [Key.drainContinuationGroup]: drain.continuation_group }),
  ...(drain.item?.single_lane && { [Key.drainItemSingleLane]: "true" }),
})
