import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import * as states from "../../city/beads/state.ts"
import { update } from "../../city/beads/write.ts"
import { getBeads } from "../../engine/read/beads.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller, currentWorkspace, reading, updating } from "../layers.ts"
import { print, printJson } from "../output.ts"
import { confirm } from "./confirm.ts"
import { reason } from "./flags.ts"

const labelling = (name: string, summary: string, status: "added" | "removed"): Command =>
  command({
    summary,
    details: "The last word is the label, and all before it are ids.",
    examples: [`gc bd label ${name} mc-4k2xa needs-review`],
    args: { first: argument.required("id"), rest: argument.oneOrMore("label") },
    flags: { json: flag.json },
    run: ({ first, rest, json }) =>
      Effect.gen(function* () {
        const [ids, label] = [[first, ...rest.slice(0, -1)], rest.at(-1)!.trim()]
        if (label === "") return yield* new Refusal("invalid_argument", "the label is empty")
        const patch = status === "added" ? { addLabels: [label] } : { removeLabels: [label] }
        yield* updating(yield* currentWorkspace, update(caller, ids, patch, false))
        const results = ids.map((id) => ({ status, issue_id: id, label }))
        return yield* confirm(
          json,
          results,
          ids.map((id) => `✓ Label "${label}" ${status}: ${id}`),
        )
      }),
  })

const labelsOf = (id: string) =>
  Effect.flatMap(currentWorkspace, (workspace) =>
    Effect.map(reading(workspace, getBeads([id])), ([bead]) => bead!.labels),
  )

const list = command({
  summary: "List a bead's labels",
  examples: ["gc bd label list mc-4k2xa"],
  args: { id: argument.required("id") },
  flags: { json: flag.json },
  run: ({ id, json }) => Effect.flatMap(labelsOf(id), json ? printJson : print),
})

export const label: Command = command({
  summary: "Add, list and remove labels",
  subcommands: {
    add: async () => labelling("add", "Add a label to beads", "added"),
    list: async () => list,
    remove: async () => labelling("remove", "Remove a label from beads", "removed"),
  },
})

export const setState: Command = command({
  summary: "Set a bead's one label of the form dimension:value",
  details: "The change is recorded, with its reason, in a closed child of the type event.",
  examples: ['gc bd set-state mc-4k2xa hold=mayor --reason "Needs a decision"'],
  args: { id: argument.required("id"), pair: argument.required("dimension=value") },
  flags: { why: reason, json: flag.json },
  run: ({ id, pair, why, json }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const change = yield* updating(workspace, states.setState(workspace.place, id, pair, why))
      yield* confirm(json, change, `✓ ${id} ${change.changed ? "now" : "already"} has ${pair}`)
    }),
})

export const state: Command = command({
  summary: "Print the value that set-state gave",
  examples: ["gc bd state mc-4k2xa hold"],
  args: { id: argument.required("id"), dimension: argument.required("dimension") },
  flags: { json: flag.json },
  run: ({ id, dimension, json }) =>
    Effect.flatMap(labelsOf(id), (labels) => {
      const value = states.stateOf(labels, dimension) ?? null
      return json ? printJson({ issue_id: id, dimension, value }) : print(value ?? `(no ${dimension} state set)`)
    }),
})
