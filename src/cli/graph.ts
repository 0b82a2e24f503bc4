import * as Effect from "effect/Effect"
import { Refusal } from "../base/errors.ts"
import { type GraphNode, graphOf } from "../city/graph.ts"
import * as argument from "./frontend/argument.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { currentWorkspace, reading } from "./layers.ts"
import { columns, oneLine, print, printResult } from "./output.ts"

type Nodes = ReadonlyArray<GraphNode>

const ICONS = { closed: "✓", ready: "○", blocked: "●" }
/** Past this a tree stops moving right, or a long chain would be mostly spaces. */
const WIDEST_INDENT = 80

const countsOf = (nodes: Nodes): Record<"total" | GraphNode["state"], number> => {
  const count = (state: GraphNode["state"]): number => nodes.filter((node) => node.state === state).length
  return { total: nodes.length, closed: count("closed"), ready: count("ready"), blocked: count("blocked") }
}

const footer = (nodes: Nodes): ReadonlyArray<string> => {
  const { total, closed, ready, blocked } = countsOf(nodes)
  return ["", `${total} bead(s): ${closed} closed, ${ready} ready, ${blocked} blocked`]
}

const asTable = (nodes: Nodes): ReadonlyArray<string> =>
  columns([
    ["BEAD", "STATUS", "READY", "TITLE"],
    ...nodes.map(({ bead, state, openBlockers }) => [
      bead.id,
      bead.status,
      state === "closed" ? "done" : state === "ready" ? "yes" : "no",
      openBlockers.length > 0 ? `${bead.title} (blocked by ${openBlockers.join(", ")})` : bead.title,
    ]),
  ])

const treeLine = ({ state, bead }: GraphNode, isRepeat: boolean): string =>
  `${ICONS[state]} ${bead.id}: ${isRepeat ? "(see above)" : oneLine(bead.title)}`

/** Each bead under those that block it. What lies under a bead is drawn only once. */
export const asTree = (nodes: Nodes, line: typeof treeLine = treeLine): ReadonlyArray<string> => {
  const dependents = new Map(nodes.map(({ bead }) => [bead.id, new Array<GraphNode>()]))
  for (const node of nodes) for (const id of node.blockedBy) dependents.get(id)!.push(node)
  const lines: Array<string> = []
  const drawn = new Set<GraphNode>()
  const tops = nodes.filter(({ blockedBy }) => blockedBy.length === 0)
  const stack = tops.map((node) => ({ node, branch: "", indent: "" })).toReversed()
  for (let top = stack.pop(); top; top = stack.pop()) {
    const { node, branch, indent } = top
    lines.push(`${branch}${line(node, drawn.has(node))}`)
    if (drawn.has(node)) continue
    drawn.add(node)
    for (const [at, child] of dependents.get(node.bead.id)!.toReversed().entries()) {
      const deeper = `${indent}${at === 0 ? "    " : "│   "}`.slice(0, WIDEST_INDENT)
      stack.push({ node: child, branch: `${indent}${at === 0 ? "└── " : "├── "}`, indent: deeper })
    }
  }
  return lines
}

export const asMermaid = (
  nodes: Nodes,
  caption = ({ bead }: GraphNode): string => `${bead.id}: ${bead.title}`,
): ReadonlyArray<string> => {
  const names = new Map(nodes.map(({ bead }, at) => [bead.id, `n${at}`]))
  const label = (text: string): string => oneLine(text).replaceAll(/["#&<>`]/g, (mark) => `#${mark.charCodeAt(0)};`)
  return [
    "graph TD",
    ...nodes.map((node) => `  ${names.get(node.bead.id)}["${label(caption(node))}"]:::${node.state}`),
    ...nodes.flatMap(({ bead, blockedBy }) => blockedBy.map((id) => `  ${names.get(id)} --> ${names.get(bead.id)}`)),
    "  classDef closed fill:#b7e4c7,color:#000",
    "  classDef ready fill:#ffe08a,color:#000",
  ]
}

const asJson = ({ bead: { id, title, status, type }, parent, blockedBy, openBlockers, state }: GraphNode): object => ({
  id,
  title,
  status,
  type,
  parent_id: parent,
  blocked_by: blockedBy,
  open_blockers: openBlockers,
  ready: state === "ready",
})

export const graph: Command = command({
  summary: "Show how beads depend on one another",
  details: "A convoy stands for its members, and a workflow for its steps.",
  examples: ["gc graph mc-4k2xa --tree", "gc graph mc-4k2xa mc-9q1zz --mermaid"],
  args: { ids: argument.oneOrMore("id") },
  flags: {
    tree: flag.boolean("--tree", "Draw a tree"),
    mermaid: flag.boolean("--mermaid", "Write a Mermaid flowchart"),
    json: flag.json,
  },
  run: ({ ids, tree, mermaid, json }) =>
    Effect.gen(function* () {
      if ([tree, mermaid, json].filter(Boolean).length > 1) {
        return yield* new Refusal("invalid_argument", "choose one of --tree, --mermaid and --json")
      }
      const nodes = yield* reading(yield* currentWorkspace, graphOf(ids))
      if (json) return yield* printResult({ input: ids, nodes: nodes.map(asJson), summary: countsOf(nodes) })
      return yield* print(mermaid ? asMermaid(nodes) : [...(tree ? asTree : asTable)(nodes), ...footer(nodes)])
    }),
})
