// Why a step or a run is not moving.
import { Key } from "../../base/keys.ts"
import type { Gate } from "../../formula/plan.ts"
import type { Skills } from "../../queue/queue.ts"
import { isClosed, PAUSED, phaseOf, type StepBead } from "../bead.ts"
import { signalOf } from "../control/gate.ts"
import { COMMAND_TASK } from "../run.ts"

export interface Wait {
  /** `slot` is for a worker that can do it to have room, and `worker` for there to be one at all. */
  readonly kind:
    "start" | "resume" | "limit" | "timer" | "signal" | "gate" | "backoff" | "slot" | "worker" | "claim" | "beads"
  /** A phrase that follows "waiting for". */
  readonly what: string
  /** When the wait ends by itself. */
  readonly until: Date | undefined
}

const wait = (kind: Wait["kind"], what: string, until?: number | null): Wait => ({
  kind,
  what,
  until: typeof until === "number" ? new Date(until) : undefined,
})

const gateWait = ({ id, alarm }: StepBead, gate: Gate): Wait => {
  const signal = signalOf(gate)
  if (signal !== undefined) return wait("signal", `the signal ${JSON.stringify(signal)}`, alarm)
  if (gate.type === "timer" && alarm !== null) return wait("timer", "its timer", alarm)
  return wait("gate", `someone to open gate ${id}`, alarm)
}

const workerWait = ({ task, step }: StepBead, crew: ReadonlyArray<Skills>): Wait => {
  const isCommand = task === COMMAND_TASK
  if (crew.some((skills) => (isCommand ? task in skills : skills[task!]?.includes(step.handler!))))
    return wait("slot", "a worker to have room")
  if (isCommand) return wait("worker", "a worker that runs commands, such as gc worker: none is live")
  const workflow = task!
    .replace(/^handler:/, "")
    .replace(/ @(?!@)/, " version ")
    .replaceAll("@@", "@")
  return wait("worker", `a worker with a handler for "${step.handler}" of ${workflow}: none is live`)
}

export const waitOf = (bead: StepBead, now: number, crew: ReadonlyArray<Skills> | undefined): Wait | undefined => {
  const { parked, stage, step, alarm, deferUntil } = bead
  const isRoot = bead.id === bead.runId
  const phase = phaseOf(bead)
  if (isClosed(bead) || phase === "claimed") return undefined
  if (parked === PAUSED && isRoot) return wait("resume", "someone to resume it")
  if (parked !== null && parked !== PAUSED) {
    const { limit, periodMs } = step.limits!.find(({ id }) => id === parked)!
    return wait("limit", `a place under its ${periodMs === undefined ? "concurrency" : "rate"} limit of ${limit}`)
  }
  if (isRoot && stage === "waiting")
    return alarm === null ? wait("beads", "the beads that block it") : wait("start", "its time to start", alarm)
  if (stage !== "started") return undefined
  if (bead.blockers > 0) return wait("beads", "the beads that block it")
  if (step.action.kind === "gate") return gateWait(bead, step.action)
  if (step.action.kind === "await") return wait("beads", "the children of the step that it waits for")
  if (deferUntil !== null && deferUntil > now) return wait("backoff", "its next try", deferUntil)
  if (phase === "queued") return crew && workerWait(bead, crew)
  if (phase !== "ready") return undefined
  return wait("claim", `${bead.assignee || bead.metadata[Key.routedTo] || "someone"} to do bead ${bead.id}`)
}
