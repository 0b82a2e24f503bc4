// A queue worker's claim on a bead: taking it, ending it with a result, and giving it back.
import { Key, type Metadata, WORK_DIR } from "../../base/keys.ts"
import { type Bead, hasRounds, inRun, isClosed, isControl, revise, type StepBead } from "../bead.ts"
import { convoyMembers } from "../beads/convoy.ts"
import { type Judgement, judgeCheck } from "../control/check.ts"
import { startChild } from "../control/child.ts"
import { judgeLoop } from "../control/loop.ts"
import { isPrelude } from "../control/prelude.ts"
import { judgeArtifacts } from "../control/retry.ts"
import { isBlocking } from "../edge.ts"
import { EventType } from "../event.ts"
import { close, revoke } from "../flow/close.ts"
import { latestRound } from "../flow/rounds.ts"
import { orQuarantine, settle } from "../flow/settle.ts"
import type { NewRun } from "../flow/start.ts"
import type { Draft } from "../ledger/draft.ts"
import { enter, leave } from "../limiter.ts"
import { type RawOutput, rawOutput } from "../read/outputs.ts"
import type { Run } from "../run.ts"

/** All that a worker needs to do a bead's task. */
export interface Claim {
  /** As it is once claimed. */
  readonly bead: StepBead
  readonly run: Run
  /** The controls above it, innermost first, ending with the root. */
  readonly owners: ReadonlyArray<StepBead>
  readonly outputs: ReadonlyArray<readonly [string, RawOutput]>
  /** The gate that held it, or the control above it. */
  readonly gate: StepBead | undefined
  /** For a check or a retry: the round to judge. */
  readonly round: StepBead | undefined
  /** For a retry: the bead that the run works on, whose work directory is the last resort for artifacts. */
  readonly source: Bead | undefined
}

export type Result =
  | { readonly kind: "work"; readonly metadata: Metadata }
  | { readonly kind: "check"; readonly judgement: Judgement }
  | { readonly kind: "child"; readonly run: NewRun }
  | { readonly kind: "loop"; readonly holds: boolean }
  | { readonly kind: "artifacts"; readonly problem: string | undefined }
  /** The task was stopped, or could not be tried. No attempt is spent. */
  | { readonly kind: "interrupted"; readonly delayMs?: number }

/** After this many lost deliveries a step runs alone, so that it is known who is to blame. */
export const SUSPECT_AFTER = 2
const FAIL_AFTER = 5

/** Names one claim, among all there have been. */
export const tagOf = (bead: Bead): string => `${bead.holder}/${bead.id}/${bead.epoch}`

export const workDirOf = (beads: ReadonlyArray<Bead>): string | undefined =>
  beads.map(({ metadata }) => metadata[WORK_DIR] || metadata[Key.workDir]).find(Boolean)

const needsOf = (draft: Draft, beads: ReadonlyArray<StepBead>): Array<StepBead> => {
  // A scope needs its own members, and a root what is outside the run. Neither is input to the steps under it.
  const readers = beads.filter((bead) => bead.step.action.kind !== "scope" && bead.id !== bead.runId)
  const ids = readers.flatMap((bead) => draft.needs(bead.id).filter(isBlocking)).map((edge) => edge.to)
  return draft.getAll(ids).filter(inRun)
}

const outputsFor = (draft: Draft, needs: ReadonlyArray<StepBead>): Claim["outputs"] => {
  const uses = new Map<string, number>()
  for (const { step } of needs) uses.set(step.name, (uses.get(step.name) ?? 0) + 1)
  const outputs: Array<readonly [string, RawOutput]> = []
  for (const need of needs) {
    if (need.step.action.kind === "gate" || isPrelude(need)) continue
    const output = rawOutput(need, (control) => draft.members(control))
    if (output !== undefined) outputs.push([uses.get(need.step.name) === 1 ? need.step.name : need.step.ref, output])
  }
  return outputs
}

const sourceOf = (draft: Draft, { metadata }: Bead): Bead | undefined => {
  const { [Key.sourceBeadId]: source, [Key.inputConvoyId]: convoy } = metadata
  if (source !== undefined) return draft.find(source)
  const members = convoy === undefined ? [] : convoyMembers(draft, convoy)
  return members.length === 1 ? members[0] : undefined
}

/** What claiming a queued bead would give. It writes nothing. */
export const planClaim = (draft: Draft, queued: StepBead, workerId: string): Claim => {
  const owners: Array<StepBead> = []
  for (let at = queued; at.id !== queued.runId;) owners.push((at = draft.step(at.step.owner!)))
  const control = isControl(queued)
  const needs = needsOf(draft, [queued, ...owners])
  // A control stays open while it is judged: check scripts look for it among the open beads.
  const status = control ? queued.status : "in_progress"
  const updatedAt = Math.max(draft.now, queued.updatedAt)
  return {
    bead: revise(queued, { status, holder: workerId, epoch: queued.epoch + 1, deferUntil: null, updatedAt }),
    run: draft.run(queued.runId),
    owners,
    outputs: outputsFor(draft, needs),
    gate: needs.find(({ step }) => step.action.kind === "gate"),
    source: queued.step.action.kind === "retry" ? sourceOf(draft, owners.at(-1)!) : undefined,
    round: hasRounds(queued) ? latestRound(draft, queued) : undefined,
  }
}

/** Only work counts against a limit, not the judging of it. */
export const isLimited = (bead: Bead): bead is StepBead => bead.step?.limits !== undefined && !isControl(bead)

export const takeClaim = (draft: Draft, { bead }: Claim): void => {
  if (isLimited(bead)) enter(draft, bead)
  draft.emit(EventType.beadUpdated, draft.put(bead), { status: bead.status, assignee: bead.assignee })
}

const release = (draft: Draft, bead: StepBead, changes: Partial<Bead>): void => {
  if (bead.stage === "canceled") return close(draft, revise(bead, { holder: null }), { [Key.outcome]: "canceled" })
  const released = draft.put(revise(bead, { ...changes, status: "open", holder: null }))
  if (isLimited(bead)) leave(draft, bead)
  draft.emit(EventType.beadUpdated, released, { status: released.status, assignee: released.assignee })
}

export const passes = (result: Result): boolean =>
  result.kind === "work"
    ? result.metadata[Key.outcome] === "pass"
    : result.kind === "check" && result.judgement.verdict === "pass"

/** Ends a claim with its result, unless the bead has closed or been claimed again since. */
export const report = (draft: Draft, claim: Claim, result: Result): void => {
  const current = draft.find(claim.bead.id) as StepBead | undefined
  if (!current) return
  if (current.details.stopping === claim.bead.epoch)
    return void draft.put(revise(current, { deferUntil: null, details: { ...current.details, stopping: undefined } }))
  if (isClosed(current) || current.epoch !== claim.bead.epoch || current.task === null) return
  // Once a claim is revoked its task is aborted, so a failure after that says nothing about the step.
  if (current.holder === null && !passes(result)) return
  const bead: StepBead = revise(current, { holder: null, task: null, lost: 0, deferUntil: null })
  const { action } = bead.step
  if (result.kind === "interrupted" || bead.stage === "canceled") {
    release(draft, current, {
      deferUntil: result.kind === "interrupted" && result.delayMs ? draft.now + result.delayMs : null,
    })
  } else if (result.kind === "work") close(draft, bead, result.metadata)
  else if (result.kind === "check" && action.kind === "check") judgeCheck(draft, bead, action, result.judgement)
  else if (result.kind === "child") orQuarantine(draft, bead, () => startChild(draft, bead, result.run))
  else if (result.kind === "loop" && action.kind === "loop")
    orQuarantine(draft, bead, () => judgeLoop(draft, draft.put(bead), action, result.holds))
  else if (result.kind === "artifacts" && action.kind === "retry") judgeArtifacts(draft, bead, action, result.problem)
  settle(draft)
}

/** Takes back a claim whose worker is dead or silent. */
export const rescue = (draft: Draft, claimed: Bead): void => {
  const bead = draft.step(claimed.id)
  if (bead.holder !== claimed.holder || bead.epoch !== claimed.epoch) return
  const lost = bead.lost + 1
  if (lost < FAIL_AFTER || bead.stage === "canceled") {
    revoke(draft, bead)
    release(draft, bead, { lost })
  } else {
    const reason = `Its worker died or hung ${lost} times, the last ${lost - SUSPECT_AFTER} while running nothing else.`
    close(draft, bead, { [Key.outcome]: "fail", [Key.failureClass]: "hard", [Key.failureReason]: reason })
  }
  settle(draft)
}

/** Gives back a claim whose task was never started. */
export const disown = (draft: Draft, claimed: Bead): void => {
  const bead = draft.step(claimed.id)
  if (bead.holder === claimed.holder && bead.epoch === claimed.epoch) release(draft, bead, {})
  settle(draft)
}
