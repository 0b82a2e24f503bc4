import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import * as write from "../../city/beads/write.ts"
import { STATUSES } from "../../engine/bead.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller } from "../layers.ts"
import { changed } from "./confirm.ts"
import { fieldsOf } from "./fields.ts"
import { FIELDS, typeNamed } from "./flags.ts"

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
    type: flag.text("-t, --type TYPE", "Change the type"),
    ...FIELDS,
    appendNotes: flag.text("--append-notes TEXT", "Add a line to the notes"),
    parent: flag.text("--parent ID", "Move it under this bead; empty for none"),
    addLabels: flag.commaList("--add-label, --label, --labels LABELS", "Add labels"),
    removeLabels: flag.commaList("--remove-label LABELS", "Remove labels"),
    labels: flag.optionalCommaList("--set-labels LABELS", "Replace the labels"),
    persistent: flag.boolean("--persistent", "Make an ephemeral bead an ordinary one"),
    json: flag.json,
  },
  run: ({ ids, json, ...changes }) =>
    Effect.gen(function* () {
      if (changes.labels === undefined && !Object.values(changes).some(isGiven)) {
        return yield* new Refusal("invalid_argument", 'nothing to change. Run "gc bd update --help" for the flags.')
      }
      const { status, assignee, unsetMetadata, title, type, appendNotes, parent, addLabels, removeLabels, labels } =
        changes
      const { details, ...fields } = yield* fieldsOf(changes)
      const patch = {
        ...fields,
        status,
        assignee,
        unsetMetadata,
        title,
        appendNotes,
        parent,
        addLabels,
        removeLabels,
        labels,
        type: type ? typeNamed(type) : undefined,
        setMetadata: { ...changes.metadata, ...changes.setMetadata },
        details: { ...details, ...(changes.persistent && { ephemeral: undefined }) },
      }
      return yield* changed(write.update(caller, ids, patch, changes.claim), json, "Updated issue:")
    }),
})
