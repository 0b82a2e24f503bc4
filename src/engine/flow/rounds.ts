// A round is one attempt of a retry step or one iteration of a check step. Each is made afresh from the template.
import { parseJson } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import type { Check, PlanStep, Retry } from "../../formula/plan.ts"
import { type Bead, merge, omit, pick, revise, type StepBead } from "../bead.ts"
import type { Draft } from "../ledger/draft.ts"
import { addBeads, type Site } from "./instantiate.ts"
import { inheritedRoute } from "./route.ts"

/** Adds a plan's steps to a run, each retry and check with its first round. */
export const addSteps = (draft: Draft, site: Site, steps: ReadonlyArray<PlanStep>): Array<StepBead> => {
  const beads = addBeads(draft, site, steps)
  for (const bead of beads) {
    const { action } = bead.step
    if (action.kind === "retry" || action.kind === "check")
      addRound(draft, bead, action, 1, { feedback: site.feedback })
  }
  return beads
}

/** Only the control's own result reaches a scope, so its rounds are not members of one. */
const SCOPE_KEYS = [Key.scopeRef, Key.scopeRole, Key.onFail]

export const addRound = (
  draft: Draft,
  control: StepBead,
  action: Retry | Check,
  round: number,
  options: Pick<Site, "feedback" | "deferUntil">,
): void => {
  const { step } = control
  const run = draft.run(control.runId)
  const body = action.kind === "check" ? action.body : undefined
  const ref = `${step.ref}.${action.kind === "retry" ? "attempt" : "iteration"}.${round}`
  const identity = merge(
    action.kind === "check" ? { [Key.ralphStepId]: step.name } : pick(control.metadata, Key.ralphStepId),
    { [Key.attempt]: String(round) },
  )
  const site: Site = {
    run,
    owner: control.id,
    prefix: "",
    held: control.stage !== "started",
    metadata: merge(identity, { [Key.controlFor]: step.ref, [Key.logicalBeadId]: control.id }),
    route: inheritedRoute(run, control),
    nested: true,
    limits: step.limits,
    round,
    inCheck: identity[Key.ralphStepId] !== undefined,
    feedback: options.feedback,
    deferUntil: options.deferUntil,
  }
  const authored = step.template ? omit(step.template.metadata, ...SCOPE_KEYS) : {}
  const plan: PlanStep = {
    ref,
    name: step.name,
    title: control.title,
    description: control.description,
    notes: control.notes,
    type: control.type,
    priority: control.priority,
    labels: control.labels,
    assignee: step.template?.assignee ?? "",
    metadata: body ? { ...authored, [Key.scopeName]: step.name, [Key.scopeRole]: "body" } : authored,
    needs: [],
    when: "passed",
    action: body ? { kind: "scope" } : { kind: "work", exec: action.exec },
    vars: step.vars,
  }
  const [made] = addBeads(draft, site, [plan])
  if (!body) return
  // A convergence loop's formula was written to stand alone, where a step that is simply closed has passed.
  const isStrict = action.kind !== "check" || !action.convergence
  const membership = merge(
    { [Key.scopeRef]: ref, [Key.scopeRole]: "member" },
    isStrict && { [Key.onFail]: "abort_scope" },
  )
  addSteps(
    draft,
    { ...site, owner: made!.id, prefix: `${ref}.`, round: undefined, metadata: { ...identity, ...membership } },
    body,
  )
}

/** By its number, not its age: rounds may be made on machines whose clocks disagree. */
export const latestRound = (draft: Draft, control: Bead): StepBead =>
  draft.members(control).reduce((latest, round) => (round.step.round! > latest.step.round! ? round : latest))

/** The budget is read from the bead, so that an operator can raise it while the step is under way. */
export const budgetOf = (control: Bead, action: { readonly maxAttempts: number }): number => {
  const stated = Number(control.metadata[Key.maxAttempts])
  return Number.isInteger(stated) && stated > 0 ? stated : action.maxAttempts
}

export interface LogEntry {
  readonly outcome: string
  readonly action: "close" | "retry" | "rerun" | "hard_fail" | "soft_fail" | "fail"
  readonly reason?: string | undefined
  readonly exit_code?: string | undefined
  readonly stdout?: string | undefined
}

/** The control with one more entry in its `gc.attempt_log`. */
export const logged = (control: StepBead, round: StepBead, entry: LogEntry): StepBead => {
  const before = parseJson(control.metadata[Key.attemptLog])
  const log = [
    ...(Array.isArray(before) ? (before as Array<unknown>) : []),
    { attempt: String(round.step.round), ...entry },
  ]
  return revise(control, { metadata: merge(control.metadata, { [Key.attemptLog]: JSON.stringify(log) }) })
}
