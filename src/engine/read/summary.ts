// A run as its user sees it, worked out from its beads.
import { parseJson } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import type { Thrown } from "../../base/thrown.ts"
import type { Action } from "../../formula/plan.ts"
import type { Skills } from "../../queue/queue.ts"
import { type Bead, isClosed, outcomeOf, PAUSED, phaseOf, type StepBead } from "../bead.ts"
import { hasFailed } from "../flow/close.ts"
import { parseOutputs, rawOutputsOf } from "./outputs.ts"
import { type Wait, waitOf } from "./waits.ts"

export type RunState = "running" | "paused" | "passed" | "failed" | "canceled"
/** A `waiting` step needs others to close, or its retry delay to end. A `ready` one needs a worker or a person. */
export type StepState = Exclude<RunState, "paused"> | "waiting" | "ready" | "skipped"

export interface StepStatus {
  /** Its id in the workflow. Attempts, iterations and fan-out items have longer ones: `fetch.attempt.2`. */
  readonly id: string
  readonly beadId: string
  readonly title: string
  readonly kind: Action["kind"]
  /** The id of the scope, retry, check or fan-out that it is under. */
  readonly under: string | undefined
  readonly state: StepState
  /** Why it failed. */
  readonly reason: string | undefined
  /** Why it is not moving, unless it only needs other steps. */
  readonly waitingFor: Wait | undefined
  /** What its handler last reported. */
  readonly progress: unknown
  /** For a child workflow that has started: its run. */
  readonly childRunId: string | undefined
}

export interface Failure {
  readonly step: string
  readonly reason: string
  readonly stack: string | undefined
  /** What its handler threw. */
  readonly error: Thrown | undefined
}

export interface RunStatus {
  readonly id: string
  readonly workflow: string
  readonly state: RunState
  readonly startedAt: Date
  readonly endedAt: Date | undefined
  /** The first step that failed for good. */
  readonly failure: Failure | undefined
  /** Why it has not begun, or that it is paused. */
  readonly waitingFor: Wait | undefined
  readonly steps: ReadonlyArray<StepStatus>
}

const stateOf = (bead: Bead, now: number): StepState => {
  if (isClosed(bead)) {
    const outcome = outcomeOf(bead)
    return outcome === "skipped" || outcome === "canceled" ? outcome : hasFailed(bead) ? "failed" : "passed"
  }
  const phase = phaseOf(bead)
  if (phase === "claimed" || (bead.pending > 0 && bead.stage !== "held" && bead.blockers === 0)) return "running"
  if (phase === "parked" || (bead.step?.action.kind === "gate" && bead.step.action.type === "timer")) return "waiting"
  const open = phase !== "idle" || (bead.blockers === 0 && bead.stage === "started")
  return open && (bead.deferUntil ?? 0) <= now ? "ready" : "waiting"
}

export const rootOf = (beads: ReadonlyArray<Bead>): StepBead => beads.find((bead) => bead.id === bead.runId) as StepBead

export const runState = (root: Bead): RunState => {
  const state = isClosed(root) ? stateOf(root, 0) : root.parked === PAUSED ? "paused" : "running"
  return state === "skipped" ? "canceled" : (state as RunState)
}

/** Without `crew`, it is not said which steps no worker can do. */
export const summarize = (beads: ReadonlyArray<Bead>, now: number, crew?: ReadonlyArray<Skills>): RunStatus => {
  const root = rootOf(beads)
  const steps = beads.filter((bead): bead is StepBead => bead !== root).sort((a, b) => a.serial - b.serial)
  const refs = new Map(steps.map((bead) => [bead.id, bead.step.ref]))
  const { [Key.failedStep]: step, [Key.failureReason]: reason = "It was closed as failed." } = root.metadata
  const error = parseJson(root.metadata[Key.error]) as Thrown | undefined
  return {
    id: root.id,
    workflow: root.step.name,
    state: runState(root),
    startedAt: new Date(root.createdAt),
    endedAt: root.closedAt === null ? undefined : new Date(root.closedAt),
    failure: step === undefined ? undefined : { step, reason, stack: error?.stack, error },
    waitingFor: waitOf(root, now, crew),
    steps: steps.map((bead) => ({
      id: bead.step.ref,
      beadId: bead.id,
      title: bead.title,
      kind: bead.step.action.kind as StepStatus["kind"],
      under: refs.get(bead.step.owner!),
      state: stateOf(bead, now),
      reason: hasFailed(bead) ? bead.metadata[Key.failureReason] : undefined,
      waitingFor: waitOf(bead, now, crew),
      progress: parseJson(bead.metadata[Key.progress]),
      childRunId: bead.details.child,
    })),
  }
}

/** The outputs of the steps that the formula lists, by id. */
export const outputsOf = (beads: ReadonlyArray<Bead>): Record<string, unknown> => parseOutputs(rawOutputsOf(beads))
