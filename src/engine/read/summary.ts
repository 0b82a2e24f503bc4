// A run as its user sees it, worked out from its beads.
import { Key } from "../../base/keys.ts"
import { type Bead, inRun, isClosed, outcomeOf, phaseOf, type StepBead } from "../bead.ts"
import { hasFailed } from "../flow/close.ts"
import { parseOutputs, type RawOutput, rawOutput } from "./outputs.ts"

export type RunState = "running" | "passed" | "failed" | "canceled"
/** A `waiting` step needs others to close, or its retry delay to end. A `ready` one needs a worker or a person. */
export type StepState = RunState | "waiting" | "ready" | "skipped"

export interface StepStatus {
  /** Its id in the workflow. Attempts, iterations and fan-out items have longer ones: `fetch.attempt.2`. */
  readonly id: string
  readonly beadId: string
  readonly title: string
  readonly kind: "work" | "gate" | "scope" | "retry" | "check" | "fanout" | "drain"
  /** The id of the scope, retry, check or fan-out that it is under. */
  readonly under: string | undefined
  readonly state: StepState
  /** Why it failed. */
  readonly reason: string | undefined
}

export interface RunStatus {
  readonly id: string
  readonly workflow: string
  readonly state: RunState
  readonly startedAt: Date
  readonly endedAt: Date | undefined
  /** The first step that failed for good. */
  readonly failure: { readonly step: string; readonly reason: string; readonly stack: string | undefined } | undefined
  readonly steps: ReadonlyArray<StepStatus>
}

const stateOf = (bead: Bead, now: number): StepState => {
  if (isClosed(bead)) {
    const outcome = outcomeOf(bead)
    return outcome === "skipped" || outcome === "canceled" ? outcome : hasFailed(bead) ? "failed" : "passed"
  }
  const phase = phaseOf(bead)
  if (phase === "claimed" || (bead.pending > 0 && bead.stage !== "held" && bead.blockers === 0)) return "running"
  const open = phase !== "idle" || (bead.blockers === 0 && bead.stage === "started")
  return open && (bead.deferUntil ?? 0) <= now ? "ready" : "waiting"
}

export const rootOf = (beads: ReadonlyArray<Bead>): StepBead => beads.find((bead) => bead.id === bead.runId) as StepBead

export const runState = (root: Bead): RunState => {
  const state = isClosed(root) ? stateOf(root, 0) : "running"
  return state === "skipped" ? "canceled" : (state as RunState)
}

export const summarize = (beads: ReadonlyArray<Bead>, now: number): RunStatus => {
  const root = rootOf(beads)
  const steps = beads.filter((bead): bead is StepBead => bead !== root).sort((a, b) => a.serial - b.serial)
  const refs = new Map(steps.map((bead) => [bead.id, bead.step.ref]))
  const {
    [Key.failedStep]: step,
    [Key.failureReason]: reason = "It was closed as failed.",
    [Key.errorStack]: stack,
  } = root.metadata
  return {
    id: root.id,
    workflow: root.step.name,
    state: runState(root),
    startedAt: new Date(root.createdAt),
    endedAt: root.closedAt === null ? undefined : new Date(root.closedAt),
    failure: step === undefined ? undefined : { step, reason, stack },
    steps: steps.map((bead) => ({
      id: bead.step.ref,
      beadId: bead.id,
      title: bead.title,
      kind: bead.step.action.kind as StepStatus["kind"],
      under: refs.get(bead.step.owner!),
      state: stateOf(bead, now),
      reason: hasFailed(bead) ? bead.metadata[Key.failureReason] : undefined,
    })),
  }
}

/** The outputs of the steps that the formula lists, by id. */
export const outputsOf = (beads: ReadonlyArray<Bead>): Record<string, unknown> => {
  const steps = beads.filter(inRun)
  const members = (control: StepBead): Array<StepBead> =>
    steps.filter((bead) => bead.step.owner === control.id).sort((a, b) => a.serial - b.serial)
  const raw: Array<readonly [string, RawOutput]> = []
  for (const bead of steps) {
    const output = bead.step.nested || bead.id === bead.runId ? undefined : rawOutput(bead, members)
    if (output !== undefined) raw.push([bead.step.ref, output])
  }
  return parseOutputs(raw)
}
