import * as Effect from "effect/Effect"
import { type GraphNode, graphOf } from "../../city/graph.ts"
import { moleculeFor, statusOf } from "../../city/molecules/view.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { asMermaid, asTree } from "../graph.ts"
import { caller, currentWorkspace, reading } from "../layers.ts"
import { oneLine, print, printResult } from "../output.ts"
import { stepJson, summaryOf } from "./render.ts"

export const dag: Command = command({
  summary: "Draw how a molecule's steps depend on one another",
  examples: ["gc mol dag", "gc mol dag mc-4k2xa --format mermaid"],
  args: { id: argument.optional("molecule") },
  flags: { format: flag.choice("--format FORMAT", "How", ["text", "mermaid", "json"]), json: flag.json },
  run: ({ id, format, json }) =>
    Effect.gen(function* () {
      const read = Effect.flatMap(moleculeFor(caller, id), (view) =>
        Effect.map(graphOf(view.steps.map((step) => step.id)), (nodes) => ({ view, nodes })),
      )
      const { view, nodes } = yield* reading(yield* currentWorkspace, read)
      if (json || format === "json") {
        const steps = nodes.map(({ bead, blockedBy }) => ({ ...stepJson(bead), depends_on: blockedBy }))
        return yield* printResult({ ...summaryOf(view), steps })
      }
      const numbers = new Map(nodes.map(({ bead }, at) => [bead.id, at + 1]))
      const label = ({ bead }: GraphNode): string =>
        oneLine(`${numbers.get(bead.id)}: ${bead.title} [${statusOf(bead)}]`)
      const line = (node: GraphNode, isRepeat: boolean): string => {
        const needs = node.blockedBy.map((need) => numbers.get(need)!).toSorted((a, b) => a - b)
        if (isRepeat) return `${numbers.get(node.bead.id)}: (see above)`
        return `${label(node)}${needs.length > 1 ? ` (depends: ${needs.join(", ")})` : ""}`
      }
      return yield* print(format === "mermaid" ? asMermaid(nodes, label) : asTree(nodes, line))
    }),
})
