// Whether a run or a plain bead may be deleted. It is decided in the commit that deletes it, so nothing can slip between.
import { type Bead, isClosed } from "../bead.ts"
import { EventType } from "../event.ts"
import { liveWorkflows } from "../flow/runs.ts"
import type { Draft } from "../ledger/draft.ts"
import type { Run } from "../run.ts"
import { kindOf, type Policy } from "./policy.ts"

/** Whether it is open, or in a run that is, or in a run that was started under one. */
const isLive = (draft: Draft, bead: Bead): boolean =>
  [bead.id, bead.runId, bead.step?.family].some((id) => {
    const other = id ? draft.find(id) : undefined
    return other !== undefined && !isClosed(other)
  })

const hasExpired = (draft: Draft, head: Bead, policy: Policy): boolean => {
  if (!isClosed(head) || head.closedAt! >= draft.now - policy[kindOf(head)]) return false
  // A child's results are part of its parent's, so it goes after that.
  if (head.step?.owner !== undefined && draft.find(head.step.owner)) return false
  const beads = head.runId === null ? [head] : draft.beadsOfRun(head.id)
  const edges = draft.each(["needs", "dependents"] as const, (side) => draft.each(beads, ({ id }) => draft[side](id)))
  const linked = draft.getAll([...new Set(edges.flat(2).flatMap(({ from, to }) => [from, to]))])
  if (draft.each([...beads, ...linked], (bead) => isLive(draft, bead)).includes(true)) return false
  return draft.each(beads, ({ id }) => liveWorkflows(draft, id)).flat().length === 0
}

export const expiredAmong = (draft: Draft, ids: ReadonlyArray<string>, policy: Policy): Array<Bead> => {
  const heads = draft.findAll(ids).filter((head) => head !== undefined)
  return draft.each(heads, (head) => (hasExpired(draft, head, policy) ? [head] : [])).flat()
}

/** Deletes those of the roots and plain beads that have expired, and gives the runs among them. */
export const expire = (draft: Draft, ids: ReadonlyArray<string>, policy: Policy): Array<Run> => {
  const expired = expiredAmong(draft, ids, policy)
  const runs = draft.each(expired, ({ runId }) => (runId === null ? [] : [draft.run(runId)])).flat()
  for (const head of expired) {
    draft.erase(head.id)
    if (["runs", "beads"].includes(kindOf(head))) draft.emit(EventType.beadDeleted, head)
  }
  return runs
}
