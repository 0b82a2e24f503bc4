// What the store knows of mail: the line that a message or a mail gate stands in. An index holds each line, so
// finding unread mail costs nothing for mail that has been read, and sending nothing for gates of other types.
import type { Bead } from "./bead.ts"

export const MESSAGE = "message"
export const READ_LABEL = "read"

/** The metadata of a message, as Gas City spells it. */
export const MailKey = {
  from: "from",
  fromDisplay: "mail.from_display",
  toDisplay: "mail.to_display",
  toSessionId: "mail.to_session_id",
  read: "mail.read",
  dedup: "mail.dedup_key",
  closeReason: "close_reason",
} as const

export const isMessage = ({ type, runId }: Bead): boolean => type === MESSAGE && runId === null

/** The label decides, so that a script may add or remove it. */
export const isRead = ({ labels }: Bead): boolean => labels.includes(READ_LABEL)

/** `mayor/` is `mayor`. */
export const plainAddress = (name: string): string => name.trim().replace(/\/$/, "")

/** Gas City assigns a reply to a session's id, and keeps the name of its mailbox beside that. */
export const recipientOf = ({ assignee, metadata }: Bead): string =>
  plainAddress((metadata[MailKey.toSessionId] === assignee && metadata[MailKey.toDisplay]) || assignee)

export const mailLine = (recipient: string, read: boolean): string => `gc:mail:${read ? "read" : "unread"}:${recipient}`

export const MAIL_GATES = "gc:mail:gates"

export const mailLineOf = (bead: Bead): string | undefined => {
  if (bead.step === null)
    return bead.type === MESSAGE && bead.status === "open" ? mailLine(recipientOf(bead), isRead(bead)) : undefined
  const { action } = bead.step
  return action.kind === "gate" && action.type === "mail" && bead.status !== "closed" ? MAIL_GATES : undefined
}
