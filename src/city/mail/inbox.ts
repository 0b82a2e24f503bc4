// Looking at mail, which changes nothing.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import type { Bead } from "../../engine/bead.ts"
import { isMessage, isRead, mailLine, MESSAGE, plainAddress } from "../../engine/mail.ts"
import { type BeadQuery, findBeads, listBeads, withStore } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { type AddressBook, type Mailbox, mailboxOf } from "./address.ts"
import { isReadable, type Message, notMail, readable, THREAD, toMessage } from "./message.ts"

type Read<A> = Effect.Effect<A, GcError, Store>
type Which = "unread" | "all"

const linesOf = ({ names }: Mailbox, which: Which): Array<string> =>
  names.flatMap((name) => [mailLine(name, false), ...(which === "all" ? [mailLine(name, true)] : [])])

/** The mail in one inbox, or else in all of them, oldest first. */
export const listMail = (
  mailbox: Mailbox | undefined,
  which: Which,
  { where, ...query }: Pick<BeadQuery, "where" | "limit" | "metadata"> = {},
): Read<Array<Bead>> =>
  listBeads({
    ...query,
    ...(mailbox ? { routes: linesOf(mailbox, which) } : { types: [MESSAGE], statuses: ["open"] }),
    phases: ["idle"],
    order: "oldest",
    where: (bead) => isMessage(bead) && (which === "all" || !isRead(bead)) && (where?.(bead) ?? true),
  })

export const countMail = (mailbox: Mailbox, which: Which): Read<number> =>
  withStore(async (store) => {
    const tallies = await store.tally({ phases: ["idle"], routes: linesOf(mailbox, which) }, 0)
    return tallies.reduce((sum, { count }) => sum + count, 0)
  })

/** By a name in the config, or else by any name of an open session. */
export const findMailbox = (book: AddressBook, name: string | undefined): Read<Mailbox> =>
  Effect.gen(function* () {
    const found = yield* attempt(() => book.lookUp(name))
    if (!(found instanceof Refusal)) return found
    const { readCensus, sessionNamed } = yield* Effect.promise(() => import("../sessions/read.ts"))
    const session = sessionNamed((yield* readCensus).sessions, name!, book.place.rig?.name)
    return session ? mailboxOf(session.alias, session.id, session.name) : yield* found
  })

/** A name that the city does not know still has an inbox while there is mail in it, as after an import. */
export const openMailbox = (book: AddressBook, name: string | undefined): Read<Mailbox> =>
  Effect.gen(function* () {
    const found = yield* Effect.catchTag(findMailbox(book, name), "Refusal", Effect.succeed)
    if (!(found instanceof Refusal)) return found
    const left = mailboxOf(plainAddress(name!))
    return left.address !== "" && (yield* countMail(left, "all")) > 0 ? left : yield* found
  })

export const peekMessage = (id: string): Read<Message> =>
  Effect.flatMap(findBeads([id]), (found) => {
    const bead = readable(id, found.get(id))
    return bead instanceof Refusal ? Effect.fail(bead) : Effect.succeed(toMessage(bead))
  })

/** By its own id, or that of any message in it. */
export const readThread = (id: string): Read<{ readonly id: string; readonly messages: ReadonlyArray<Message> }> =>
  Effect.gen(function* () {
    const named = (yield* findBeads([id])).get(id)
    if (named && !isMessage(named)) return yield* notMail(named)
    const thread = (named && toMessage(named).thread_id) ?? id
    const members = yield* listBeads({ phases: ["idle", "wisps"], labels: [THREAD + thread], order: "oldest" })
    // A message that came without a thread starts the one that has its id.
    const beads = named && thread === id ? [named, ...members.filter((bead) => bead.id !== id)] : members
    return { id: thread, messages: beads.filter((bead) => isMessage(bead) && isReadable(bead)).map(toMessage) }
  })
