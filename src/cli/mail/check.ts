import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { countMail, listMail, openMailbox } from "../../city/mail/inbox.ts"
import { reminderOf } from "../../city/mail/reminder.ts"
import { hookOutput } from "../../city/prompts/hook-output.ts"
import * as argument from "../frontend/argument.ts"
import { type Action, type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { reading, updating } from "../layers.ts"
import { oneLine, print, printError, printRaw } from "../output.ts"
import { withMail } from "./scope.ts"

const tell = (name: string | undefined): Action =>
  withMail(reading, (book) =>
    Effect.gen(function* () {
      if (book.place.city.suspended) return yield* new Refusal("conflict", "the city is suspended")
      const mailbox = yield* openMailbox(book, name)
      const unread = yield* countMail(mailbox, "unread")
      if (unread > 0) yield* print(oneLine(`${unread} unread message(s) for ${mailbox.address}`))
      return unread > 0 ? 0 : 1
    }),
  )

/** A hook that fails can stop the agent's turn, so trouble is only reported. */
const remind = (name: string | undefined, format: string | undefined): Action =>
  Effect.gen(function* () {
    const unread = yield* withMail(reading, (book) =>
      book.place.city.suspended
        ? Effect.succeed([])
        : Effect.flatMap(openMailbox(book, name), (mailbox) => listMail(mailbox, "unread")),
    )
    const { text, spent } = reminderOf(unread)
    yield* printRaw(hookOutput(format, "UserPromptSubmit", text))
    if (spent.length === 0) return
    const { retireMessages } = yield* Effect.promise(() => import("../../city/mail/change.ts"))
    yield* withMail(updating, () => retireMessages(spent))
  }).pipe(Effect.catchAll(({ message }) => printError(`gc mail check: ${message}`)))

export const check: Command = command({
  summary: "Say whether there is unread mail",
  details: "It exits with 1 if there is none. With --inject it always exits with 0.",
  examples: ["gc mail check mayor", "gc mail check --inject --hook-format codex"],
  args: { name: argument.optional("address") },
  flags: {
    inject: flag.boolean("--inject", "For a provider's hook: print a reminder that previews the mail"),
    format: flag.text("--hook-format PROVIDER", "With --inject, wrap it as codex, gemini or antigravity expects"),
  },
  run: ({ name, inject, format }) => (inject ? remind(name, format) : tell(name)),
})
