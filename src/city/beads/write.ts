// Writing beads by hand. Each operation is one commit, so one bad id among several changes nothing.
import type * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { TARGET_BRANCH } from "../../base/keys.ts"
import type { Bead } from "../../engine/bead.ts"
import { createConvoy } from "../../engine/beads/convoy.ts"
import { type NewBead, createBead, idSource } from "../../engine/beads/create.ts"
import { type Patch, claimBead, closeBead, updateBead } from "../../engine/beads/update.ts"
import { type Ledger, commit } from "../../engine/ledger.ts"
import type { Caller } from "../caller.ts"
import { type Place, placeOfBead } from "../config/city.ts"
import { prefixOf } from "../workspace.ts"

type Write<A> = Effect.Effect<A, GcError, Ledger>

/** A bead that is made for another goes in that one's rig. */
const prefixBeside = (place: Place | undefined, id: string | undefined): string =>
  prefixOf(place && id !== undefined ? placeOfBead(place.city, id) : place)

export const create = (
  place: Place | undefined,
  fields: Omit<NewBead, "id"> & { readonly id?: string | undefined },
): Write<Bead> => {
  const ids = idSource(prefixBeside(place, fields.parent))
  return commit((draft) => createBead(draft, { ...fields, id: fields.id ?? ids(draft)() }))
}

/** With `claim`, the caller also takes each bead, or nothing is changed. */
export const update = (caller: Caller, ids: ReadonlyArray<string>, patch: Patch, claim: boolean): Write<Array<Bead>> =>
  commit((draft) =>
    draft.getAll(ids).map(({ id, assignee }) => {
      if (claim) claimBead(draft, id, caller.names.includes(assignee) ? assignee : caller.actor, caller.stamps)
      return updateBead(draft, id, patch, { session: caller.session })
    }),
  )

export const close = (
  { session }: Caller,
  ids: ReadonlyArray<string>,
  options: { readonly reason: string | undefined; readonly force: boolean },
): Write<Array<Bead>> =>
  commit((draft) => draft.getAll(ids).map(({ id }) => closeBead(draft, id, { ...options, session })))

export const MERGE_STRATEGIES = ["direct", "mr", "local"] as const

/** A convoy with this label is closed by its owner, not by its last member. */
export const OWNED = "owned"

export interface ConvoyRequest {
  readonly title: string
  readonly members: ReadonlyArray<string>
  /** Put it in the city, not in the rig of its first member. */
  readonly cityScope: boolean
  readonly owned: boolean
  readonly owner: string | undefined
  readonly notify: string | undefined
  readonly merge: string | undefined
  /** The branch that its members' work is for. */
  readonly target: string | undefined
}

export const gather = (place: Place | undefined, request: ConvoyRequest): Write<Bead> => {
  const { title, members, owner, notify, merge, target } = request
  const ids = idSource(request.cityScope && place ? place.city.prefix : prefixBeside(place, members[0]))
  const fields = Object.entries({
    "convoy.owner": owner,
    "convoy.notify": notify,
    "convoy.merge": merge,
    [TARGET_BRANCH]: target,
  })
  const metadata = Object.fromEntries(fields.flatMap(([key, value]) => (value ? [[key, value]] : [])))
  const labels = request.owned ? [OWNED] : []
  return commit((draft) => createConvoy(draft, { id: ids(draft)(), title, members, metadata, labels }))
}
