// Carries a change through the graph until nothing more follows from it, inside the commit that made the change.
import { isGcError } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { inRun, isClosed, isControl, type StepBead, revise } from "../bead.ts"
import { advanceAwait } from "../control/await.ts"
import { advanceCheck } from "../control/check.ts"
import { advanceChild } from "../control/child.ts"
import { advanceDrain } from "../control/drain.ts"
import { advanceFanout } from "../control/fanout.ts"
import { finalize } from "../control/finalize.ts"
import { beginGate } from "../control/gate.ts"
import { advanceLoop } from "../control/loop.ts"
import { advanceMap } from "../control/map.ts"
import { advanceRetry } from "../control/retry.ts"
import { closeScope } from "../control/scope.ts"
import type { Draft } from "../ledger/draft.ts"
import { enter, parkExcess } from "../limiter.ts"
import { scheduledRunEnded } from "../schedule/index.ts"
import { close, groupOutcome, halt, isScheduledWisp, NEVER_STARTED, quarantine } from "./close.ts"
import { deadlineOf } from "./start.ts"

export const settle = (draft: Draft): void => {
  const { agenda } = draft
  for (let next = 0; next < agenda.length; next++) {
    const bead = draft.get(agenda[next]!)
    if (!inRun(bead)) continue
    if (!isClosed(bead)) review(draft, bead)
    else if (isScheduledWisp(bead)) scheduledRunEnded(draft, bead)
  }
  agenda.length = 0
}

const review = (draft: Draft, bead: StepBead): void => {
  if (bead.stage === "held") return
  // A scope's members do not wait for it to start. It only waits for them, and for what else it needs.
  if (bead.step.action.kind === "scope") {
    if (bead.pending === 0 && (bead.blockers === 0 || bead.stage === "canceled")) closeScope(draft, bead)
  } else if (bead.stage === "waiting") {
    if (bead.blockers === 0) begin(draft, bead)
  } else if (isControl(bead) && bead.task === null) {
    // A map has something to decide after each of its items.
    if (bead.pending === 0 || (bead.step.action.kind === "map" && bead.stage === "started"))
      orQuarantine(draft, bead, () => decide(draft, bead))
  }
}

/** A run begins when its time has come and its limits have room. Its timeout counts from then. */
const admitRun = (draft: Draft, root: StepBead): StepBead | undefined => {
  if (root.alarm !== null || root.parked !== null) return undefined
  if (root.step.limits) {
    if (parkExcess(draft, [root]).size > 0) return undefined
    enter(draft, root)
  }
  const details = root.step.limits ? { ...root.details, placed: true as const } : root.details
  return revise(root, { details, alarm: deadlineOf(draft, draft.run(root.id).settings) })
}

const shouldRun = ({ step, upsets }: StepBead): boolean => {
  if (step.when === "failed") return upsets > 0
  // A fan-out reads its source for itself, since a failed source fails it.
  return upsets === 0 || step.when !== undefined || step.action.kind === "fanout"
}

const begin = (draft: Draft, bead: StepBead): void => {
  if (!shouldRun(bead)) return halt(draft, bead, NEVER_STARTED)
  const admitted = bead.id === bead.runId ? admitRun(draft, bead) : bead
  if (!admitted) return
  const started = draft.put(revise(admitted, { stage: "started" }))
  const { action } = bead.step
  if (action.kind === "gate") beginGate(draft, started, action)
  if (!isControl(bead)) return
  if (bead.pending > 0 && action.kind !== "map") releaseMembers(draft, started)
  else draft.agenda.push(bead.id)
}

const releaseMembers = (draft: Draft, control: StepBead): void => {
  for (const member of draft.members(control)) {
    if (member.stage !== "held") continue
    draft.put(revise(member, { stage: "waiting" }))
    draft.agenda.push(member.id)
    if (member.step.action.kind === "scope") releaseMembers(draft, member)
  }
}

/** Takes a control's next step. One that cannot is quarantined, with nothing half made. */
export const orQuarantine = (draft: Draft, control: StepBead, act: () => void): void => {
  const [mark, agenda] = [draft.journal.length, draft.agenda.length]
  try {
    act()
  } catch (error) {
    if (!isGcError(error)) throw error
    draft.rollBack(mark, agenda)
    quarantine(draft, control, error.message)
  }
}

const decide = (draft: Draft, control: StepBead): void => {
  const { action } = control.step
  switch (action.kind) {
    case "workflow":
    case "molecule":
      finalize(draft, control)
      return control.metadata[Key.scheduleId] === undefined
        ? undefined
        : scheduledRunEnded(draft, draft.step(control.id))
    case "retry":
      return advanceRetry(draft, control, action)
    case "drain":
      return advanceDrain(draft, control, action)
    default:
      return control.stage === "started" ? advance(draft, control) : closeStopped(draft, control)
  }
}

const advance = (draft: Draft, control: StepBead): void => {
  const { action } = control.step
  switch (action.kind) {
    case "check":
      return advanceCheck(draft, control, action)
    case "fanout":
      return advanceFanout(draft, control, action)
    case "map":
      return advanceMap(draft, control, action)
    case "child":
      return advanceChild(draft, control)
    case "loop":
      return advanceLoop(draft, control, action)
    case "await":
      return advanceAwait(draft, control, action)
    default:
      throw new Error(`A ${action.kind} step has nothing to decide`)
  }
}

const closeStopped = (draft: Draft, control: StepBead): void =>
  close(draft, control, { [Key.outcome]: groupOutcome(control) })
