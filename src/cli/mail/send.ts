import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { type AddressBook, HUMAN } from "../../city/mail/address.ts"
import type { Message } from "../../city/mail/message.ts"
import { type Content, type Delivery, replyTo, sendMail } from "../../city/mail/send.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command, type Values } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { readInput } from "../input.ts"
import { caller, creating, updating } from "../layers.ts"
import { oneLine, print, printError, printResult } from "../output.ts"
import { summaryOf } from "./render.ts"
import { withMail } from "./scope.ts"

const FLAGS = {
  subject: flag.text("-s, --subject TEXT", "The subject"),
  message: flag.text("-m, --message TEXT", "The body"),
  stdin: flag.boolean("--stdin", "Read the body from standard input"),
  notify: flag.boolean("--notify, --nudge", "Also tell the recipient's session, and wake it"),
  json: flag.json,
}

type Given = Values<typeof FLAGS>

/** A body that is given in several ways is all of them, so that no text is lost. */
const contentOf = (
  words: ReadonlyArray<string>,
  { subject = "", message, stdin }: Given,
): Effect.Effect<Content, GcError> =>
  Effect.map(stdin ? readInput("-") : Effect.succeed(""), (piped) => ({
    subject,
    body: [words.join(" "), message, piped].filter(Boolean).join("\n"),
  }))

/** The mail is sent whatever becomes of this, so a failure is only a warning. */
const notifying =
  (book: AddressBook, { notify }: Given) =>
  ({ sent }: Delivery) =>
    Effect.forEach(notify ? sent.filter(({ to }) => to !== HUMAN) : [], ({ to, id }) =>
      Effect.promise(() => import("../../city/sessions/talk.ts")).pipe(
        Effect.flatMap(({ say }) =>
          say(
            "notify",
            { place: book.place, caller, name: to },
            { text: `You have mail. Read it with: gc mail read ${id}`, mode: "wait-idle" },
          ),
        ),
        Effect.catchAll(({ message }) => printError(oneLine(`warning: ${to} was not told of the mail: ${message}`))),
      ),
    )

const report = (
  action: "send" | "reply",
  { sent, standing }: Delivery,
  { json }: Given,
  describe: (message: Message) => string,
): Effect.Effect<void> =>
  Effect.gen(function* () {
    const kept = standing.map(({ id, to }) => `Not sent: ${to} still has ${id} with the same key`)
    if (!json) return yield* print([...sent.map(describe), ...kept].map(oneLine))
    const [only] = sent.length + standing.length === 1 ? [...sent, ...standing] : []
    yield* printResult({
      command: `mail.${action}`,
      action,
      id: only?.id,
      message: only && summaryOf(only),
      messages: sent.map(summaryOf),
      count: sent.length,
      already_done: sent.length === 0 || undefined,
    })
  })

export const send: Command = command({
  summary: "Send a message",
  details: "The first argument is the recipient, unless --to or --all is given. The rest are the body.",
  examples: ['gc mail send mayor "The build is fixed"', 'gc mail send human -s "Test log" --stdin'],
  args: { words: argument.zeroOrMore("word") },
  flags: {
    to: flag.text("--to ADDRESS", "The recipient"),
    all: flag.boolean("--all", "Send to every other agent that is not suspended"),
    from: flag.text("--from ADDRESS", "The sender (default: $GC_ALIAS, $GC_AGENT or human)"),
    dedup: flag.text("--dedup KEY", "Send nothing while a message with this key is in the inbox"),
    ...FLAGS,
  },
  run: ({ words, to: named, all, from, dedup, ...given }) =>
    Effect.gen(function* () {
      if (all && named !== undefined) return yield* new Refusal("invalid_argument", "give --to or --all, not both.")
      const [to, rest] = all || named !== undefined ? [named, words] : [words[0], words.slice(1)]
      if (!all && to === undefined)
        return yield* new Refusal("invalid_argument", "name a recipient, such as human, or pass --all.")
      const content = yield* contentOf(rest, given)
      const delivery = yield* withMail(creating, (book) =>
        Effect.tap(sendMail(book, { ...content, from, to, dedup }), notifying(book, given)),
      )
      return yield* report("send", delivery, given, (message) => `Sent message ${message.id} to ${message.to}`)
    }),
})

export const reply: Command = command({
  summary: "Answer the sender of a message, in the same thread",
  examples: ['gc mail reply mc-4k2xa -m "Merged"'],
  args: { id: argument.required("id"), words: argument.zeroOrMore("body") },
  flags: FLAGS,
  run: ({ id, words, ...given }) =>
    Effect.gen(function* () {
      const content = yield* contentOf(words, given)
      const delivery = yield* withMail(updating, (book) =>
        Effect.tap(replyTo(book, id, content), notifying(book, given)),
      )
      yield* report("reply", delivery, given, (sent) => `Replied to ${id} — sent message ${sent.id} to ${sent.to}`)
    }),
})
