// Closing a bead, and what that means for its dependents and its owner. Nothing here starts work: `settle` does.
import { Key, type Metadata } from "../../base/keys.ts"
import {
  type Bead,
  hasRounds,
  inRun,
  isClosed,
  isControl,
  merge,
  outcomeOf,
  pick,
  revise,
  type StepBead,
} from "../bead.ts"
import { handToAgent, isPrelude, readPrelude } from "../control/prelude.ts"
import { isBlocking } from "../edge.ts"
import { EventType } from "../event.ts"
import type { Draft } from "../ledger/draft.ts"
import { leave } from "../limiter.ts"
import { holdersOf, isComplete } from "./convoys.ts"

const FAILURE_KEYS: ReadonlyArray<string> = [Key.failureClass, Key.failureReason, Key.error]

/** Whether a closed step counts as failed. A member that can abort its scope must say that it passed. */
export const hasFailed = (bead: Bead): boolean => {
  const outcome = outcomeOf(bead)
  if (outcome === "") return bead.metadata[Key.onFail] === "abort_scope"
  return outcome !== "pass" && outcome !== "skipped" && outcome !== "canceled"
}

/** A failure travels on through the steps that it skipped or that ran regardless, but not one that handles it. */
const upsetsDependents = (bead: Bead): boolean => hasFailed(bead) || (bead.upsets > 0 && bead.step?.when !== "failed")

/** Failure is passed on within a run, and between the items of one drain. Other beads unblock on any close. */
const sharesFate = (a: Bead, b: Bead): boolean =>
  a.runId !== null && (a.runId === b.runId || (a.step?.owner !== undefined && a.step.owner === b.step?.owner))

/** Tells a queue worker that its claim has ended. */
export const revoke = (draft: Draft, bead: Bead): void => {
  if (bead.holder !== null) draft.emit(EventType.claimRevoked, bead, { holder: bead.holder, epoch: bead.epoch })
}

export const close = (draft: Draft, open: Bead, metadata?: Metadata, reason?: string): void => {
  revoke(draft, open)
  if (open.step?.limits) leave(draft, draft.step(open.id))
  const bead = draft.put(
    revise(open, {
      status: "closed",
      metadata: metadata ? merge(open.metadata, metadata) : open.metadata,
      details: reason ? { ...open.details, closeReason: reason } : open.details,
      updatedAt: Math.max(draft.now, open.updatedAt),
      closedAt: draft.now,
      alarm: null,
      parked: null,
      task: null,
      holder: null,
    }),
  )
  draft.emit(EventType.beadClosed, bead)
  if (bead.id === bead.runId) draft.emit(EventType.runFinished, bead, { outcome: outcomeOf(bead) })
  if (bead.type === "convoy" && !bead.metadata[Key.synthetic]) draft.emit(EventType.convoyClosed, bead)
  unblockDependents(draft, bead)
  for (const { id } of draft.getAll(holdersOf(draft, bead)))
    if (isComplete(draft, draft.get(id), bead.id)) close(draft, draft.get(id), undefined, "All its members are closed")
  if (!inRun(bead)) return
  if (isScheduledWisp(bead)) draft.agenda.push(bead.id)
  if (barsTheWay(bead)) skipDependents(draft, bead)
  else if (isPrelude(bead)) handToAgent(draft, bead)
  if (bead.step.owner !== undefined) reportToOwner(draft, draft.step(bead.step.owner), bead)
}

/** A wisp is closed as any work is, not by `finalize`, so its schedule is told from the agenda. */
export const isScheduledWisp = (bead: StepBead): boolean =>
  bead.id === bead.runId && !isControl(bead) && bead.metadata[Key.scheduleId] !== undefined

/** Whether its step must not run, whatever that step's `when` says. */
const barsTheWay = (bead: StepBead): boolean =>
  bead.step.action.kind === "gate"
    ? hasFailed(bead) || (outcomeOf(bead) === "skipped" && bead.metadata[Key.timedOut] !== undefined)
    : isPrelude(bead) && (hasFailed(bead) || readPrelude(bead).skip === true)

const skipDependents = (draft: Draft, bead: StepBead): void => {
  for (const { from } of draft.dependents(bead.id).filter(isBlocking))
    if (draft.get(from).runId === bead.runId) halt(draft, draft.step(from), NEVER_STARTED)
}

const unblockDependents = (draft: Draft, bead: Bead): void => {
  const edges = draft.dependents(bead.id).filter(isBlocking)
  if (edges.length === 0) return
  const upsetting = upsetsDependents(bead)
  draft.getAll(edges.map((edge) => edge.from))
  for (const edge of edges) {
    const dependent = draft.get(edge.from)
    if (isClosed(dependent)) continue
    const upsets = dependent.upsets + Number(upsetting && sharesFate(bead, dependent))
    draft.put(revise(dependent, { blockers: dependent.blockers - 1, upsets }))
    if (dependent.blockers === 1) draft.agenda.push(dependent.id)
  }
}

const reportToOwner = (draft: Draft, owner: StepBead, member: StepBead): void => {
  const { kind } = owner.step.action
  // A control with rounds reads them for itself: a failed round is not yet a failure.
  const failed = !hasRounds(owner) && hasFailed(member)
  const cause =
    failed && owner.failures === 0
      ? { [Key.failedStep]: member.step.ref, ...pick(member.metadata, Key.failedStep, ...FAILURE_KEYS) }
      : undefined
  draft.put(
    revise(owner, {
      pending: owner.pending - 1,
      failures: owner.failures + Number(failed),
      upsets: owner.upsets + Number(kind === "scope" && outcomeOf(member) === "skipped" && upsetsDependents(member)),
      metadata: cause ? { ...owner.metadata, ...cause } : owner.metadata,
    }),
  )
  if (owner.pending === 1 || kind === "map") draft.agenda.push(owner.id)
  if (!failed) return
  // A fan-out's items are in the scope that it is in.
  const scope = kind === "fanout" ? draft.step(owner.step.owner!) : draft.step(owner.id)
  if (scope.step.action.kind === "scope" && scope.stage !== "halted") halt(draft, scope, ABORT)
}

export interface Halt {
  readonly outcome: "skipped" | "canceled"
  readonly spares: (bead: StepBead) => boolean
  /** Whether a claimed bead is left for its claimant to close. */
  readonly awaits: (bead: StepBead) => boolean
}

/** A scope has failed: work under way finishes, and steps that are meant for this case run. */
export const ABORT: Halt = {
  outcome: "skipped",
  spares: ({ step }) => step.when === "always" || step.when === "failed",
  awaits: () => true,
}

/** A step will never start, and neither will anything under it. */
export const NEVER_STARTED: Halt = { outcome: "skipped", spares: () => false, awaits: () => true }

const stopping = ({ details, holder, epoch }: Bead): Bead["details"] =>
  holder === null ? details : { ...details, stopping: epoch }

/** Ends a bead and all under it. A control is only marked: it closes in `settle`, once its members have. */
export const halt = (draft: Draft, bead: StepBead, how: Halt): void => {
  if (isClosed(bead)) return
  const stage = how.outcome === "canceled" || bead.stage === "canceled" ? "canceled" : "halted"
  const upsets = how === NEVER_STARTED ? bead.upsets : bead.upsets + 1
  if (!isControl(bead)) {
    if (bead.status !== "in_progress" || !how.awaits(bead))
      return close(draft, revise(bead, { upsets, details: stopping(bead) }), { [Key.outcome]: how.outcome })
    if (stage === "canceled") revoke(draft, draft.put(revise(bead, { stage })))
    return
  }
  const neverStarted = bead.stage === "held" || (bead.stage === "waiting" && bead.step.action.kind !== "scope")
  revoke(draft, bead)
  draft.put(revise(bead, { stage, upsets, alarm: null, task: null, holder: null }))
  draft.agenda.push(bead.id)
  const members = draft.members(bead)
  draft.each(members, (member) => draft.dependents(member.id))
  for (const { id } of members) {
    const member = draft.step(id)
    if (neverStarted) halt(draft, member, how === NEVER_STARTED ? how : { ...how, spares: () => false })
    else if (!how.spares(member)) halt(draft, member, how)
  }
}

/** Closes a control that cannot go on, such as a fan-out over something that is not a list. */
export const quarantine = (draft: Draft, control: Bead, error: string): void =>
  close(draft, revise(control, { labels: [...control.labels, "gc:control-quarantined"] }), {
    [Key.outcome]: "fail",
    [Key.failureClass]: "hard",
    [Key.failureReason]: error,
    [Key.controllerError]: error,
    [Key.finalDisposition]: "control_quarantined",
  })

/** The outcome of a control that only waits for its members. */
export const groupOutcome = ({ stage, failures }: Bead): "pass" | "fail" | "skipped" | "canceled" =>
  stage === "canceled" ? "canceled" : failures > 0 ? "fail" : stage === "halted" ? "skipped" : "pass"
