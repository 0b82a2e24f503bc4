import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { type BeadJson, beadsJson } from "../../city/beads/json.ts"
import * as write from "../../city/beads/write.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command, type Globals } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller, creating, currentWorkspace } from "../layers.ts"
import { print } from "../output.ts"
import { confirm } from "./confirm.ts"
import { fieldsOf } from "./fields.ts"
import { FIELDS, priority, typeNamed } from "./flags.ts"
import { headline } from "./render.ts"

const TYPE = flag.text("-t, --type TYPE", "Such as task (the default), bug, feature or epic")
const LABELS = flag.commaList("-l, --labels, --label LABELS", "Labels")

const WISP_TYPES = ["heartbeat", "ping", "patrol", "gc_report", "recovery", "error", "escalation"]

const add = (fields: write.Creation): Effect.Effect<BeadJson, GcError, Globals> =>
  Effect.gen(function* () {
    const workspace = yield* currentWorkspace
    const creation = write.create(workspace.place, {
      ...fields,
      details: { ...fields.details, createdBy: caller.actor },
    })
    const [bead] = yield* creating(
      workspace,
      Effect.flatMap(creation, (created) => beadsJson([created])),
    )
    return bead!
  })

export const create: Command = command({
  summary: "Create a bead",
  examples: ['gc bd create "Fix the login page" -t bug -p 1 -l web,auth', "gc bd create Design --body-file notes.md"],
  args: { word: argument.optional("title") },
  flags: {
    title: flag.text("--title TEXT", "The title, in place of the argument"),
    type: TYPE,
    ...FIELDS,
    labels: LABELS,
    assignee: flag.text("-a, --assignee NAME", "Who is to do it"),
    parent: flag.text("--parent ID", "The bead that this is part of"),
    noInherit: flag.boolean("--no-inherit-labels", "Do not give it its parent's labels"),
    links: flag.commaList("--deps [TYPE:]IDS", "What it depends on; blocks:ID is a bead that must wait for it"),
    id: flag.text("--id ID", "Use this id"),
    prefix: flag.text("--prefix PREFIX", "Put it in the rig with this prefix"),
    ephemeral: flag.boolean("--ephemeral", "Mark it as short-lived, which hides it from lists"),
    wispType: flag.choice("--wisp-type TYPE", "What kind of wisp it is, as wisp_type in its JSON", WISP_TYPES),
    format: flag.choice("--format FORMAT", "Another spelling of --json or --silent", ["json", "id"]),
    silent: flag.boolean("--silent", "Print only the id"),
    json: flag.json,
  },
  run: (input) =>
    Effect.gen(function* () {
      const { word, title, type, labels, assignee, metadata, parent, links, id, prefix, wispType, format } = input
      if (word !== undefined && title !== undefined && word !== title) {
        return yield* new Refusal("invalid_argument", "give the title once, as the argument or with --title")
      }
      const { details, ...fields } = yield* fieldsOf(input)
      const bead = yield* add({
        ...fields,
        title: title ?? word ?? "",
        type: type ? typeNamed(type) : undefined,
        labels,
        assignee,
        metadata,
        parent,
        links,
        id,
        prefix,
        inherit: !input.noInherit,
        details: {
          ...details,
          ephemeral: input.ephemeral || undefined,
          ...(wispType && { extra: { wisp_type: wispType } }),
        },
      })
      const json = input.json || format === "json"
      return yield* (input.silent || format === "id") && !json
        ? print(bead.id)
        : confirm(json, bead, `✓ Created issue: ${headline(bead)}`)
    }),
})

export const quick: Command = command({
  summary: "Create a bead, and print only its id",
  examples: ['id=$(gc bd q "Fix the login page" -p 1)'],
  args: { words: argument.oneOrMore("title") },
  flags: { type: TYPE, priority, labels: LABELS },
  run: ({ words, type, ...fields }) =>
    Effect.flatMap(add({ ...fields, title: words.join(" "), type: type ? typeNamed(type) : undefined }), ({ id }) =>
      print(id),
    ),
})
