import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { detailedJson } from "../../city/beads/json.ts"
import { dependencyTree } from "../../city/beads/tree.ts"
import { addDependency, removeDependency } from "../../engine/beads/dependencies.ts"
import { EdgeType } from "../../engine/edge.ts"
import { commit } from "../../engine/ledger.ts"
import { getBeads } from "../../engine/read/beads.ts"
import * as argument from "../frontend/argument.ts"
import { type Action, type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading, updating } from "../layers.ts"
import { print, printJson } from "../output.ts"
import { confirm } from "./confirm.ts"
import { headline, ICONS, linkTable } from "./render.ts"

const ENDS = { from: argument.required("id"), to: argument.required("depends-on-id") }

const link = (from: string, to: string, type: string, json: boolean): Action =>
  Effect.gen(function* () {
    yield* updating(
      yield* currentWorkspace,
      commit((draft) => addDependency(draft, { from, to, type })),
    )
    yield* confirm(
      json,
      { status: "added", issue_id: from, depends_on_id: to, type },
      `✓ Added dependency: ${from} depends on ${to} (${type})`,
    )
  })

const add = command({
  summary: "Make one bead depend on another",
  examples: ["gc bd dep add mc-4k2xa mc-9q1zz", "gc bd dep add mc-4k2xa mc-9q1zz --type related"],
  args: { from: ENDS.from, word: argument.optional("depends-on-id") },
  flags: {
    named: flag.text("--blocked-by, --depends-on ID", "What it depends on, in place of the argument"),
    blocks: flag.text("--blocks ID", "The other way round: the bead that depends on it"),
    type: flag.text("-t, --type TYPE", "Such as blocks (the default), parent-child or related"),
    json: flag.json,
  },
  run: ({ from, word, named, blocks, type = EdgeType.blocks, json }) => {
    const others = [word, named, blocks].filter((id) => id !== undefined)
    if (others.length !== 1)
      return Effect.fail(new Refusal("invalid_argument", "name one other bead: gc bd dep add ID DEPENDS-ON-ID"))
    return blocks === undefined ? link(from, others[0]!, type, json) : link(blocks, from, type, json)
  },
})

const remove = command({
  summary: "Remove a dependency",
  examples: ["gc bd dep remove mc-4k2xa mc-9q1zz"],
  args: ENDS,
  flags: { json: flag.json },
  run: ({ from, to, json }) =>
    Effect.gen(function* () {
      yield* updating(
        yield* currentWorkspace,
        commit((draft) => removeDependency(draft, from, to)),
      )
      yield* confirm(
        json,
        { status: "removed", issue_id: from, depends_on_id: to },
        `✓ Removed dependency: ${from} no longer depends on ${to}`,
      )
    }),
})

const list = command({
  summary: "List what a bead depends on, or what depends on it",
  examples: ["gc bd dep list mc-4k2xa --direction up --type tracks"],
  args: { ids: argument.oneOrMore("id") },
  flags: {
    direction: flag.choice("--direction WAY", "Its dependencies (the default) or its dependents", ["down", "up"]),
    type: flag.text("-t, --type TYPE", "Only this type of dependency"),
    json: flag.json,
  },
  run: ({ ids, direction, type, json }) =>
    Effect.gen(function* () {
      const beads = yield* reading(yield* currentWorkspace, Effect.flatMap(getBeads(ids), detailedJson))
      const links = beads
        .flatMap((bead) => bead[direction === "up" ? "dependents" : "dependencies"])
        .filter((other) => !type || other.type === type)
      yield* json ? printJson(links) : print(links.length > 0 ? linkTable(links) : "No dependencies found.")
    }),
})

const DEFAULT_DEPTH = 50

const tree = command({
  summary: "Show all that a bead depends on, or that depends on it, as a tree",
  details: "A bead that can be reached in several ways is shown once.",
  examples: ["gc bd dep tree mc-4k2xa --direction up"],
  args: { id: argument.required("id") },
  flags: {
    direction: flag.choice("--direction WAY", "Its dependencies (the default) or its dependents", ["down", "up"]),
    depth: flag.count("-d, --max-depth N", `Go no deeper than this (default: ${DEFAULT_DEPTH})`),
    json: flag.json,
  },
  run: ({ id, direction = "down", depth = DEFAULT_DEPTH, json }) =>
    Effect.gen(function* () {
      const nodes = yield* reading(yield* currentWorkspace, dependencyTree(id, direction, depth))
      const lines = nodes.map((node) => {
        const edge = node.edge_from_parent ? ` (${node.edge_from_parent})` : ""
        return `${"  ".repeat(node.depth)}${ICONS[node.status]} ${headline(node)}${edge}${node.truncated ? " …" : ""}`
      })
      yield* json ? printJson(nodes) : print(lines)
    }),
})

export const dep: Command = command({
  summary: "Add, list and remove dependencies",
  examples: ["gc bd dep mc-9q1zz --blocks mc-4k2xa"],
  args: { blocker: argument.required("blocker-id") },
  flags: { blocks: flag.text("-b, --blocks ID", "The bead that must wait for it"), json: flag.json },
  subcommands: {
    add: async () => add,
    list: async () => list,
    remove: async () => remove,
    rm: async () => remove,
    tree: async () => tree,
  },
  run: ({ blocker, blocks, json }) =>
    blocks === undefined
      ? Effect.fail(
          new Refusal("invalid_argument", `"${blocker}" is not add, list, remove or tree, and --blocks is missing`),
        )
      : link(blocks, blocker, EdgeType.blocks, json),
})
