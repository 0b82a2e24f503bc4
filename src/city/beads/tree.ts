import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import type { Bead } from "../../engine/bead.ts"
import { findBeads, getBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { type BeadJson, edgesByBead, fullJson } from "./json.ts"

export interface TreeNodeJson extends BeadJson {
  readonly depth: number
  readonly parent_id: string
  readonly edge_from_parent: string | undefined
  /** Whether there is more below it than the depth allows. */
  readonly truncated: boolean
}

interface Node {
  readonly bead: Bead
  readonly place: Pick<TreeNodeJson, "depth" | "parent_id" | "edge_from_parent">
  readonly below: Array<Node>
  truncated: boolean
}

/** Each bead once, at its least depth, and followed by those under it. */
export const dependencyTree = (
  id: string,
  direction: "down" | "up",
  maxDepth: number,
): Effect.Effect<Array<TreeNodeJson>, GcError, Store> =>
  Effect.gen(function* () {
    const [near, far] = direction === "down" ? (["from", "to"] as const) : (["to", "from"] as const)
    const [top] = yield* getBeads([id])
    const root: Node = {
      bead: top!,
      place: { depth: 0, parent_id: "", edge_from_parent: undefined },
      below: [],
      truncated: false,
    }
    const seen = new Set([id])
    for (let level = [root], depth = 1; level.length > 0; level = level.flatMap(({ below }) => below), depth++) {
      const edges = yield* edgesByBead(
        near,
        level.map(({ bead }) => bead),
      )
      const others = yield* findBeads([...edges.values()].flat().map((edge) => edge[far]))
      for (const node of level) {
        for (const edge of edges.get(node.bead.id)!) {
          const bead = others.get(edge[far])
          if (bead === undefined || seen.has(bead.id)) continue
          node.truncated = depth > maxDepth
          if (node.truncated) break
          seen.add(bead.id)
          node.below.push({
            bead,
            place: { depth, parent_id: node.bead.id, edge_from_parent: edge.type },
            below: [],
            truncated: false,
          })
        }
      }
    }
    const nodes: Array<TreeNodeJson> = []
    for (const stack = [root]; stack.length > 0;) {
      const { bead, place, below, truncated } = stack.pop()!
      nodes.push({ ...fullJson(bead), ...place, truncated })
      for (const next of below.sort((a, b) => b.bead.serial - a.bead.serial)) stack.push(next)
    }
    return nodes
  })
