// Draws a step with `retry` or `check` as three: the control, its spec, and its first round.
import { Key, type Metadata } from "../../base/keys.ts"
import type { Budget } from "../budget.ts"
import { allSteps, mapNeeds, mapSteps, type Step, type Steps, withChildren } from "../step.ts"
import { isSpec, specOf } from "./spec.ts"

/** Only the control is a member of the step's scope. */
const CONTROL_ONLY: ReadonlySet<string> = new Set([Key.scopeRef, Key.scopeRole, Key.onFail])

const plain = (step: Step): Step => ({ ...step, retry: undefined, check: undefined, children: [] })

const controlOf = (step: Step, round: string, settings: Metadata): Step => ({
  ...plain(step),
  exec: undefined,
  waits_for: undefined,
  needs: [...step.needs, round],
  metadata: { ...step.metadata, ...settings, [Key.stepId]: step.id, [Key.controlEpoch]: "1" },
})

const roundOf = (step: Step, id: string, marks: Metadata): Step => ({
  ...plain(step),
  id,
  gate: undefined,
  on_complete: undefined,
  needs: step.gate ? [...step.needs, `gate-${step.id}`] : step.needs,
  metadata: {
    ...Object.fromEntries(Object.entries(step.metadata ?? {}).filter(([key]) => !CONTROL_ONLY.has(key))),
    ...marks,
    [Key.attempt]: "1",
    [Key.stepId]: step.id,
    [Key.controlFor]: step.id,
  },
})

const drawRetry = (step: Step): Steps => {
  if (!step.retry) return [step]
  const id = `${step.id}.attempt.1`
  const kind = step.metadata?.[Key.kind]
  const original: Metadata = kind ? { [Key.originalKind]: kind } : {}
  const control = controlOf(step, id, {
    ...original,
    [Key.kind]: "retry",
    [Key.maxAttempts]: String(step.retry.max_attempts),
    [Key.onExhausted]: step.retry.on_exhausted ?? "hard_fail",
  })
  return [{ ...control, assignee: undefined }, specOf(step), roundOf(step, id, original)]
}

/** A check's children, flattened into members of the scope that is its iteration. */
const drawBody = (owner: Step, iteration: string, body: Steps, budget: Budget): Steps => {
  const all = allSteps(body)
  const [local, direct] = [new Set(all.map(({ id }) => id)), new Set(body)]
  budget.needs(owner.at, body.length * (owner.needs.length + owner.depends_on.length))
  return all.map((child) => {
    const id = `${iteration}.${child.id}`
    if (isSpec(child)) return { ...child, id }
    const { metadata = {} } = child
    const { needs, depends_on } = mapNeeds(child, (need) => (local.has(need) ? `${iteration}.${need}` : need))
    return {
      ...child,
      id,
      children: [],
      needs: direct.has(child) ? [...needs, ...owner.needs] : needs,
      depends_on: direct.has(child) ? [...depends_on, ...owner.depends_on] : depends_on,
      metadata: {
        [Key.onFail]: "abort_scope",
        [Key.scopeRole]: "member",
        [Key.stepId]: child.id,
        ...metadata,
        ...(metadata[Key.controlFor] && { [Key.controlFor]: `${iteration}.${metadata[Key.controlFor]}` }),
        [Key.scopeRef]: iteration,
        [Key.ralphStepId]: owner.id,
        [Key.attempt]: "1",
        [Key.stepRef]: id,
      },
    }
  })
}

const drawChecks = (steps: Steps, budget: Budget): Steps =>
  steps.flatMap((step) => {
    if (!step.check) return withChildren(step, (children) => drawChecks(children, budget))
    const id = `${step.id}.iteration.1`
    const { mode, path = "", timeout = "" } = step.check.check
    const control = controlOf(step, id, {
      [Key.kind]: "ralph",
      [Key.maxAttempts]: String(step.check.max_attempts),
      [Key.checkMode]: mode,
      [Key.checkPath]: path,
      [Key.checkTimeout]: timeout,
      ...(step.timeout && { [Key.stepTimeout]: step.timeout }),
    })
    const marks = { [Key.ralphStepId]: step.id, [Key.stepRef]: id }
    if (step.children.length === 0) return [control, specOf(step), roundOf(step, id, marks)]

    const body = drawChecks(step.children, budget)
    const scope = {
      ...roundOf(step, id, { ...marks, [Key.kind]: "scope", [Key.scopeRole]: "body", [Key.scopeName]: step.id }),
      needs: body.flatMap((child) => (isSpec(child) ? [] : [`${id}.${child.id}`])),
      depends_on: [],
      waits_for: undefined,
    }
    return [control, specOf(step), scope, ...drawBody(step, id, body, budget)]
  })

/** Retries come first, so a check's spec shows its children with their attempts drawn. */
export const drawRounds = (steps: Steps, budget: Budget): Steps => drawChecks(mapSteps(steps, drawRetry), budget)
