import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { TARGET_BRANCH } from "../../base/keys.ts"
import { type Bead, isClosed } from "../../engine/bead.ts"
import { convoyMembers } from "../../engine/beads/convoy.ts"
import { addDependency } from "../../engine/beads/dependencies.ts"
import { closeBead, updateBead } from "../../engine/beads/update.ts"
import { EdgeType } from "../../engine/edge.ts"
import { isComplete, OWNED } from "../../engine/flow/convoys.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import type { Store } from "../../engine/store.ts"
import { asConvoy, openConvoys } from "./read.ts"

type Write<A> = Effect.Effect<A, GcError, Ledger>

export const addMember = (id: string, member: string): Write<void> =>
  commit((draft) => {
    if (isClosed(asConvoy(draft.get(id))))
      throw new Refusal("closed", `${id} is closed. Reopen it first: gc bd reopen ${id}`)
    addDependency(draft, { from: id, to: member, type: EdgeType.tracks })
  })

export const setTarget = (id: string, branch: string): Write<Bead> =>
  commit((draft) => {
    // A formula passes it to git, where a dash would start an option.
    if (!/^[^-\s][^\s]*$/.test(branch))
      throw new Refusal("invalid_argument", `${JSON.stringify(branch)} is not the name of a branch`)
    return updateBead(draft, asConvoy(draft.get(id)).id, { setMetadata: { [TARGET_BRANCH]: branch } })
  })

export const closeConvoy = (id: string): Write<Bead> =>
  commit((draft) => closeBead(draft, asConvoy(draft.get(id)).id, { force: true }))

export interface Landing {
  /** As it was. */
  readonly convoy: Bead
  readonly total: number
  readonly open: number
}

export const land = (
  id: string,
  { force, dryRun }: { readonly force: boolean; readonly dryRun: boolean },
): Write<Landing> =>
  commit((draft) => {
    const convoy = asConvoy(draft.get(id))
    if (!convoy.labels.includes(OWNED))
      throw new Refusal(
        "conflict",
        `${id} is not owned, so it closes by itself. To close it now: gc convoy close ${id}`,
      )
    const members = convoyMembers(draft, id)
    const open = members.filter((member) => !isClosed(member)).map((member) => member.id)
    if (open.length > 0 && !force && !isClosed(convoy))
      throw new Refusal(
        "conflict",
        `${id} has ${open.length} open member(s): ${open.slice(0, 10).join(", ")}. --force lands it anyway.`,
      )
    if (!dryRun) closeBead(draft, id, { force: true, reason: "Landed" })
    return { convoy, total: members.length, open: open.length }
  })

/** Closes the convoys that were complete without a member's closing to say so, as after an import. */
export const closeComplete = (counts: (id: string) => boolean): Effect.Effect<Array<Bead>, GcError, Ledger | Store> =>
  Effect.gen(function* () {
    const ids = (yield* openConvoys(false)).flatMap(({ bead, members }) =>
      counts(bead.id) && members.every(isClosed) ? bead.id : [],
    )
    const closing = ids.map((id) =>
      commit((draft) => {
        const convoy = draft.find(id)
        return convoy && isComplete(draft, convoy)
          ? [closeBead(draft, id, { reason: "All its members are closed" })]
          : []
      }),
    )
    return (yield* Effect.all(closing, { concurrency: 100 })).flat()
  })
