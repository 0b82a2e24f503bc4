// Marking and archiving messages. Among several ids, one that is wrong does not keep the rest from changing.
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { type Bead, isClosed } from "../../engine/bead.ts"
import { closeBead, type Patch, updateBead } from "../../engine/beads/update.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { isMessage, isRead, MailKey, plainAddress, READ_LABEL } from "../../engine/mail.ts"
import type { Store } from "../../engine/store.ts"
import type { Mailbox } from "./address.ts"
import { listMail } from "./inbox.ts"
import { AGED_OUT, isReadable, MailEvent, type Message, notMail, readable, toMessage } from "./message.ts"

export type Outcome = { readonly id: string; readonly changed: boolean } | Refusal
type Change<A> = Effect.Effect<A, GcError, Ledger>

const PER_COMMIT = 200

/** Decides for each id, given its bead as it is in that commit. */
export const forEachMessage = <A>(
  ids: ReadonlyArray<string>,
  decide: (draft: Draft, id: string, bead: Bead | undefined) => A,
): Change<Array<A>> => {
  const all = [...new Set(ids)]
  const batches = Array.from({ length: Math.ceil(all.length / PER_COMMIT) }, (_, at) =>
    all.slice(at * PER_COMMIT, (at + 1) * PER_COMMIT),
  )
  const inOneCommit = (batch: ReadonlyArray<string>) =>
    commit((draft) => {
      const found = draft.findAll(batch).filter((bead) => bead !== undefined)
      draft.each(["needs", "dependents"] as const, (side) => draft.each(found, ({ id }) => draft[side](id)))
      return batch.map((id) => decide(draft, id, draft.find(id)))
    })
  return Effect.map(Effect.forEach(batches, inOneCommit), (results) => results.flat())
}

const AS_READ: Patch = { addLabels: [READ_LABEL], setMetadata: { [MailKey.read]: "true" } }
const AS_UNREAD: Patch = { removeLabels: [READ_LABEL], setMetadata: { [MailKey.read]: "false" } }
const BACK_IN_INBOX: Patch = { ...AS_UNREAD, status: "open", unsetMetadata: [MailKey.closeReason] }

const mark = (draft: Draft, bead: Bead, read: boolean, event: string): boolean => {
  const patch = read ? AS_READ : isClosed(bead) ? BACK_IN_INBOX : AS_UNREAD
  const changed = isRead(bead) !== read || patch === BACK_IN_INBOX
  if (changed) draft.emit(event, updateBead(draft, bead.id, patch), { rig: "" })
  return changed
}

export const readMessage = (id: string): Change<Message> =>
  commit((draft) => {
    const bead = readable(id, draft.find(id))
    if (bead instanceof Refusal) throw bead
    mark(draft, bead, true, MailEvent.read)
    return toMessage(draft.get(id))
  })

export const markMessages = (ids: ReadonlyArray<string>, read: boolean): Change<Array<Outcome>> =>
  forEachMessage(ids, (draft, id, found) => {
    const bead = readable(id, found)
    if (bead instanceof Refusal) return bead
    return { id, changed: mark(draft, bead, read, read ? MailEvent.markedRead : MailEvent.markedUnread) }
  })

/** An id that names nothing counts as done, since retention may have deleted its message. */
export const archiveMessages = (ids: ReadonlyArray<string>, as: "archived" | "deleted"): Change<Array<Outcome>> =>
  forEachMessage(ids, (draft, id, bead) => {
    if (bead && !isMessage(bead)) return notMail(bead)
    if (!bead || !isReadable(bead)) return { id, changed: false }
    if (isClosed(bead)) updateBead(draft, id, { unsetMetadata: [MailKey.closeReason] })
    draft.emit(MailEvent[as], closeBead(draft, id, { force: true }), { rig: "" })
    return { id, changed: true }
  })

/** Takes a message out of its inbox, and leaves it readable. */
export const ageOut = (draft: Draft, id: string): void => {
  updateBead(draft, id, { setMetadata: { [MailKey.closeReason]: AGED_OUT } })
  closeBead(draft, id, { force: true, reason: "Aged out of its inbox" })
}

/** For mail that has done its job by being shown. */
export const retireMessages = (ids: ReadonlyArray<string>): Change<unknown> =>
  forEachMessage(ids, (draft, id, bead) => {
    if (!bead || isClosed(bead)) return
    mark(draft, bead, true, MailEvent.read)
    ageOut(draft, id)
  })

/** Texts match in either case. */
export interface Selection {
  readonly from: string | undefined
  readonly subjectPrefix: string | undefined
  readonly subjectContains: string | undefined
  readonly emptyBody: boolean
  readonly includeRead: boolean
  readonly limit: number
}

export const selectMail = (
  mailbox: Mailbox | undefined,
  selection: Selection,
): Effect.Effect<Array<Message>, GcError, Store> => {
  const [from = "", prefix = "", part = ""] = [selection.from, selection.subjectPrefix, selection.subjectContains].map(
    (text) => text?.trim().toLowerCase(),
  )
  if (from + prefix + part === "")
    return Effect.fail(
      new Refusal("invalid_argument", "say which mail: --from, --subject-prefix or --subject-contains."),
    )
  const where = (bead: Bead): boolean =>
    (from === "" || plainAddress(toMessage(bead).from).toLowerCase() === plainAddress(from)) &&
    bead.title.toLowerCase().startsWith(prefix) &&
    bead.title.toLowerCase().includes(part) &&
    (!selection.emptyBody || bead.description.trim() === "")
  const found = listMail(mailbox, selection.includeRead ? "all" : "unread", { where, limit: selection.limit })
  return Effect.map(found, (beads) => beads.map(toMessage))
}
