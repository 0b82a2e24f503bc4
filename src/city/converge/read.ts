// Where a convergence loop has got to. It is worked out from the run, so it is never out of step with that.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { parseJson } from "../../base/json.ts"
import { ConvergenceKey as Is, Key, type Metadata } from "../../base/keys.ts"
import { type Bead, isClosed, type StepBead } from "../../engine/bead.ts"
import { verdictGate } from "../../engine/control/verdict.ts"
import { budgetOf, type LogEntry } from "../../engine/flow/rounds.ts"
import { beadsOfRun, listBeads } from "../../engine/read/beads.ts"
import { rootOf, runState } from "../../engine/read/summary.ts"
import type { Store } from "../../engine/store.ts"
import type { Check } from "../../formula/plan.ts"
import { LOOP, TRIGGER } from "./plan.ts"

export const LABEL = "gc:convergence"
export const LOOP_STATES = ["active", "waiting_manual", "waiting_trigger", "terminated"] as const

export interface Loop {
  readonly root: StepBead
  readonly check: StepBead
  /** The latest. */
  readonly iteration: StepBead
  readonly trigger: StepBead | undefined
  /** The gate at which it waits for a person. */
  readonly gate: StepBead | undefined
  readonly most: number
  readonly state: (typeof LOOP_STATES)[number]
  readonly ending: "approved" | "no_convergence" | "stopped" | undefined
}

const ENDINGS = {
  passed: "approved",
  failed: "no_convergence",
  canceled: "stopped",
  running: undefined,
  paused: undefined,
} as const

export const loopIn = (beads: ReadonlyArray<Bead>): Loop => {
  const [root, steps] = [rootOf(beads), beads as ReadonlyArray<StepBead>]
  const check = steps.find(({ step }) => step.ref === LOOP && step.action.kind === "check" && step.action.convergence)
  if (!check) throw new Refusal("invalid_argument", `${root.id} is not a convergence loop.`)
  const members = steps.filter(({ step }) => step.owner === check.id)
  const iteration = members.reduce((a, b) => (b.step.round! > a.step.round! ? b : a))
  const trigger = steps.find(({ step }) => step.owner === iteration.id && step.name === TRIGGER)
  const asked = verdictGate(members, check, iteration)
  const gate = asked && !isClosed(asked) ? asked : undefined
  const live = gate ? "waiting_manual" : trigger && !isClosed(trigger) ? "waiting_trigger" : "active"
  const most = budgetOf(check, check.step.action as Check)
  return {
    root,
    check,
    iteration,
    trigger,
    gate,
    most,
    state: isClosed(root) ? "terminated" : live,
    ending: ENDINGS[runState(root)],
  }
}

export const readLoop = (id: string): Effect.Effect<Loop, GcError, Store> =>
  Effect.flatMap(beadsOfRun(id), (beads) => attempt(() => loopIn(beads)))

export const listLoops = (ended: boolean, where: (root: Bead) => boolean): Effect.Effect<Array<Loop>, GcError, Store> =>
  Effect.flatMap(
    listBeads({
      labels: [LABEL],
      phases: ended ? undefined : ["idle", "parked"],
      order: "oldest",
      where: (bead) => bead.id === bead.runId && where(bead),
    }),
    Effect.forEach(({ id }) => readLoop(id)),
  )

/** Under Gas City's names. */
export const loopMetadata = ({ root, check, iteration, most, state, ending }: Loop): Metadata => {
  const last = (parseJson(check.metadata[Key.attemptLog]) as ReadonlyArray<LogEntry> | undefined)?.at(-1)
  const manual = root.metadata[Is.gateMode] === "manual" ? "manual" : "hybrid_no_condition"
  const derived = {
    "convergence.state": state,
    "convergence.iteration": String(iteration.step.round),
    "convergence.max_iterations": String(most),
    "convergence.active_wisp": state === "active" || state === "waiting_trigger" ? iteration.id : undefined,
    "convergence.waiting_reason":
      state !== "waiting_manual" ? undefined : root.metadata[Is.gateCondition] ? "timeout" : manual,
    "convergence.terminal_reason": ending,
    "convergence.gate_outcome": last?.outcome,
    "convergence.gate_exit_code": last?.exit_code,
    "convergence.gate_stdout": last?.stdout,
    "convergence.gate_stderr": last?.reason,
    [Is.agentVerdict]: iteration.metadata[Is.agentVerdict],
  }
  const stored = Object.entries(root.metadata).filter(([key]) => /^(convergence|var)\./.test(key))
  return Object.fromEntries([...stored, ...Object.entries(derived).filter(([, value]) => value)]) as Metadata
}
