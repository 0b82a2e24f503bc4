// Opening a run's gates from outside.
import { Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { LIMITS } from "../../base/limits.ts"
import { didYouMean } from "../../base/suggest.ts"
import type { Gate } from "../../formula/plan.ts"
import { isClosed, isControl, outcomeOf, revise, type StepBead } from "../bead.ts"
import { failGate, openGate, signalOf } from "../control/gate.ts"
import { EventType } from "../event.ts"
import type { Draft } from "../ledger/draft.ts"
import { hasFailed } from "./close.ts"
import { runRoot } from "./runs.ts"
import { settle } from "./settle.ts"

const MOST_KEPT = 1000
/** Controls that may yet make gates, which are therefore not all known. */
const GROWING: ReadonlyArray<string> = ["fanout", "check", "loop"]

const gatesOf = (draft: Draft, runId: string): Array<{ readonly bead: StepBead; readonly gate: Gate }> =>
  draft
    .beadsOfRun(runId)
    .flatMap((bead) => (bead.step.action.kind === "gate" ? { bead, gate: bead.step.action } : []))
    .sort((a, b) => a.bead.serial - b.bead.serial)

/** Opens the gate that has waited longest for this signal, or else keeps it for the next. `payload` is JSON. */
export const signalRun = (draft: Draft, id: string, name: string, payload: string | undefined): void => {
  const root = runRoot(draft, id)
  if (isClosed(root)) throw new Refusal("conflict", `Run ${id} has ended, so it takes no more signals.`)
  const gates = gatesOf(draft, id)
  const named = gates.filter(({ gate }) => signalOf(gate) === name)
  // The library's checks and maps never hold a gate.
  const mayGrow = (bead: StepBead): boolean =>
    isControl(bead) && !isClosed(bead) && GROWING.includes(bead.step.action.kind)
  if (named.length === 0 && (draft.run(id).settings.handlers?.steps === "all" || !draft.beadsOfRun(id).some(mayGrow))) {
    const hint = didYouMean(
      name,
      gates.flatMap(({ gate }) => signalOf(gate) ?? []),
    )
    throw new Refusal("not_found", `No step of run ${id} waits for a signal ${JSON.stringify(name)}.${hint}`)
  }
  const waiting = named.find(({ bead }) => !isClosed(bead) && bead.stage === "started")
  draft.emit(EventType.runSignaled, root, { name, kept: waiting === undefined })
  if (waiting) {
    openGate(draft, waiting.bead, payload)
    return settle(draft)
  }
  const inbox = [...(root.details.inbox ?? []), { name, payload }]
  if (inbox.length > MOST_KEPT || Buffer.byteLength(JSON.stringify(inbox)) > 2 * LIMITS.valueBytes) {
    const most = `${MOST_KEPT} signals, or ${(2 * LIMITS.valueBytes) / 2 ** 20} MiB of them`
    throw new Refusal("limit_exceeded", `Run ${id} keeps at most ${most}, that no step is waiting for yet.`)
  }
  draft.put(revise(root, { details: { ...root.details, inbox } }))
}

export type Answer = { readonly payload: string | undefined } | { readonly rejected: string }

/** A person's answer for a step's gate. Giving the same one again does nothing. */
export const answerGate = (draft: Draft, id: string, stepId: string, answer: Answer): void => {
  runRoot(draft, id)
  const gates = gatesOf(draft, id).map(({ bead }) => bead)
  const names = gates.map(({ step }) => step.ref.replace(/(^|\.)gate-/, "$1"))
  const bead = gates[names.indexOf(stepId)]
  if (!bead) throw new Refusal("not_found", `Run ${id} has no gate on a step "${stepId}".${didYouMean(stepId, names)}`)
  if (isClosed(bead)) {
    const ended = gateEnding(bead)
    if (ended === ("rejected" in answer ? "been rejected" : "been opened")) return
    throw new Refusal("conflict", `The gate of step "${stepId}" has ${ended} already.`)
  }
  if ("rejected" in answer) failGate(draft, bead, answer.rejected)
  else openGate(draft, bead, answer.payload)
  settle(draft)
}

const gateEnding = (bead: StepBead): string => {
  const outcome = outcomeOf(bead)
  if (bead.metadata[Key.timedOut]) return "timed out"
  return hasFailed(bead)
    ? "been rejected"
    : outcome === "skipped" || outcome === "canceled"
      ? `been ${outcome}`
      : "been opened"
}
