import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { type Bead, isClosed, phaseOf } from "../../engine/bead.ts"
import { EdgeType } from "../../engine/edge.ts"
import { findBeads, getBeads, listBeads, withStore } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { LIVE } from "../beads/search.ts"

export interface Convoy {
  readonly bead: Bead
  /** Oldest first. */
  readonly members: ReadonlyArray<Bead>
}

export const asConvoy = (bead: Bead): Bead => {
  if (bead.type === "convoy") return bead
  const what = bead.id === bead.runId ? "a workflow. See: gc run show" : `a ${bead.type}, not a convoy`
  throw new Refusal("invalid_argument", `${bead.id} is ${what}`)
}

const withMembers = (convoys: ReadonlyArray<Bead>): Effect.Effect<Array<Convoy>, GcError, Store> =>
  Effect.gen(function* () {
    const ids = convoys.map(({ id }) => id)
    const [from, to] = yield* withStore((store) => Promise.all([store.edges("from", ids), store.edges("to", ids)]))
    const members = new Map(ids.map((id) => [id, new Set<string>()]))
    for (const edge of from) if (edge.type === EdgeType.tracks) members.get(edge.from)!.add(edge.to)
    for (const edge of to) if (edge.type === EdgeType.parentChild) members.get(edge.to)!.add(edge.from)
    const found = yield* findBeads([...members.values()].flatMap((set) => [...set]))
    return convoys.map((bead) => ({
      bead,
      members: [...members.get(bead.id)!].flatMap((id) => found.get(id) ?? []).sort((a, b) => a.serial - b.serial),
    }))
  })

export const readConvoy = (id: string): Effect.Effect<Convoy, GcError, Store> =>
  getBeads([id]).pipe(
    Effect.tap(([bead]) => attempt(() => asConvoy(bead!))),
    Effect.flatMap(withMembers),
    Effect.map(([convoy]) => convoy!),
  )

/** In every rig. A `synthetic` convoy is one that was made only to be a workflow's input. */
export const openConvoys = (synthetic: boolean): Effect.Effect<Array<Convoy>, GcError, Store> =>
  Effect.flatMap(
    listBeads({
      phases: LIVE,
      types: ["convoy"],
      order: "oldest",
      where: (bead) => synthetic || !bead.metadata[Key.synthetic],
    }),
    withMembers,
  )

export const progressOf = ({ members }: Convoy): { readonly closed: number; readonly total: number } => ({
  closed: members.filter(isClosed).length,
  total: members.length,
})

/** Members that could be worked on, and that nobody has. */
export const strandedIn = ({ members }: Convoy): Array<Bead> =>
  members.filter((member) => phaseOf(member) === "ready" && member.assignee === "")
