// Retrying a run that did not pass. What failed, and what that kept from running, opens again. The rest stands.
import { Refusal } from "../../base/errors.ts"
import { parseJson } from "../../base/json.ts"
import { CLAIM_KEYS, Key } from "../../base/keys.ts"
import type { Thrown } from "../../base/thrown.ts"
import {
  type Bead,
  hasRounds,
  inRun,
  isClosed,
  isControl,
  merge,
  omit,
  outcomeOf,
  revise,
  type StepBead,
} from "../bead.ts"
import { BAD_PAYLOAD } from "../control/gate.ts"
import { itemsOf } from "../control/map.ts"
import { isPrelude } from "../control/prelude.ts"
import { isBlocking } from "../edge.ts"
import { EventType } from "../event.ts"
import type { Draft } from "../ledger/draft.ts"
import { amendSchedule, findSchedule } from "../schedule/record.ts"
import { hasFailed } from "./close.ts"
import { taskOf } from "./instantiate.ts"
import { addRound } from "./rounds.ts"
import { runRoot } from "./runs.ts"
import { settle } from "./settle.ts"

const RESULT_KEYS = [
  Key.outcome,
  Key.outputJson,
  Key.failureClass,
  Key.failureReason,
  Key.failedStep,
  Key.failedAttempt,
  Key.error,
  Key.finalDisposition,
  Key.controllerError,
  Key.exitCode,
  Key.stdout,
  Key.stderr,
  Key.timedOut,
  Key.progress,
  ...CLAIM_KEYS,
]

/** How long a cancelled step waits for word that it has stopped, which a dead worker never gives. */
const STOPPING_MS = 15_000

const wasCutShort = (bead: StepBead): boolean => ["skipped", "canceled"].includes(outcomeOf(bead))

/** A step that ran because of the failure, such as a clean-up, has its turn again too. */
const isUnfinished = (bead: StepBead): boolean =>
  hasFailed(bead) ||
  outcomeOf(bead) === "canceled" ||
  (bead.upsets > 0 &&
    (wasCutShort(bead) || isPrelude(bead) || bead.step.when === "always" || bead.step.when === "failed"))

/** Its gate must then wait for another. */
const refusedItsPayload = (bead: StepBead): boolean =>
  (parseJson(bead.metadata[Key.error]) as Thrown | undefined)?.name === BAD_PAYLOAD

const lastRound = (members: ReadonlyArray<StepBead>): StepBead | undefined =>
  members.toSorted((a, b) => a.step.round! - b.step.round!).at(-1)

/** A map's items and a child's input were worked out from outputs. If those will change, so must they. */
const isReshaped = (draft: Draft, bead: StepBead): boolean =>
  (bead.details.map ?? bead.details.child) !== undefined &&
  (outcomeOf(bead) === "pass" || needsOf(draft, bead.id).some((need) => inRun(need) && isUnfinished(need)))

const needsOf = (draft: Draft, id: string): Array<Bead> =>
  draft.getAll(draft.needs(id).flatMap((edge) => (isBlocking(edge) ? edge.to : [])))

const currentMembers = (draft: Draft, bead: StepBead): Array<StepBead> => {
  if (bead.step.action.kind === "map") return itemsOf(draft, bead)
  return draft.members(bead).filter(({ id }) => bead.step.action.kind !== "child" || id === bead.details.child)
}

/** A bead, and what opens with it. Rounds that were judged stay as they are, as the record. */
const opening = (draft: Draft, bead: StepBead, whole: boolean): Array<StepBead> => {
  // A loop's iterations stay as they ended, and it makes a new one.
  if (!isControl(bead) || bead.step.action.kind === "loop") return [bead]
  if (isReshaped(draft, bead)) return [bead]
  const members = currentMembers(draft, bead)
  // A control that never started, or that passed and has its turn again, does all its work afresh.
  const again = whole || outcomeOf(bead) === "pass" || members.every(wasCutShort)
  const last = hasRounds(bead) ? lastRound(members) : undefined
  const refused = new Set(members.filter(refusedItsPayload).map(({ step }) => step.name))
  const opens = (member: StepBead): boolean =>
    again || isUnfinished(member) || (member.step.action.kind === "gate" && refused.has(member.step.action.step))
  const inner = last ? (wasCutShort(last) ? [last] : []) : members.filter(opens)
  return [bead, ...draft.each(inner, (member) => opening(draft, member, again)).flat()]
}

const reopened = (draft: Draft, bead: StepBead, isOutermost: boolean): StepBead => {
  const { map, child, stopping, notBefore, turn = 1 } = bead.details
  const reshaped = isReshaped(draft, bead)
  return revise(bead, {
    status: bead.id === bead.runId ? "in_progress" : "open",
    stage: isOutermost ? "waiting" : "held",
    metadata: omit(bead.metadata, ...RESULT_KEYS),
    labels: bead.labels.filter((label) => label !== "gc:control-quarantined"),
    details: {
      ...bead.details,
      closeReason: undefined,
      placed: undefined,
      child: reshaped ? undefined : child,
      turn: reshaped || outcomeOf(bead) === "pass" ? turn + 1 : bead.details.turn,
      map: map && !reshaped ? { ...map, next: 0 } : undefined,
    },
    // It goes back to the pool that it was routed to, not to the session that had it.
    assignee: [undefined, bead.assignee].includes(bead.metadata[Key.routedTo]) ? bead.assignee : "",
    task:
      bead.step.handler !== undefined && bead.metadata[Key.routedTo] ? null : taskOf(draft.run(bead.runId), bead.step),
    updatedAt: Math.max(draft.now, bead.updatedAt + 1),
    closedAt: null,
    deferUntil: stopping === undefined ? null : bead.closedAt! + STOPPING_MS,
    alarm: notBefore !== undefined && notBefore > draft.now ? notBefore : null,
    upsets: 0,
    failures: 0,
    lost: 0,
    reruns: 0,
    // A result from before the retry does not count.
    epoch: bead.epoch + 1,
  })
}

const recount = (draft: Draft, id: string): void => {
  const bead = draft.step(id)
  const needs = needsOf(draft, id)
  const members = isControl(bead) ? draft.members(bead) : []
  const [blockers, pending] = [needs, members].map((beads) => beads.filter((other) => !isClosed(other)).length)
  const map = bead.details.map && { ...bead.details.map, held: pending! }
  draft.put(revise(bead, { blockers, pending, details: { ...bead.details, map } }))
}

/** A retry or check that had come to a verdict gets a new round, and its whole budget again. */
const renewRounds = (draft: Draft, before: StepBead): void => {
  const control = draft.step(before.id)
  const { action } = control.step
  const last = lastRound(draft.members(control))
  if (last === undefined || (action.kind !== "retry" && action.kind !== "check")) return
  const done = last.step.round! - Number(!isClosed(last))
  const budget = { [Key.maxAttempts]: String(done + action.maxAttempts) }
  const renewed = draft.put(revise(control, { metadata: merge(control.metadata, budget) }))
  // A check that never gave a verdict judges the same work again.
  const unjudged =
    wasCutShort(before) || before.metadata[Key.failureClass] === "transient" || before.metadata[Key.controllerError]
  if (!isClosed(last) || (action.kind === "check" ? unjudged : wasCutShort(before))) return
  const feedback = action.kind === "check" ? before.metadata[Key.failureReason] : last.metadata[Key.feedback]
  addRound(draft, renewed, action, done + 1, { feedback })
}

export const retryRun = (draft: Draft, id: string): void => {
  const root = runRoot(draft, id)
  const refuse = (problem: string): Refusal => new Refusal("conflict", `Run ${id} ${problem}.`)
  if (!isClosed(root)) throw refuse("has not ended")
  if (outcomeOf(root) === "pass") throw refuse("passed, so there is nothing to retry")
  if (root.step.owner !== undefined) throw refuse(`is part of run ${root.step.family}. Retry that one`)
  if (root.step.action.kind !== "workflow") throw refuse("is of a v1 formula, whose steps are reopened one by one")

  const beads = opening(draft, root, false)
  const ids = new Set(beads.map((bead) => bead.id))
  const outside = draft
    .each(beads, (bead) => draft.dependents(bead.id))
    .flatMap((edges) => edges.filter((edge) => isBlocking(edge) && !ids.has(edge.from)))
  draft.getAll(outside.map((edge) => edge.from))
  for (const { from } of outside) {
    const dependent = draft.get(from)
    if (!isClosed(dependent)) draft.put(revise(dependent, { blockers: dependent.blockers + 1 }))
  }
  for (const open of beads.map((bead) => reopened(draft, bead, bead === root))) {
    draft.put(open)
    draft.emit(EventType.beadUpdated, open, { status: open.status, assignee: open.assignee })
  }
  // An await picks the children that it watches afresh.
  for (const { id: from, step } of beads)
    if (step.action.kind === "await")
      for (const edge of draft.needs(from).filter(({ type }) => type === "waits-for")) draft.unlink(edge)
  for (const bead of beads) recount(draft, bead.id)
  for (const bead of beads) if (hasRounds(bead)) renewRounds(draft, bead)
  const schedule = findSchedule(draft, root.metadata[Key.scheduleId] ?? "")
  if (schedule && !schedule.overlap)
    amendSchedule(draft, root.metadata[Key.scheduleId]!, { live: [...new Set([...schedule.live, id])] })
  draft.emit(EventType.runRetried, root)
  draft.agenda.push(id)
  settle(draft)
}
