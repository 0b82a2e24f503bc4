// Who may write what on a bead.
import { Refusal } from "../../base/errors.ts"
import { Key, type Metadata } from "../../base/keys.ts"
import { type Bead, inRun, isClosed, isControl, revise, type Status, VERDICT } from "../bead.ts"
import { hasFailed } from "../flow/close.ts"
import type { Draft } from "../ledger/draft.ts"

export interface Authority {
  /** The session that is writing, if one is. It may not give a result for a bead that has passed to another. */
  readonly session?: string | undefined
  readonly force?: boolean | undefined
}

const IDENTITY_KEYS: ReadonlyArray<string> = [Key.kind, Key.rootBeadId, Key.stepRef]
const CONTROL_KEYS: ReadonlyArray<string> = [...IDENTITY_KEYS, Key.outcome, Key.drainManifest, Key.inputConvoyId]
const RESULT_KEYS: ReadonlyArray<string> = [Key.outcome, Key.outputJson, Key.failureClass, Key.failureReason]

/** A control whose result is the engine's alone. A v1 molecule's root is its agent's to close. */
export const isGuarded = (bead: Bead): boolean => isControl(bead) && bead.step!.action.kind !== "molecule"

export const inMolecule = (draft: Draft, bead: Bead): boolean =>
  inRun(bead) && draft.step(bead.runId).step.action.kind === "molecule"

/** One life of a session, as `Authority` names it. */
export const claimantOf = (metadata: Metadata): string | undefined => {
  const [session, epoch] = [metadata[Key.sessionId] ?? metadata[Key.sessionName], metadata[Key.sessionEpoch]]
  return session && epoch ? `${session}#${epoch}` : session
}

/** Closing or deleting the bead alone would leave its agent running, with nobody to stop it. */
export const checkNotSession = (bead: Bead): void => {
  if (bead.details.session !== undefined && !isClosed(bead))
    throw new Refusal("conflict", `${bead.id} is an agent's session. To end it: gc session close ${bead.id}`)
}

export const checkFence = (bead: Bead, { session, force }: Authority): void => {
  if (force || session === undefined) return
  if (bead.details.displaced?.includes(session)) {
    throw new Refusal("conflict", `${bead.id} was taken from this session. Claim it again to work on it.`)
  }
  const claimant = claimantOf(bead.metadata)
  if (bead.status !== "in_progress" || claimant === undefined || session === claimant) return
  if (session === bead.assignee && bead.metadata[Key.sessionId] === undefined) return
  throw new Refusal("conflict", `${bead.id} is claimed by ${bead.assignee}, not by this session.`)
}

/** A loop that waits for a verdict does not take it from a session that did the work, in whichever of its lives. */
export const checkNotOwnJudge = (draft: Draft, bead: Bead, { session }: Authority): void => {
  if (session === undefined || !inRun(bead) || bead.type !== "gate" || bead.step.name !== VERDICT) return
  const withoutLife = (name: string | undefined): string | undefined => name?.replace(/#\d+$/, "")
  if (draft.beadsOfRun(bead.runId).some(({ metadata }) => withoutLife(claimantOf(metadata)) === withoutLife(session)))
    throw new Refusal("conflict", `This session worked on ${bead.runId}, so the verdict is not its to give.`)
}

export const checkUnblocked = (bead: Bead): void => {
  if (isClosed(bead) || (bead.blockers === 0 && bead.stage !== "held")) return
  throw new Refusal("conflict", `${bead.id} is waiting for other beads to close. See: gc bd show ${bead.id}`)
}

/** Whether the run has gone on from a step's result, so that changing it now would only make the record false. */
const isActedOn = (draft: Draft, bead: Bead, metadata: Metadata): boolean => {
  if (!isClosed(bead) || !inRun(bead) || bead.step.owner === undefined || inMolecule(draft, bead)) return false
  // A check script may write on the iteration that it is judging.
  const owner = draft.step(bead.step.owner)
  if (owner.step.action.kind === "check" && !isClosed(owner)) return false
  return (
    hasFailed(revise(bead, { metadata })) !== hasFailed(bead) ||
    metadata[Key.outputJson] !== bead.metadata[Key.outputJson]
  )
}

/** Refuses a change to this status and metadata that is not the writer's to make. */
export const checkChange = (
  draft: Draft,
  bead: Bead,
  status: Status | undefined,
  metadata: Metadata,
  authority: Authority,
): void => {
  const changes = (key: string): boolean => metadata[key] !== bead.metadata[key]
  if (status !== undefined || RESULT_KEYS.some(changes)) checkFence(bead, authority)
  const key = (isGuarded(bead) ? CONTROL_KEYS : inRun(bead) ? IDENTITY_KEYS : []).find(changes)
  if (key !== undefined) throw new Refusal("conflict", `Only the engine sets ${key} on ${bead.id}.`)
  if (isActedOn(draft, bead, metadata)) {
    throw new Refusal(
      "conflict",
      `${bead.id} is closed, and its run has acted on its result. Set the result before closing a step.`,
    )
  }
  if (status === undefined || status === bead.status || status === "closed") return
  if (bead.details.session !== undefined)
    throw new Refusal("conflict", `${bead.id} is an agent's session, so only gc session changes its status.`)
  if (isGuarded(bead) || bead.task !== null)
    throw new Refusal("conflict", `Only the engine changes the status of ${bead.id}.`)
  if (status === "in_progress" && inRun(bead)) checkUnblocked(bead)
}
