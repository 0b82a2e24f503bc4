import * as Effect from "effect/Effect"
import { Refusal } from "../base/errors.ts"
import { AddressBook } from "../city/mail/address.ts"
import { checkpointLines } from "../city/prompts/checkpoint.ts"
import { handOff } from "../city/sessions/handoff.ts"
import * as argument from "./frontend/argument.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { updating } from "./layers.ts"
import { print, printResult } from "./output.ts"
import { KEY, withSession } from "./session/scope.ts"

export const handoff: Command = command({
  summary: "Mail a session a note, and restart it with a new conversation",
  details:
    "It keeps its work. A named session that runs on demand is only mailed, since a person may be talking to it.",
  examples: [
    'gc handoff "Halfway through the parser" "The tests for lists still fail"',
    'gc handoff --target mayor "Start again"',
  ],
  args: { subject: argument.optional("subject"), body: argument.optional("message") },
  flags: {
    name: flag.text("--target SESSION", "Another session than the caller's"),
    message: flag.text("-m, --message TEXT", "The note, which then needs no subject"),
    checkpoint: flag.boolean("--checkpoint", "Save a checkpoint first, which the successor's prompt includes"),
    heir: flag.text("--to AGENT", "Give the note, and the session's work, to this agent"),
    auto: flag.boolean("--auto", "For a hook before compaction: only mail the note"),
    format: flag.text(
      "--hook-format PROVIDER",
      "With --auto, print nothing that this provider would read as an answer",
    ),
    force: flag.boolean("--force", "Restart an on-demand session too"),
    key: KEY,
    json: flag.json,
  },
  run: ({
    message,
    checkpoint,
    heir,
    subject = message || checkpoint || heir ? "Handoff" : "",
    body = "",
    name,
    auto,
    format,
    force,
    key,
    json,
  }) =>
    Effect.gen(function* () {
      if (auto && name !== undefined)
        return yield* new Refusal("invalid_argument", "--auto is only for the caller's own session.")
      if (checkpoint && name !== undefined)
        return yield* new Refusal("invalid_argument", "--checkpoint is only for the caller's own session.")
      if (auto && heir !== undefined) return yield* new Refusal("invalid_argument", "choose one of --auto and --to")
      const note = [body, message].filter(Boolean).join("\n\n")
      const { to, mail, restarts, replayed } = yield* withSession(updating, { name, key }, (target) =>
        Effect.gen(function* () {
          const lines = note ? [note] : []
          if (checkpoint) {
            const checkpoints = yield* Effect.promise(() => import("../city/sessions/checkpoint.ts"))
            const desk = checkpoints.deskOf(process.env, process.cwd())
            const taken = yield* checkpoints.takeCheckpoint(target.place.city, desk, heir ? undefined : note)
            // Another agent starts in another directory, so it is sent its copy.
            if (heir) lines.push(checkpointLines(taken).join("\n"))
            else yield* checkpoints.saveCheckpoint(desk, taken)
          }
          const book = new AddressBook(target.place, process.env)
          return yield* handOff(book, target, { subject, body: lines.join("\n\n"), auto, force, heir })
        }),
      )
      const mode = auto ? "auto" : name === undefined ? "self" : "remote"
      if (json)
        return yield* printResult({
          mode,
          target: name,
          auto,
          subject: replayed ? undefined : subject,
          mail_id: mail,
          restart: restarts,
          replayed,
        })
      return yield* print(
        auto && format
          ? []
          : `Sent ${mail} to ${to}${!restarts ? "" : heir ? ", with the work. This session will restart" : ", which will restart"}.`,
      )
    }),
})
