// A convergence loop as a plan: one check, whose every iteration is the whole of the user's formula.
import { ConvergenceKey } from "../../base/keys.ts"
import type { Check, Convergence, Plan, PlanStep } from "../../formula/plan.ts"

export const [LOOP, TRIGGER] = ["converge", "converge-trigger"]

export interface LoopSettings {
  readonly maxIterations: number
  /** Absent if a person judges. */
  readonly gate: string | undefined
  readonly hybrid: boolean
  readonly timeoutMs: number
  readonly onTimeout: Convergence["onTimeout"]
  readonly trigger: string | undefined
  /** What the agent is asked after each iteration's work, if anything. */
  readonly evaluation: string | undefined
}

const step = (ref: string, title: string, more: Partial<PlanStep>): PlanStep => ({
  ref,
  name: ref,
  title,
  description: "",
  notes: "",
  type: "task",
  labels: [],
  assignee: "",
  metadata: {},
  needs: [],
  when: "passed",
  action: { kind: "work" },
  ...more,
})

const HOW_TO_ANSWER = `Give your verdict as approve, approve-with-risks or block, and close this step:

    gc bd update <this step> --set-metadata ${ConvergenceKey.agentVerdict}=approve --status closed`

export const DEFAULT_EVALUATION = "Judge whether this iteration's work is complete and right."

const bodyOf = ({ steps, root }: Plan, { trigger, evaluation, timeoutMs }: LoopSettings): Array<PlanStep> => {
  const work =
    steps.length > 0 ? steps : [step("work", root.title, { description: root.description, labels: root.labels })]
  const description = `${evaluation?.trimEnd()}\n\n${HOW_TO_ANSWER}`
  const judged =
    evaluation === undefined
      ? work
      : [...work, step("converge-evaluate", "Evaluate the work", { description, needs: work.map(({ ref }) => ref) })]
  if (trigger === undefined) return [...judged]
  const convergence = { role: "trigger", hybrid: false, onTimeout: "iterate" } as const
  const action: Check = { kind: "check", maxAttempts: 1, path: trigger, timeoutMs, body: [], convergence }
  const waiting = judged.map((one) => (one.needs.length > 0 ? one : { ...one, needs: [TRIGGER] }))
  return [step(TRIGGER, "Wait for the trigger", { action }), ...waiting]
}

export const looped = (plan: Plan, settings: LoopSettings, title: string, label: string): Plan => {
  const { maxIterations, gate, timeoutMs, hybrid, onTimeout } = settings
  const convergence = { role: "loop", hybrid, onTimeout } as const
  const action: Check = {
    kind: "check",
    maxAttempts: maxIterations,
    path: gate,
    timeoutMs,
    body: bodyOf(plan, settings),
    convergence,
  }
  const root = { ...plan.root, title, type: "convergence", labels: [label] }
  return { ...plan, form: "workflow", root, steps: [step(LOOP, title, { action })] }
}
