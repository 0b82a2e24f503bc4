import * as Effect from "effect/Effect"
import type { GcError } from "../base/errors.ts"
import { type Bead, isClosed, isControl } from "../engine/bead.ts"
import { EdgeType, isBlocking } from "../engine/edge.ts"
import { beadsOfRun, edgesOf, findBeads, getBeads } from "../engine/read/beads.ts"
import type { Store } from "../engine/store.ts"
import { edgesByBead } from "./beads/json.ts"

export interface GraphNode {
  readonly bead: Bead
  readonly parent: string | undefined
  /** Only beads of the same graph count. */
  readonly blockedBy: ReadonlyArray<string>
  /** In the graph or not. */
  readonly openBlockers: ReadonlyArray<string>
  readonly state: "closed" | "ready" | "blocked"
}

/** A convoy stands for its members, and a run's root for its steps. */
const expand = (bead: Bead): Effect.Effect<ReadonlyArray<Bead>, GcError, Store> =>
  Effect.gen(function* () {
    if (bead.id === bead.runId && isControl(bead))
      return (yield* beadsOfRun(bead.id)).filter(({ id }) => id !== bead.id)
    if (bead.type !== "convoy") return [bead]
    const tracked = (yield* edgesOf("from", [bead.id])).filter(({ type }) => type === EdgeType.tracks)
    const children = (yield* edgesOf("to", [bead.id])).filter(({ type }) => type === EdgeType.parentChild)
    const members = yield* getBeads([...tracked.map(({ to }) => to), ...children.map(({ from }) => from)])
    return members.toSorted((a, b) => a.serial - b.serial)
  })

export const graphOf = (ids: ReadonlyArray<string>): Effect.Effect<ReadonlyArray<GraphNode>, GcError, Store> =>
  Effect.gen(function* () {
    const expanded = yield* Effect.forEach(yield* getBeads(ids), expand)
    const beads = new Map(expanded.flat().map((bead) => [bead.id, bead]))
    const needs = yield* edgesByBead("from", [...beads.values()])
    const outside = [...needs.values()].flat().filter((edge) => isBlocking(edge) && !beads.has(edge.to))
    const others = yield* findBeads(outside.map(({ to }) => to))
    const isOpen = (id: string): boolean => {
      const blocker = beads.get(id) ?? others.get(id)
      return blocker !== undefined && !isClosed(blocker)
    }
    return [...beads.values()].map((bead) => {
      const edges = needs.get(bead.id) ?? []
      const blockers = [...new Set(edges.filter(isBlocking).map(({ to }) => to))]
      const [blockedBy, openBlockers] = [blockers.filter((id) => beads.has(id)), blockers.filter(isOpen)]
      // A held step has no edge to show for it: it waits for the scope or loop that it is in.
      const waits = openBlockers.length > 0 || bead.stage === "held"
      const parent = edges.find(({ type }) => type === EdgeType.parentChild)?.to
      return { bead, parent, blockedBy, openBlockers, state: isClosed(bead) ? "closed" : waits ? "blocked" : "ready" }
    })
  })
