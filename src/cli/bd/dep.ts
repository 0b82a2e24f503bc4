import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { detailedJson } from "../../city/beads/json.ts"
import { addDependency, removeDependency } from "../../engine/beads/dependencies.ts"
import { EdgeType } from "../../engine/edge.ts"
import { commit } from "../../engine/ledger.ts"
import { getBeads } from "../../engine/read/beads.ts"
import * as argument from "../frontend/argument.ts"
import { type Action, type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading, updating } from "../layers.ts"
import { print, printJson } from "../output.ts"
import { linkTable } from "./render.ts"

const ENDS = { from: argument.required("id"), to: argument.required("depends-on-id") }

const link = (from: string, to: string, type: string, json: boolean): Action =>
  Effect.gen(function* () {
    yield* updating(
      yield* currentWorkspace,
      commit((draft) => addDependency(draft, { from, to, type })),
    )
    yield* json
      ? printJson({ status: "added", issue_id: from, depends_on_id: to, type })
      : print(`✓ Added dependency: ${from} depends on ${to} (${type})`)
  })

const add = command({
  summary: "Make one bead depend on another",
  examples: ["gc bd dep add mc-4k2xa mc-9q1zz", "gc bd dep add mc-4k2xa mc-9q1zz --type related"],
  args: ENDS,
  flags: {
    type: flag.text("-t, --type TYPE", "Such as blocks (the default), parent-child or related"),
    json: flag.json,
  },
  run: ({ from, to, type, json }) => link(from, to, type ?? EdgeType.blocks, json),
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
      yield* json
        ? printJson({ status: "removed", issue_id: from, depends_on_id: to })
        : print(`✓ Removed dependency: ${from} no longer depends on ${to}`)
    }),
})

const list = command({
  summary: "List what a bead depends on, or what depends on it",
  examples: ["gc bd dep list mc-4k2xa --direction up --type tracks"],
  args: { id: argument.required("id") },
  flags: {
    direction: flag.choice("--direction WAY", "Its dependencies (the default) or its dependents", ["down", "up"]),
    type: flag.text("-t, --type TYPE", "Only this type of dependency"),
    json: flag.json,
  },
  run: ({ id, direction, type, json }) =>
    Effect.gen(function* () {
      const [bead] = yield* reading(yield* currentWorkspace, Effect.flatMap(getBeads([id]), detailedJson))
      const links = bead![direction === "up" ? "dependents" : "dependencies"].filter(
        (other) => !type || other.type === type,
      )
      yield* json ? printJson(links) : print(links.length > 0 ? linkTable(links) : "No dependencies found.")
    }),
})

export const dep: Command = command({
  summary: "Add, list and remove dependencies",
  examples: ["gc bd dep mc-9q1zz --blocks mc-4k2xa"],
  args: { blocker: argument.required("blocker-id") },
  flags: { blocks: flag.text("-b, --blocks ID", "The bead that must wait for it"), json: flag.json },
  subcommands: { add: async () => add, list: async () => list, remove: async () => remove },
  run: ({ blocker, blocks, json }) =>
    blocks === undefined
      ? Effect.fail(new Refusal("invalid_argument", `"${blocker}" is not add, list or remove, and --blocks is missing`))
      : link(blocks, blocker, EdgeType.blocks, json),
})
