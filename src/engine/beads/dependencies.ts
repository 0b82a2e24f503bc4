import { Refusal } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"
import { type Bead, isClosed, isControl, revise } from "../bead.ts"
import { type Edge, EdgeType, isBlocking, isInternal } from "../edge.ts"
import { EventType } from "../event.ts"
import { close } from "../flow/close.ts"
import { isComplete } from "../flow/convoys.ts"
import { settle } from "../flow/settle.ts"
import type { Draft } from "../ledger/draft.ts"
import { updateBead } from "./update.ts"

/** What a bead cannot close without: its blockers, its members, and what its owner waits for before it starts. */
const awaited = (draft: Draft, id: string): Array<string> => {
  const bead = draft.get(id)
  if (isClosed(bead)) return []
  const blockers = (of: string): Array<string> => draft.needs(of).flatMap((edge) => (isBlocking(edge) ? edge.to : []))
  const ids = blockers(id)
  if (isControl(bead)) for (const member of draft.members(bead)) ids.push(member.id)
  for (let at: Bead = bead; at.stage === "held";) ids.push(...blockers((at = draft.get(at.step!.owner!)).id))
  return ids
}

const reaches = (draft: Draft, start: string, goal: string, next: (id: string) => Array<string>): boolean => {
  const seen = new Set([start])
  for (let level = [start]; level.length > 0 && !seen.has(goal);) {
    draft.getAll(level)
    level = draft.each(level, next).flatMap((ids) => ids.filter((id) => !seen.has(id) && seen.add(id)))
  }
  return seen.has(goal)
}

const recount = (draft: Draft, edge: Edge, by: 1 | -1): void => {
  const bead = draft.get(edge.from)
  const counts = isBlocking(edge) && !isClosed(bead) && !isClosed(draft.get(edge.to))
  const updatedAt = Math.max(draft.now, bead.updatedAt + 1)
  const updated = draft.put(revise(bead, { blockers: bead.blockers + (counts ? by : 0), updatedAt }))
  draft.emit(EventType.beadUpdated, updated, { status: bead.status, assignee: bead.assignee })
}

/** Closes those of these beads that are convoys with nothing left to wait for. */
export const closeCompleted = (draft: Draft, ids: ReadonlyArray<string>): void => {
  for (const id of ids)
    if (isComplete(draft, draft.get(id))) close(draft, draft.get(id), undefined, "All its members are closed")
  settle(draft)
}

const TYPES = [
  ..."blocks waits-for conditional-blocks parent-child tracks related relates-to discovered-from".split(" "),
  ..."until caused-by validates supersedes duplicates replies-to".split(" "),
  ..."authored-by assigned-to approved-by attests delegated-from".split(" "),
]

/** Makes `from` depend on `to`. Adding an edge that exists does nothing. */
export const addDependency = (draft: Draft, edge: Edge): void => {
  const { from, to, type } = edge
  if (!TYPES.includes(type)) {
    throw new Refusal("invalid_argument", `"${type}" is not a type of dependency.${didYouMean(type, TYPES)}`)
  }
  draft.getAll([from, to])
  if (draft.needs(from).some((other) => other.to === to && other.type === type)) return
  const parents = (id: string): Array<string> => draft.needs(id).flatMap((up) => (up.type === type ? up.to : []))
  const loops = isBlocking(edge)
    ? reaches(draft, to, from, (id) => awaited(draft, id))
    : from === to || (type === EdgeType.parentChild && reaches(draft, to, from, parents))
  if (loops) throw new Refusal("conflict", `${from} cannot depend on ${to}: that would make a cycle.`)
  const bead = draft.get(from)
  if (isBlocking(edge) && isControl(bead) && bead.stage === "started" && bead.step!.action.kind !== "molecule") {
    throw new Refusal("conflict", `${from} has started, so it cannot be made to wait. Block one of its steps instead.`)
  }
  draft.link(edge)
  recount(draft, edge, 1)
}

/** Makes a bead the child of one parent or, for an empty id, of none. */
export const setParent = (draft: Draft, id: string, parent: string): void => {
  if (draft.get(id).runId !== null && draft.get(id).runId !== id)
    throw new Refusal("conflict", `${id} is a step of a run, so it cannot be moved.`)
  const former = draft.needs(id).filter(({ to, type }) => type === EdgeType.parentChild && to !== parent)
  for (const edge of former) {
    draft.unlink(edge)
    recount(draft, edge, -1)
  }
  if (parent !== "") addDependency(draft, { from: id, to: parent, type: EdgeType.parentChild })
  if (former.length > 0)
    closeCompleted(
      draft,
      former.map(({ to }) => to),
    )
}

/** Removes the imported edges to a bead that is not here. False if there are none. */
const dropLoose = (draft: Draft, from: string, to: string): boolean => {
  const { loose } = draft.get(from).details
  if (!loose?.some((link) => link.to === to) || draft.find(to)) return false
  updateBead(draft, from, { details: { loose: loose.filter((link) => link.to !== to) } })
  return true
}

/** Removes every edge that a user could have added from `from` to `to`. */
export const removeDependency = (draft: Draft, from: string, to: string): void => {
  if (dropLoose(draft, from, to)) return
  const [bead, other] = draft.getAll([from, to])
  const edges = draft.needs(from).filter((edge) => edge.to === to && !isInternal(edge))
  if (edges.length === 0) throw new Refusal("not_found", `${from} does not depend on ${to}.`)
  if (bead!.step?.action.kind === "fanout" && bead!.runId === other!.runId) {
    throw new Refusal("conflict", `${from} fans out over the output of the step that it depends on.`)
  }
  for (const edge of edges) {
    draft.unlink(edge)
    recount(draft, edge, -1)
  }
  draft.agenda.push(from)
  closeCompleted(draft, edges.some(({ type }) => type === EdgeType.parentChild) ? [from, to] : [from])
}
