// Writing beads by hand. Each operation is one commit, so one bad id among several changes nothing.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { TARGET_BRANCH } from "../../base/keys.ts"
import { type Bead, isOwn } from "../../engine/bead.ts"
import { createConvoy } from "../../engine/beads/convoy.ts"
import { type NewBead, createBead, idSource } from "../../engine/beads/create.ts"
import { addDependency, setParent } from "../../engine/beads/dependencies.ts"
import { type Patch, claimBead, closeBead, updateBead } from "../../engine/beads/update.ts"
import { type Edge, EdgeType } from "../../engine/edge.ts"
import { OWNED } from "../../engine/flow/convoys.ts"
import { type Ledger, commit } from "../../engine/ledger.ts"
import { type Draft, noSuchBead } from "../../engine/ledger/draft.ts"
import type { Caller } from "../caller.ts"
import { type Place, placeOfBead } from "../config/city.ts"
import { censusOf } from "../sessions/census.ts"
import { countClaim, sessionIn, standingOf } from "../sessions/standing.ts"
import { whyHeld } from "../usage/holds.ts"
import { prefixOf } from "../workspace.ts"

export type Write<A> = Effect.Effect<A, GcError, Ledger>

/** A bead that is made for another goes in that one's rig. */
export const prefixBeside = (place: Place | undefined, id: string | undefined): string =>
  prefixOf(place && id !== undefined ? placeOfBead(place.city, id) : place)

export interface Creation extends Omit<NewBead, "id"> {
  readonly id?: string | undefined
  /** Of the city or one of its rigs, where it is to go. */
  readonly prefix?: string | undefined
  /** Whether it also gets its parent's labels. */
  readonly inherit?: boolean | undefined
  /** `ID` or `TYPE:ID`, which it depends on; but `blocks:ID` is one that waits for it. */
  readonly links?: ReadonlyArray<string> | undefined
}

const knownPrefix = (place: Place | undefined, given: string): string => {
  const known = place ? [place.city, ...place.city.rigs].map(({ prefix }) => prefix) : [prefixOf(place)]
  const prefix = given.replace(/-$/, "")
  if (known.includes(prefix)) return prefix
  throw new Refusal("not_found", `No rig has the prefix "${prefix}". There are: ${known.join(", ")}.`)
}

const edgeOf = (id: string, link: string): Edge => {
  const [type, other] = link.split(/:(.*)/s)
  if (other === undefined) return { from: id, to: link, type: EdgeType.blocks }
  if (type === EdgeType.blocks) return { from: other, to: id, type }
  return { from: id, to: other, type: type === "depends-on" || type === "blocked-by" ? EdgeType.blocks : type! }
}

export const create = (place: Place | undefined, { prefix, inherit, links = [], ...fields }: Creation): Write<Bead> =>
  Effect.flatMap(
    attempt(() => idSource(prefix === undefined ? prefixBeside(place, fields.parent) : knownPrefix(place, prefix))),
    (ids) =>
      commit((draft) => {
        const inherited = inherit && fields.parent !== undefined ? draft.get(fields.parent).labels : []
        const labels = [...new Set([...(fields.labels ?? []), ...inherited])]
        const { id } = createBead(draft, { ...fields, labels, id: fields.id ?? ids(draft)() })
        for (const link of links) addDependency(draft, edgeOf(id, link))
        return draft.get(id)
      }),
  )

/** Makes one change to each bead, and gives them as they then are. */
export const changeEach = (
  ids: ReadonlyArray<string>,
  change: (draft: Draft, bead: Bead) => void,
): Write<Array<Bead>> =>
  commit((draft) => {
    const unique = [...new Set(ids)]
    const own = draft.getAll(unique).find(isOwn)
    if (own) throw noSuchBead(own.id)
    for (const id of unique) change(draft, draft.get(id))
    return draft.getAll(ids)
  })

/** With `claim`, the caller also takes each bead, or nothing is changed. An empty `parent` is none. */
export const update = (
  caller: Caller,
  ids: ReadonlyArray<string>,
  { parent, ...patch }: Patch & { readonly parent?: string | undefined },
  claim: boolean,
): Write<Array<Bead>> =>
  changeEach(ids, (draft, { id, assignee, status }) => {
    if (claim || patch.status === "in_progress") {
      const session = sessionIn(draft, caller.life)
      if (standingOf(session, caller.life) === "stale")
        throw new Refusal("conflict", `${id} cannot be claimed: this session has been stopped.`)
      const spent =
        session && status !== "in_progress" && whyHeld(censusOf(draft), { agent: session.template }, draft.now)
      if (spent) throw new Refusal("conflict", `${id} cannot be claimed: ${spent}.`)
      if (claim || caller.names.includes(patch.assignee ?? assignee)) countClaim(draft, session, id)
    }
    if (claim) claimBead(draft, id, caller.names.includes(assignee) ? assignee : caller.actor, caller.stamps)
    if (parent !== undefined) setParent(draft, id, parent)
    updateBead(draft, id, patch, { session: caller.session })
  })

export const close = (
  { session }: Caller,
  ids: ReadonlyArray<string>,
  options: { readonly reason: string | undefined; readonly force: boolean },
): Write<Array<Bead>> =>
  commit((draft) => draft.getAll(ids).map(({ id }) => closeBead(draft, id, { ...options, session })))

export const MERGE_STRATEGIES = ["direct", "mr", "local"] as const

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
