import { type Message, shorten } from "../../city/mail/message.ts"
import { columns, oneLine } from "../output.ts"

const WIDEST_CELL = 80

/** What the result of a command that writes says of a message. */
export const summaryOf = ({ id, from, to, subject, thread_id, reply_to }: Message): object => ({
  id,
  from,
  to,
  subject,
  thread_id,
  reply_to,
})

export const table = (head: ReadonlyArray<string>, rows: ReadonlyArray<ReadonlyArray<string>>): Array<string> =>
  columns([head, ...rows.map(([id, ...cells]) => [id!, ...cells.map((cell) => shorten(cell, WIDEST_CELL))])])

/** Only the body, which comes last, may take several lines. */
export const messageLines = ({ id, from, to, subject, created_at, body }: Message): Array<string> => [
  ...Object.entries({ ID: id, From: from, To: to, Subject: subject, Sent: created_at }).map(
    ([name, value]) => `${name}:`.padEnd(10) + oneLine(value),
  ),
  ...(body === "" ? [] : ["Body:".padEnd(10) + body]),
]
