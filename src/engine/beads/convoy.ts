import { Key } from "../../base/keys.ts"
import type { Bead } from "../bead.ts"
import { EdgeType } from "../edge.ts"
import type { Draft } from "../ledger/draft.ts"
import { addBead, type NewBead } from "./create.ts"

export interface NewConvoy extends NewBead {
  readonly members: ReadonlyArray<string>
  /** Made only to be a workflow's input. It closes when that workflow does. */
  readonly synthetic?: boolean | undefined
}

/** Adds a convoy, whose id is known to be free, that tracks existing beads. */
export const createConvoy = (draft: Draft, { members, synthetic, ...fields }: NewConvoy): Bead => {
  const unique = [...new Set(members)]
  draft.getAll(unique)
  draft.each(unique, (id) => draft.dependents(id))
  const metadata = { ...fields.metadata, ...(synthetic && { [Key.synthetic]: "true" }) }
  const convoy = addBead(draft, { ...fields, type: "convoy", metadata })
  for (const to of unique) draft.link({ from: convoy.id, to, type: EdgeType.tracks })
  return convoy
}

/** What a convoy tracks, and its children, oldest first. */
export const convoyMembers = (draft: Draft, id: string): Array<Bead> => {
  const tracked = draft.needs(id).flatMap((edge) => (edge.type === EdgeType.tracks ? edge.to : []))
  const children = draft.dependents(id).flatMap((edge) => (edge.type === EdgeType.parentChild ? edge.from : []))
  return draft.getAll([...new Set([...tracked, ...children])]).sort((a, b) => a.serial - b.serial)
}
