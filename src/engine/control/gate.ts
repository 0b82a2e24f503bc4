// Gates. One that is waiting is only a row, with an alarm if it has a timeout.
import { formatDuration } from "../../base/duration.ts"
import { Key, type Metadata } from "../../base/keys.ts"
import type { Gate } from "../../formula/plan.ts"
import { merge, revise, type StepBead } from "../bead.ts"
import { close } from "../flow/close.ts"
import type { Draft } from "../ledger/draft.ts"
import { preludeOf, readPrelude } from "./prelude.ts"

const LAST_DATE = 8.64e15

/** The name of the error with which a step refuses what its gate gave it. */
export const BAD_PAYLOAD = "BadPayload"

export const signalOf = (gate: Gate): string | undefined => (gate.type === "signal" ? gate.id || gate.step : undefined)

/** Lets the step go ahead, and gives it `payload`, which is JSON. */
export const openGate = (draft: Draft, bead: StepBead, payload: string | undefined, reason?: string): void =>
  close(draft, bead, merge({ [Key.outcome]: "pass" }, payload !== undefined && { [Key.outputJson]: payload }), reason)

export const failGate = (draft: Draft, bead: StepBead, reason: string, more?: Metadata): void =>
  close(draft, bead, merge(more, { [Key.outcome]: "fail", [Key.failureClass]: "hard", [Key.failureReason]: reason }))

const takeKeptSignal = (draft: Draft, bead: StepBead, name: string | undefined): boolean => {
  const root = draft.step(bead.runId)
  const { inbox = [] } = root.details
  const at = inbox.findIndex((signal) => signal.name === name)
  if (at === -1) return false
  draft.put(revise(root, { details: { ...root.details, inbox: inbox.toSpliced(at, 1) } }))
  openGate(draft, bead, inbox[at]!.payload)
  return true
}

/** Its step's needs are met, so its clock starts. */
export const beginGate = (draft: Draft, bead: StepBead, gate: Gate): void => {
  if (takeKeptSignal(draft, bead, signalOf(gate))) return
  const { waitMs = gate.timeoutMs, waitUntil } = readPrelude(preludeOf(draft, bead))
  const alarm = waitUntil ?? (waitMs === undefined ? null : Math.min(draft.now + Math.ceil(waitMs), LAST_DATE))
  const waiting = draft.put(revise(bead, { alarm, updatedAt: Math.max(draft.now, bead.updatedAt) }))
  if (alarm !== null && alarm <= draft.now) expireGate(draft, waiting, gate)
}

export const expireGate = (draft: Draft, bead: StepBead, gate: Gate): void => {
  if (gate.type === "timer") return openGate(draft, bead, undefined)
  const timedOut = { [Key.timedOut]: "true" }
  if (gate.onTimeout !== "fail")
    return close(
      draft,
      bead,
      { ...timedOut, [Key.outcome]: gate.onTimeout === "skip" ? "skipped" : "pass" },
      "timed out",
    )
  const signal = signalOf(gate)
  const what = signal === undefined ? "Nobody opened the gate" : `No "${signal}" signal came`
  failGate(
    draft,
    bead,
    `${what} ${gate.timeoutMs === undefined ? "in time" : `within ${formatDuration(gate.timeoutMs)}`}.`,
    timedOut,
  )
}
