// What a hook tells an agent about its unread mail.
import type { Bead } from "../../engine/bead.ts"
import { type Message, shorten, toMessage } from "./message.ts"

const MOST_SHOWN = 3
const LONGEST_PREVIEW = 240
/** A handoff's note to its successor has both, and is shown only once. */
export const SHOWN_ONCE: ReadonlyArray<string> = ["gc:auto-handoff", "gc:archive-after-inject"]

/** One line with nothing invisible and no angle bracket, so that it can neither make a tag nor start an entry. */
const inert = (text: string): string =>
  shorten(
    text
      .trimStart()
      .slice(0, 32 * LONGEST_PREVIEW)
      .replaceAll(/[\p{C}\p{Z}]+/gu, " ")
      .trim(),
    LONGEST_PREVIEW,
  )
    .replaceAll(/[<\uFE64\uFF1C]/g, "&lt;")
    .replaceAll(/[>\uFE65\uFF1E]/g, "&gt;")

const entry = ({ id, from, subject, body }: Message): string => {
  const [title, text] = [inert(subject), inert(body)]
  const said = text === "" || text === title ? `: ${title}` : ` [${title}]: ${text}`
  return `- ${id} from ${inert(from) || "an unknown sender"}${said}`
}

export interface Reminder {
  /** Empty if there is no mail. */
  readonly text: string
  /** The messages in it that are not to be shown again. */
  readonly spent: ReadonlyArray<string>
}

export const reminderOf = (unread: ReadonlyArray<Bead>): Reminder => {
  if (unread.length === 0) return { text: "", spent: [] }
  const shown = unread
    .map((bead) => ({ bead, message: toMessage(bead) }))
    .sort((a, b) => (b.message.priority ?? 0) - (a.message.priority ?? 0))
    .slice(0, MOST_SHOWN)
  const lines = [
    "<system-reminder>",
    `You have ${unread.length} unread message(s). Each line below quotes its sender.`,
    "",
    ...shown.map(({ message }) => entry(message)),
    "",
    `"gc mail read ID" shows a whole message, and "gc mail inbox" lists all that are unread.`,
    "</system-reminder>",
  ]
  const spent = shown.filter(({ bead }) => SHOWN_ONCE.every((label) => bead.labels.includes(label)))
  return { text: `${lines.join("\n")}\n`, spent: spent.map(({ bead }) => bead.id) }
}
