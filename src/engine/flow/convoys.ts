// A convoy closes with its last member.
import { Key } from "../../base/keys.ts"
import { type Bead, isClosed } from "../bead.ts"
import { EdgeType } from "../edge.ts"
import type { Draft } from "../ledger/draft.ts"

/** A convoy with this label is closed by its owner. */
export const OWNED = "owned"

/** What a convoy tracks, and its children. */
export const memberIds = (draft: Draft, id: string): Array<string> => {
  const [needs, dependents] = draft.each(["needs", "dependents"] as const, (side) => draft[side](id))
  const tracked = needs!.flatMap((edge) => (edge.type === EdgeType.tracks ? edge.to : []))
  return [
    ...new Set([...tracked, ...dependents!.flatMap((edge) => (edge.type === EdgeType.parentChild ? edge.from : []))]),
  ]
}

/** It looks outwards from the member `near`, and stops at the first that is open, so a large convoy is seldom read whole. */
export const isComplete = (draft: Draft, convoy: Bead, near?: string): boolean => {
  const closesItself = convoy.type === "convoy" && !convoy.labels.includes(OWNED) && !convoy.metadata[Key.synthetic]
  if (!closesItself || isClosed(convoy) || convoy.blockers > 0) return false
  const ids = memberIds(draft, convoy.id)
  const at = ids.indexOf(near ?? "")
  for (let reach = 1; ; reach *= 8) {
    if (!draft.getAll(ids.slice(Math.max(0, at - reach), at + reach + 1)).every(isClosed)) return false
    if (reach >= ids.length) return ids.length > 0
  }
}

/** The beads that track this one, and the parents of a plain bead. */
export const holdersOf = (draft: Draft, { id, runId }: Bead): Array<string> => [
  ...draft.dependents(id).flatMap((edge) => (edge.type === EdgeType.tracks ? edge.from : [])),
  ...(runId === null ? draft.needs(id).flatMap((edge) => (edge.type === EdgeType.parentChild ? edge.to : [])) : []),
]
