// A message, as it is laid out in a bead and as scripts read it.
import { Refusal } from "../../base/errors.ts"
import type { Bead } from "../../engine/bead.ts"
import { isMessage, isRead, MailKey, recipientOf } from "../../engine/mail.ts"
import { timestamp } from "../beads/json.ts"

export type Message = {
  readonly id: string
  readonly from: string
  readonly to: string
  readonly subject: string
  readonly body: string
  readonly created_at: string
  readonly read: boolean
  readonly thread_id?: string
  readonly reply_to?: string
  /** Higher is more urgent. */
  readonly priority?: number
  readonly cc?: Array<string>
}

export const MailEvent = {
  sent: "mail.sent",
  replied: "mail.replied",
  read: "mail.read",
  markedRead: "mail.marked_read",
  markedUnread: "mail.marked_unread",
  archived: "mail.archived",
  deleted: "mail.deleted",
} as const

/** The prefixes of labels. */
export const THREAD = "thread:"
export const REPLY_TO = "reply-to:"

/** Gas City knows mail that aged out from mail that was archived by these very words. */
export const AGED_OUT = "mail gc-swept: read mail bead past gc retention window"

const labelled = ({ labels }: Bead, prefix: string): Array<string> =>
  labels.flatMap((label) => (label.startsWith(prefix) ? label.slice(prefix.length) : []))

/** Beads' own mail has its sender in a field, and a bead made by hand has only its author. */
const senderOf = ({ metadata, details: { extra, createdBy } }: Bead): string =>
  [metadata[MailKey.fromDisplay], metadata[MailKey.from], extra?.["from"], extra?.["sender"], createdBy].find(
    (name): name is string => typeof name === "string" && name !== "",
  ) ?? ""

export const toMessage = (bead: Bead): Message => {
  const [[thread], [original], cc] = [labelled(bead, THREAD), labelled(bead, REPLY_TO), labelled(bead, "cc:")]
  const priority = Number.parseInt(labelled(bead, "priority:")[0] ?? "", 10)
  return {
    id: bead.id,
    from: senderOf(bead),
    to: recipientOf(bead),
    subject: bead.title,
    body: bead.description,
    created_at: timestamp(bead.createdAt),
    read: isRead(bead),
    ...(thread && { thread_id: thread }),
    ...(original && { reply_to: original }),
    ...(Number.isSafeInteger(priority) && priority !== 0 && { priority }),
    ...(cc.length > 0 && { cc }),
  }
}

/** Mail that aged out has left its inbox, but can still be read and answered. Archived mail cannot. */
export const isReadable = (bead: Bead): boolean =>
  bead.status !== "closed" || bead.metadata[MailKey.closeReason] === AGED_OUT

export const notMail = ({ id, type }: Bead): Refusal =>
  new Refusal("invalid_argument", `${id} is a ${type}, not a message.`)

/** The bead that was found for an id, or why it cannot be read as mail. */
export const readable = (id: string, bead: Bead | undefined): Bead | Refusal => {
  if (!bead) return new Refusal("not_found", `No message has the id ${JSON.stringify(id)}.`)
  if (!isMessage(bead)) return notMail(bead)
  return isReadable(bead) ? bead : new Refusal("not_found", `${id} has been archived. "gc bd show ${id}" shows it.`)
}

/** At most so many characters, never half of one, ending in `...` if some were left out. */
export const shorten = (text: string, most: number): string => {
  const characters = Array.from(text.slice(0, 2 * most + 1))
  return characters.length > most ? `${characters.slice(0, most - 3).join("")}...` : text
}
