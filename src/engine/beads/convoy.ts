import { Key } from "../../base/keys.ts"
import type { Bead } from "../bead.ts"
import { EdgeType } from "../edge.ts"
import { EventType } from "../event.ts"
import { memberIds } from "../flow/convoys.ts"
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
  if (!synthetic) draft.emit(EventType.convoyCreated, convoy)
  return convoy
}

/** What a convoy tracks, and its children, oldest first. */
export const convoyMembers = (draft: Draft, id: string): Array<Bead> =>
  draft.getAll(memberIds(draft, id)).sort((a, b) => a.serial - b.serial)
