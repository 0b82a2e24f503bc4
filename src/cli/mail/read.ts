import * as Effect from "effect/Effect"
import type { Mailbox } from "../../city/mail/address.ts"
import { readMessage } from "../../city/mail/change.ts"
import { countMail, listMail, openMailbox, peekMessage, readThread } from "../../city/mail/inbox.ts"
import { type Message, toMessage } from "../../city/mail/message.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { reading, updating } from "../layers.ts"
import { oneLine, print, printResult } from "../output.ts"
import { messageLines, table } from "./render.ts"
import { withMail } from "./scope.ts"

const OF_MAILBOX = { args: { name: argument.optional("address") }, flags: { json: flag.json } }
const OF_MESSAGE = { args: { id: argument.required("id") }, flags: { json: flag.json } }

const whose = ({ address, names }: Mailbox): object => ({ recipient: address, recipients: names })

const show = (message: Message, json: boolean): Effect.Effect<void> =>
  json ? printResult({ message }) : print(messageLines(message))

export const inbox: Command = command({
  summary: "List unread mail, oldest first",
  examples: ["gc mail inbox", "gc mail inbox mayor --json"],
  ...OF_MAILBOX,
  run: ({ name, json }) =>
    withMail(reading, (book) =>
      Effect.gen(function* () {
        const mailbox = yield* openMailbox(book, name)
        const messages = (yield* listMail(mailbox, "unread")).map(toMessage)
        if (json) return yield* printResult({ ...whose(mailbox), messages })
        if (messages.length === 0) return yield* print(oneLine(`No unread messages for ${mailbox.address}`))
        const rows = messages.map(({ id, from, subject, body }) => [id, from, subject, body])
        yield* print(table(["ID", "FROM", "SUBJECT", "BODY"], rows))
      }),
    ),
})

export const count: Command = command({
  summary: "Count the mail in an inbox",
  examples: ["gc mail count mayor"],
  ...OF_MAILBOX,
  run: ({ name, json }) =>
    withMail(reading, (book) =>
      Effect.gen(function* () {
        const mailbox = yield* openMailbox(book, name)
        const [unread, total] = [yield* countMail(mailbox, "unread"), yield* countMail(mailbox, "all")]
        yield* json
          ? printResult({ ...whose(mailbox), total, unread })
          : print(oneLine(`${total} total, ${unread} unread for ${mailbox.address}`))
      }),
    ),
})

export const read: Command = command({
  summary: "Show a message, and mark it as read",
  examples: ["gc mail read mc-4k2xa"],
  ...OF_MESSAGE,
  run: ({ id, json }) => withMail(updating, () => Effect.flatMap(readMessage(id), (message) => show(message, json))),
})

export const peek: Command = command({
  summary: "Show a message, and leave it unread",
  examples: ["gc mail peek mc-4k2xa"],
  ...OF_MESSAGE,
  run: ({ id, json }) => withMail(reading, () => Effect.flatMap(peekMessage(id), (message) => show(message, json))),
})

export const thread: Command = command({
  summary: "List a thread, by its id or that of a message in it",
  examples: ["gc mail thread mc-4k2xa"],
  ...OF_MESSAGE,
  run: ({ id: given, json }) =>
    Effect.gen(function* () {
      const { id, messages } = yield* withMail(reading, () => readThread(given))
      if (json) return yield* printResult({ thread_id: id, messages })
      if (messages.length === 0) return yield* print(oneLine(`No messages in thread ${given}`))
      const rows = messages.map((one) => [one.id, one.from, one.to, one.subject, one.created_at, one.body])
      yield* print(table(["ID", "FROM", "TO", "SUBJECT", "SENT", "BODY"], rows))
    }),
})
