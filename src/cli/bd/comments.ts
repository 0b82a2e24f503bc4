import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { commentJson } from "../../city/beads/json.ts"
import { update } from "../../city/beads/write.ts"
import { addComment } from "../../engine/beads/comments.ts"
import { commit } from "../../engine/ledger.ts"
import { getBeads } from "../../engine/read/beads.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command, type Values } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { readInput } from "../input.ts"
import { caller, currentWorkspace, reading, updating } from "../layers.ts"
import { print, printJson } from "../output.ts"
import { changed, confirm } from "./confirm.ts"
import { commentText } from "./render.ts"

const ARGS = { id: argument.required("id"), words: argument.zeroOrMore("text") }
const FLAGS = {
  file: flag.text("-f, --file FILE", "Read the text from FILE"),
  stdin: flag.boolean("--stdin", "Read the text from standard input"),
  json: flag.json,
}

const textOf = ({ words, file, stdin }: Values<typeof ARGS & typeof FLAGS>): ReturnType<typeof readInput> => {
  if ([words.length > 0, file !== undefined, stdin].filter(Boolean).length !== 1)
    return Effect.fail(
      new Refusal("invalid_argument", "give the text once: as an argument, with --file or with --stdin"),
    )
  return words.length > 0 ? Effect.succeed(words.join(" ")) : readInput(file ?? "-")
}

export const comment: Command = command({
  summary: "Comment on a bead",
  examples: ['gc bd comment mc-4k2xa "Seen again on main"'],
  args: ARGS,
  flags: FLAGS,
  run: (input) =>
    Effect.gen(function* () {
      const [{ id, json }, text] = [input, yield* textOf(input)]
      const added = yield* updating(
        yield* currentWorkspace,
        commit((draft) => addComment(draft, id, text)),
      )
      yield* confirm(json, commentJson(id, added), `✓ Comment added to ${id}`)
    }),
})

export const comments: Command = command({
  summary: "List a bead's comments",
  examples: ["gc bd comments mc-4k2xa"],
  args: { id: ARGS.id },
  flags: { json: flag.json },
  subcommands: { add: async () => comment },
  run: ({ id, json }) =>
    Effect.gen(function* () {
      const [bead] = yield* reading(yield* currentWorkspace, getBeads([id]))
      const all = (bead!.details.comments ?? []).map((one) => commentJson(id, one))
      yield* json ? printJson(all) : print(all.map(commentText).join("\n\n") || `No comments on ${id}.`)
    }),
})

export const note: Command = command({
  summary: "Add a line to a bead's notes",
  examples: ['gc bd note mc-4k2xa "Tried the obvious fix"'],
  args: ARGS,
  flags: FLAGS,
  run: (input) =>
    Effect.flatMap(textOf(input), (appendNotes) =>
      changed(update(caller, [input.id], { appendNotes }, false), input.json, "Note added to"),
    ),
})
