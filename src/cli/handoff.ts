import * as Effect from "effect/Effect"
import { Refusal } from "../base/errors.ts"
import { AddressBook } from "../city/mail/address.ts"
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
    auto: flag.boolean("--auto", "For a hook before compaction: only mail the note"),
    format: flag.text(
      "--hook-format PROVIDER",
      "With --auto, print nothing that this provider would read as an answer",
    ),
    force: flag.boolean("--force", "Restart an on-demand session too"),
    key: KEY,
    json: flag.json,
  },
  run: ({ subject = "", body = "", name, auto, format, force, key, json }) =>
    Effect.gen(function* () {
      if (auto && name !== undefined)
        return yield* new Refusal("invalid_argument", "--auto is only for the caller's own session.")
      const { to, mail, restarts, replayed } = yield* withSession(updating, { name, key }, (target) =>
        handOff(new AddressBook(target.place, process.env), target, { subject, body, auto, force }),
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
      return yield* print(auto && format ? [] : `Sent ${mail} to ${to}${restarts ? ", which will restart" : ""}.`)
    }),
})
