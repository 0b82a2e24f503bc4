// Sending. The messages, their events and the gates that they open are one commit.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { orderedId } from "../../base/ids.ts"
import { addBead, idSource } from "../../engine/beads/create.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { MailKey, MESSAGE, plainAddress } from "../../engine/mail.ts"
import { findOwn, listOwn, putOwn } from "../../engine/own.ts"
import { withStore } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { type AddressBook, CONTROLLER, mailboxOf } from "./address.ts"
import { gatesAwaiting, openGates } from "./gates.ts"
import { findMailbox, listMail, peekMessage } from "./inbox.ts"
import { MailEvent, type Message, REPLY_TO, shorten, THREAD, toMessage } from "./message.ts"

export interface Content {
  /** Blank for one to be made up. */
  readonly subject: string
  readonly body: string
}

export interface Letter extends Content {
  /** Absent for the caller. */
  readonly from: string | undefined
  /** Absent for everyone but the sender. */
  readonly to: string | undefined
  /** Nothing is sent to an inbox that holds a message with this key. */
  readonly dedup?: string | undefined
  readonly labels?: ReadonlyArray<string>
  /** More for the commit that sends it. */
  readonly alongside?: (draft: Draft, sent: ReadonlyArray<Message>) => unknown
}

export interface Delivery {
  readonly sent: ReadonlyArray<Message>
  /** The earlier messages for which none was sent. */
  readonly standing: ReadonlyArray<Message>
}

interface Envelope extends Omit<Letter, "from" | "to"> {
  readonly from: string
  readonly to: ReadonlyArray<string>
  readonly original?: Message
}

type Send = Effect.Effect<Delivery, GcError, Store | Ledger>

const LONGEST_MADE_UP_SUBJECT = 80
/** Of the copies in an event and in a gate's output. The bead has it all. */
const LONGEST_QUOTE = 4096

/** Counts the sends that had a key. Of two that looked in an inbox at once, the second sees it move and looks again. */
const KEYED_SENDS = "gc:mail-dedup"

const takeTurn = (draft: Draft, seen: number): boolean => {
  if ((findOwn<number>(draft, KEYED_SENDS)?.state ?? 0) !== seen) return false
  putOwn(draft, KEYED_SENDS, { id: KEYED_SENDS, state: seen + 1, alarm: null })
  return true
}

/** No store keeps a NUL, so it becomes what any other byte that is not text does. */
const asText = (text: string): string => text.replaceAll("\0", "\uFFFD")

const quoted = (message: Message): Message => ({
  ...message,
  subject: shorten(message.subject, LONGEST_QUOTE),
  body: shorten(message.body, LONGEST_QUOTE),
})

const deliver = (book: AddressBook, envelope: Envelope): Send =>
  Effect.gen(function* () {
    const { from, to, subject, body, dedup, original, labels = [], alongside } = envelope
    const keyed = dedup ? { [MailKey.dedup]: dedup } : undefined
    const turn = keyed && ((yield* withStore((store) => listOwn<number>(store, KEYED_SENDS)))[0]?.state ?? 0)
    const standing = keyed ? (yield* listMail(mailboxOf(...to), "all", { metadata: keyed })).map(toMessage) : []
    const due = to.filter((address) => !standing.some((message) => message.to === address))
    if (due.length === 0) return { sent: [], standing }
    const gates = yield* gatesAwaiting(subject)
    const ids = idSource(book.place.city.prefix)
    const sent = yield* commit((draft) => {
      if (turn !== undefined && !takeTurn(draft, turn)) return undefined
      draft.actor = from
      const nextId = ids(draft)
      const messages = draft.each(due, nextId).map((id, at) => {
        const thread = original ? (original.thread_id ?? original.id) : orderedId("thread")
        const bead = addBead(draft, {
          id,
          type: MESSAGE,
          title: asText(subject),
          description: asText(body),
          assignee: due[at]!,
          labels: [THREAD + thread, ...(original ? [REPLY_TO + original.id] : []), ...labels],
          metadata: { [MailKey.from]: from, ...keyed },
          details: { ephemeral: true, createdBy: from },
        })
        const message = toMessage(bead)
        const payload = { rig: book.place.rig?.name ?? "", message: quoted(message) }
        draft.emit(original ? MailEvent.replied : MailEvent.sent, bead, payload, { message: message.to })
        return message
      })
      openGates(draft, gates, quoted(messages[0]!))
      alongside?.(draft, messages)
      return messages
    })
    return sent ? { sent, standing } : yield* deliver(book, envelope)
  })

export const sendMail = (book: AddressBook, letter: Letter): Send =>
  Effect.gen(function* () {
    const firstLine = shorten(/[^\r\n]*/.exec(letter.body.trimStart())![0], LONGEST_MADE_UP_SUBJECT)
    const subject = letter.subject.trim() === "" ? firstLine : letter.subject
    if (subject === "") return yield* new Refusal("invalid_argument", "a message needs a subject or a body.")
    const sender =
      letter.from === CONTROLLER ? mailboxOf(CONTROLLER) : yield* findMailbox(book, letter.from || undefined)
    const to =
      letter.to === undefined
        ? (yield* attempt(() => book.everyone())).filter((address) => address !== sender.address)
        : [(yield* findMailbox(book, letter.to)).address]
    if (to.length === 0) return yield* new Refusal("not_found", "the city has no other agent to send to.")
    return yield* deliver(book, { ...letter, subject, from: sender.address, to })
  })

/** It goes to the name that the original came from, whether or not the city knows that name. */
export const replyTo = (book: AddressBook, id: string, { subject, body }: Content): Send =>
  Effect.gen(function* () {
    const original = yield* peekMessage(id)
    const to = plainAddress(original.from)
    if (to === "") return yield* new Refusal("conflict", `${id} has no sender to reply to.`)
    const inherited = /^\s*re:/i.test(original.subject) ? original.subject : `Re: ${original.subject}`
    const from = yield* attempt(() => book.own.address)
    return yield* deliver(book, { from, to: [to], subject: subject.trim() ? subject : inherited, body, original })
  })
