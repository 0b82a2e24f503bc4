import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { parseJson } from "../../base/json.ts"
import type { Metadata } from "../../base/keys.ts"
import { beadsJson } from "../../city/beads/json.ts"
import * as write from "../../city/beads/write.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { readInput } from "../input.ts"
import { caller, creating, currentWorkspace } from "../layers.ts"
import { print, printJson } from "../output.ts"
import { priority } from "./flags.ts"
import { headline } from "./render.ts"

/** Metadata holds only text, so any other value is kept as its JSON. */
const parseMetadata = (text: string): Metadata | undefined => {
  const object = parseJson(text)
  if (typeof object !== "object" || object === null || Array.isArray(object)) return undefined
  return Object.fromEntries(
    Object.entries(object).map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]),
  )
}

export const create: Command = command({
  summary: "Create a bead",
  examples: ['gc bd create "Fix the login page" -t bug -p 1 -l web,auth', "gc bd create Design --body-file notes.md"],
  args: { word: argument.optional("title") },
  flags: {
    title: flag.text("--title TEXT", "The title, in place of the argument"),
    type: flag.text("-t, --type TYPE", "Such as task (the default), bug, feature or epic"),
    description: flag.text("-d, --description TEXT", "The description"),
    bodyFile: flag.text("--body-file FILE", "Read the description from FILE, or from standard input for -"),
    design: flag.text("--design TEXT", "Design notes"),
    notes: flag.text("--notes TEXT", "Notes"),
    priority,
    labels: flag.commaList("-l, --labels, --label LABELS", "Labels"),
    assignee: flag.text("-a, --assignee NAME", "Who is to do it"),
    metadata: flag.decoded("--metadata JSON", "Metadata, as a JSON object", "a JSON object", parseMetadata),
    parent: flag.text("--parent ID", "The bead that this is part of"),
    id: flag.text("--id ID", "Use this id"),
    ephemeral: flag.boolean("--ephemeral", "Mark it as short-lived, which hides it from lists"),
    silent: flag.boolean("--silent", "Print only the id"),
    json: flag.json,
  },
  run: ({ word, title, type, description, bodyFile, design, labels, ephemeral, silent, json, ...fields }) =>
    Effect.gen(function* () {
      if (word !== undefined && title !== undefined && word !== title) {
        return yield* new Refusal("invalid_argument", "give the title once, as the argument or with --title")
      }
      if (description !== undefined && bodyFile !== undefined) {
        return yield* new Refusal("invalid_argument", "give either --description or --body-file")
      }
      const workspace = yield* currentWorkspace
      const creation = write.create(workspace.place, {
        ...fields,
        title: title ?? word ?? "",
        type: type || undefined,
        description: bodyFile === undefined ? description : yield* readInput(bodyFile),
        labels: [...new Set(labels)],
        details: { design, createdBy: caller.actor, ephemeral: ephemeral || undefined },
      })
      const [bead] = yield* creating(
        workspace,
        Effect.flatMap(creation, (created) => beadsJson([created])),
      )
      return yield* json ? printJson(bead) : print(silent ? bead!.id : `✓ Created issue: ${headline(bead!)}`)
    }),
})
