// What people and agents may do to a bead. Each of these settles, so it can be a whole decision or part of one.
import { Refusal } from "../../base/errors.ts"
import { CLAIM_KEYS, type Metadata, MOLECULE_ID } from "../../base/keys.ts"
import {
  type Bead,
  type Details,
  inRun,
  isClosed,
  isControl,
  isOwn,
  omit,
  phaseOf,
  revise,
  type Status,
} from "../bead.ts"
import { type Edge, isBlocking } from "../edge.ts"
import { EventType } from "../event.ts"
import { close, halt, hasFailed } from "../flow/close.ts"
import { cancelRun } from "../flow/runs.ts"
import { settle } from "../flow/settle.ts"
import { type Draft, noSuchBead } from "../ledger/draft.ts"
import {
  type Authority,
  checkChange,
  checkFence,
  checkNotOwnJudge,
  checkNotSession,
  checkUnblocked,
  claimantOf,
  inMolecule,
  isGuarded,
} from "./authority.ts"
import { checked, type Fields } from "./create.ts"

export interface Patch extends Omit<Fields, "metadata"> {
  readonly status?: Status | undefined
  readonly setMetadata?: Metadata | undefined
  readonly unsetMetadata?: ReadonlyArray<string> | undefined
  readonly appendNotes?: string | undefined
  readonly addLabels?: ReadonlyArray<string> | undefined
  readonly removeLabels?: ReadonlyArray<string> | undefined
  readonly details?: Details | undefined
}

/** The sessions that may not write a result, after one that had the bead in progress has lost it to someone else. */
const displacedAfter = (bead: Bead, metadata: Metadata, { session }: Authority): Details["displaced"] => {
  const [before, after] = [claimantOf(bead.metadata), claimantOf(metadata)]
  const lost = bead.status === "in_progress" && before !== undefined && before !== after && before !== session
  const displaced = [...(bead.details.displaced ?? []), ...(lost ? [before] : [])].filter((other) => other !== after)
  return displaced.length > 0 ? displaced.slice(-20) : undefined
}

export const updateBead = (draft: Draft, id: string, patch: Patch, authority: Authority = {}): Bead => {
  let bead = draft.get(id)
  const {
    status,
    setMetadata,
    unsetMetadata = [],
    appendNotes,
    addLabels = [],
    removeLabels = [],
    details,
    ...fields
  } = patch
  const given: Fields = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined))
  const released = status === "open" || (given.assignee !== undefined && given.assignee !== bead.assignee)
  const dropped = released ? [...unsetMetadata, ...CLAIM_KEYS] : unsetMetadata
  const metadata = { ...omit(bead.metadata, ...dropped), ...setMetadata }
  checkChange(draft, bead, status, metadata, authority)
  // The engine goes by a step's type: a gate, for one, may be closed while it is blocked.
  if (inRun(bead) && (given.type ?? bead.type) !== bead.type)
    throw new Refusal("conflict", `${id} is part of a run, so its type cannot be changed.`)
  if (isClosed(bead) && status !== undefined && status !== "closed") bead = reopen(draft, bead)
  const notes = given.notes ?? bead.notes
  const updated = checked(
    revise(bead, {
      ...given,
      status: status === undefined || status === "closed" ? bead.status : status,
      notes: appendNotes === undefined ? notes : [notes, appendNotes].filter(Boolean).join("\n"),
      labels: [...new Set([...(given.labels ?? bead.labels), ...addLabels])].filter(
        (label) => !removeLabels.includes(label),
      ),
      metadata,
      details: {
        ...bead.details,
        ...details,
        startedAt: bead.details.startedAt ?? (status === "in_progress" ? draft.now : undefined),
        displaced: displacedAfter(bead, metadata, authority),
        givenStatus: status === undefined ? bead.details.givenStatus : undefined,
      },
      // Always later than before, so that "written to since" is exact.
      updatedAt: Math.max(draft.now, bead.updatedAt + 1),
    }),
  )
  draft.put(updated)
  draft.emit(EventType.beadUpdated, updated, { status: updated.status, assignee: updated.assignee })
  return status === "closed" ? closeBead(draft, id, authority) : updated
}

const reopen = (draft: Draft, bead: Bead): Bead => {
  if (inRun(bead)) {
    const root = draft.step(bead.runId)
    if (root.step.action.kind !== "molecule" || isClosed(root)) {
      throw new Refusal("conflict", `${bead.id} cannot be reopened: its run has already acted on its result.`)
    }
    draft.put(revise(root, { pending: root.pending + 1, failures: root.failures - Number(hasFailed(bead)) }))
  }
  const ends = (edges: ReadonlyArray<Edge>, end: "from" | "to"): Array<string> =>
    edges.filter(isBlocking).map((edge) => edge[end])
  for (const { id } of draft.getAll(ends(draft.dependents(bead.id), "from"))) {
    const dependent = draft.get(id)
    if (!isClosed(dependent)) draft.put(revise(dependent, { blockers: dependent.blockers + 1 }))
  }
  const blockers = draft.getAll(ends(draft.needs(bead.id), "to")).filter((blocker) => !isClosed(blocker)).length
  return revise(bead, {
    status: "open",
    stage: "started",
    closedAt: null,
    blockers,
    details: { ...bead.details, closeReason: undefined },
  })
}

/** Closes a bead; closing it again does nothing. With `force`, a blocked bead closes and a workflow is cancelled. */
export const closeBead = (
  draft: Draft,
  id: string,
  options: Authority & { readonly reason?: string | undefined } = {},
): Bead => {
  const bead = draft.get(id)
  if (isOwn(bead)) throw noSuchBead(id)
  if (isClosed(bead)) return bead
  checkNotSession(bead)
  checkFence(bead, options)
  checkNotOwnJudge(draft, bead, options)
  if (isGuarded(bead)) {
    const isRoot = bead.id === bead.runId
    if (!isRoot || !options.force) {
      const cancel = `To cancel its run: gc run cancel ${bead.runId}`
      throw new Refusal("conflict", `Only the engine closes ${id}, when the steps under it have ended. ${cancel}`)
    }
    cancelRun(draft, id)
    return draft.get(id)
  }
  // A gate may be opened early, and a molecule's agent decides for itself in what order to work.
  if (!options.force && bead.type !== "gate" && !inMolecule(draft, bead)) checkUnblocked(bead)
  if (!options.force && bead.task !== null) {
    throw new Refusal(
      "conflict",
      `${id} is done by a queue worker, such as gc worker. To pass it without running it, add --force.`,
    )
  }
  closeWithMolecule(draft, bead, options.reason)
  settle(draft)
  return draft.get(id)
}

const closeWithMolecule = (draft: Draft, bead: Bead, reason: string | undefined): void => {
  if (inRun(bead) && isControl(bead)) {
    const root = revise(bead, { details: { ...bead.details, closeReason: reason } })
    halt(draft, root, { outcome: "skipped", spares: () => false, awaits: () => false })
  } else {
    close(draft, bead, undefined, reason)
  }
  const attached = draft.find(bead.metadata[MOLECULE_ID] ?? bead.id)
  if (
    attached &&
    attached.id !== bead.id &&
    attached.id === attached.runId &&
    !isClosed(attached) &&
    !isGuarded(attached)
  ) {
    if (attached.stage === "started") closeWithMolecule(draft, attached, `${bead.id} closed`)
  }
}

/** Takes a bead for `assignee`, atomically. Refused if it is not ready, or is somebody else's. */
export const claimBead = (draft: Draft, id: string, assignee: string, metadata?: Metadata): Bead => {
  const bead = draft.get(id)
  const refuse = (why: string): Refusal => new Refusal("conflict", `${id} cannot be claimed: ${why}.`)
  if (isClosed(bead)) throw refuse("it is closed")
  if (bead.assignee !== "" && bead.assignee !== assignee) throw refuse(`it is assigned to ${bead.assignee}`)
  if (isGuarded(bead) || bead.task !== null) throw refuse("the engine does it")
  if (phaseOf(bead) === "parked") throw refuse("its run is paused")
  if (bead.status === "in_progress" && bead.assignee === "") throw refuse("it is in progress")
  if (phaseOf(bead) !== "claimed") checkUnblocked(bead)
  return updateBead(draft, id, { status: "in_progress", assignee, setMetadata: metadata })
}
