import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { beadsJson } from "../../city/beads/json.ts"
import * as write from "../../city/beads/write.ts"
import { STATUSES } from "../../engine/bead.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller, currentWorkspace, updating } from "../layers.ts"
import { print, printJson } from "../output.ts"
import { priority } from "./flags.ts"
import { headline } from "./render.ts"

const isGiven = (value: unknown): boolean =>
  typeof value === "object" && value !== null ? Object.keys(value).length > 0 : value !== undefined && value !== false

export const update: Command = command({
  summary: "Change beads",
  examples: ["gc bd update mc-4k2xa --claim", "gc bd update mc-4k2xa --set-metadata gc.outcome=pass --status closed"],
  args: { ids: argument.oneOrMore("id") },
  flags: {
    status: flag.choice("-s, --status STATUS", "The status", STATUSES),
    claim: flag.boolean("--claim", "Take it and mark it in progress, unless somebody else has"),
    assignee: flag.text("-a, --assignee NAME", "Who is to do it; empty for nobody"),
    setMetadata: flag.pairs("--set-metadata KEY=VALUE", "Set a metadata key"),
    unsetMetadata: flag.list("--unset-metadata KEY", "Remove a metadata key"),
    title: flag.text("--title TEXT", "Replace the title"),
    description: flag.text("-d, --description TEXT", "Replace the description"),
    design: flag.text("--design TEXT", "Replace the design notes"),
    notes: flag.text("--notes TEXT", "Replace the notes"),
    appendNotes: flag.text("--append-notes TEXT", "Add a line to the notes"),
    priority,
    addLabels: flag.commaList("--add-label LABELS", "Add labels"),
    removeLabels: flag.commaList("--remove-label LABELS", "Remove labels"),
    labels: flag.optionalCommaList("--set-labels LABELS", "Replace the labels"),
    persistent: flag.boolean("--persistent", "Make an ephemeral bead an ordinary one"),
    json: flag.json,
  },
  run: ({ ids, json, ...changes }) =>
    Effect.gen(function* () {
      const { claim, design, persistent, ...patch } = changes
      if (patch.labels === undefined && !Object.values(changes).some(isGiven)) {
        return yield* new Refusal("invalid_argument", 'nothing to change. Run "gc bd update --help" for the flags.')
      }
      const details = { ...(design !== undefined && { design }), ...(persistent && { ephemeral: undefined }) }
      const change = write.update(caller, ids, { ...patch, details }, claim)
      const beads = yield* updating(yield* currentWorkspace, Effect.flatMap(change, beadsJson))
      return yield* json ? printJson(beads) : print(beads.map((bead) => `✓ Updated issue: ${headline(bead)}`))
    }),
})
