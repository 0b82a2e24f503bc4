// Carries a change through the graph until nothing more follows from it, inside the commit that made the change.
import { isGcError } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { inRun, isClosed, isControl, type StepBead, revise } from "../bead.ts"
import { advanceCheck } from "../control/check.ts"
import { advanceDrain } from "../control/drain.ts"
import { advanceFanout } from "../control/fanout.ts"
import { finalize } from "../control/finalize.ts"
import { advanceRetry } from "../control/retry.ts"
import { closeScope } from "../control/scope.ts"
import type { Draft } from "../ledger/draft.ts"
import { scheduledRunEnded } from "../schedule/index.ts"
import { close, groupOutcome, halt, NEVER_STARTED, quarantine } from "./close.ts"

export const settle = (draft: Draft): void => {
  const { agenda } = draft
  for (let next = 0; next < agenda.length; next++) {
    const bead = draft.get(agenda[next]!)
    if (inRun(bead) && !isClosed(bead)) review(draft, bead)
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
  } else if (isControl(bead) && bead.pending === 0 && bead.task === null) {
    advance(draft, bead)
  }
}

const shouldRun = ({ step, upsets }: StepBead): boolean => {
  if (step.when === "failed") return upsets > 0
  // A fan-out reads its source for itself, since a failed source fails it.
  return upsets === 0 || step.when !== undefined || step.action.kind === "fanout"
}

const begin = (draft: Draft, bead: StepBead): void => {
  if (!shouldRun(bead)) return halt(draft, bead, NEVER_STARTED)
  const started = draft.put(revise(bead, { stage: "started" }))
  if (!isControl(bead)) return
  if (bead.pending > 0) releaseMembers(draft, started)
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

/** Lets a control with no open members decide what comes next. One that cannot is quarantined, with nothing half made. */
const advance = (draft: Draft, control: StepBead): void => {
  const [mark, agenda] = [draft.journal.length, draft.agenda.length]
  try {
    decide(draft, control)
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
    case "check":
      return control.stage === "started" ? advanceCheck(draft, control, action) : closeStopped(draft, control)
    case "fanout":
      return control.stage === "started" ? advanceFanout(draft, control, action) : closeStopped(draft, control)
    case "drain":
      return advanceDrain(draft, control, action)
    default:
      throw new Error(`A ${action.kind} step has nothing to decide`)
  }
}

const closeStopped = (draft: Draft, control: StepBead): void =>
  close(draft, control, { [Key.outcome]: groupOutcome(control) })
