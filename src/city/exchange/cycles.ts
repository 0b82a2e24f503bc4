// Finding the cycles among imported beads. Only beads that are open and wait for something are held in memory.
import type { Arrival } from "../../engine/beads/adopt.ts"
import { EdgeType, isBlocking } from "../../engine/edge.ts"

const MOST_NAMED = 8

/** One path for each edge that closes a cycle. */
function* cyclesIn(graph: Map<string, Array<string>>): Iterable<string> {
  for (const start of graph.keys()) {
    const [path, depths] = [[start], new Map([[start, 0]])]
    for (let id; (id = path.at(-1)) !== undefined;) {
      const next = graph.get(id)!.pop()
      if (next === undefined) {
        graph.delete(path.pop()!)
        depths.delete(id)
      } else if (depths.has(next)) {
        const from = depths.get(next)!
        const gap = path.length - from > MOST_NAMED ? ["…"] : []
        yield [...path.slice(from, from + MOST_NAMED), ...gap, next].join(" → ")
      } else if (graph.has(next)) depths.set(next, path.push(next) - 1)
    }
  }
}

export class Cycles {
  private readonly blockers = new Map<string, Array<string>>()
  private readonly parents = new Map<string, Array<string>>()

  add({ id, status, details }: Arrival): void {
    const links = status === "closed" ? [] : (details.origin?.links ?? [])
    const note = (graph: Map<string, Array<string>>, targets: Array<string>): unknown =>
      targets.length > 0 ? graph.set(id, targets) : graph.delete(id)
    note(
      this.blockers,
      links.flatMap(({ to, type }) => (isBlocking({ from: id, to, type }) ? to : [])),
    )
    note(
      this.parents,
      links.flatMap(({ to, type }) => (type === EdgeType.parentChild ? to : [])),
    )
  }

  /** Forgets the beads as it goes. */
  drain(): Array<string> {
    return [...cyclesIn(this.blockers), ...cyclesIn(this.parents)]
  }
}
