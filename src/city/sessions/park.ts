// Parking is a suspension that a session asks for itself. It keeps its work, even in a pool, until it is resumed.
import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import type { Bead } from "../../engine/bead.ts"
import { commit } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { findBeads } from "../../engine/read/beads.ts"
import type { AddressBook } from "../mail/address.ts"
import { sendMail } from "../mail/send.ts"
import { hookOf } from "./checkpoint.ts"
import { beginEnding } from "./lifecycle.ts"
import { readCensus } from "./read.ts"
import { announce, namesOf, putSession, type Session, SessionEvent } from "./record.ts"
import { wakeSession } from "./requests.ts"
import { lookUp, type Operation, reach, type Target } from "./target.ts"

export const PARKED = "it was parked"

export const park = (
  book: AddressBook,
  target: Target,
  { message, expectedMs }: { readonly message: string | undefined; readonly expectedMs: number | undefined },
): Operation<Session> =>
  Effect.gen(function* () {
    const found = yield* lookUp(target)
    const suspend = (draft: Draft, mail: string | undefined): void => {
      const session = reach(draft, found.id, target)
      const parting = { kind: "park", epoch: session.epoch, at: draft.now, mail, expectedMs } as const
      const held = putSession(draft, { ...session, suspended: true, wake: undefined, parting })
      beginEnding(draft, held, { reason: PARKED, next: "sleep" })
      announce(draft, SessionEvent.suspended, session, PARKED)
    }
    const letter = { from: undefined, to: found.id, subject: "Parked", body: message ?? "" }
    if (message) yield* sendMail(book, { ...letter, alongside: (draft, [note]) => suspend(draft, note!.id) })
    else yield* commit((draft) => suspend(draft, undefined))
    return found
  })

export interface Resumable {
  readonly session: Session
  /** What it last said to its successor. */
  readonly note: string | undefined
  readonly hook: ReadonlyArray<Bead>
}

export const resumableOf = (session: Session): Operation<Resumable> =>
  Effect.gen(function* () {
    const mail = session.parting?.mail
    const note = mail === undefined ? undefined : (yield* findBeads([mail])).get(mail)
    return { session, note: note && (note.description || note.title), hook: yield* hookOf(namesOf(session)) }
  })

export const leftAt = ({ life, parting, ended }: Session): number =>
  life && !life.ending ? 0 : Math.max(parting?.at ?? 0, ended?.at ?? 0)

/** The open sessions that have run and are not running, latest first. */
export const stoppedSessions: Operation<Array<Session>> = Effect.map(readCensus, ({ sessions }) =>
  sessions.filter((session) => leftAt(session) > 0).toSorted((a, b) => leftAt(b) - leftAt(a)),
)

/** Wakes the session that is named, or else the latest to stop. The caller's own is only read. */
export const resume = (target: Target, latest: boolean): Operation<Resumable & { readonly woken: boolean }> =>
  Effect.gen(function* () {
    const isNamed = target.name !== undefined || (target.caller.life !== undefined && !latest)
    const session = isNamed ? yield* lookUp(target) : (yield* stoppedSessions)[0]
    if (!session) return yield* new Refusal("not_found", "no session is parked, suspended or asleep.")
    if (session.closed)
      return yield* new Refusal(
        "closed",
        `session ${session.id} is closed. To see how it ended: gc seance ${session.id}`,
      )
    const woken = !session.life || (session.life.ending !== undefined && session.id !== target.caller.life?.id)
    if (woken) yield* wakeSession({ ...target, name: session.id })
    return { ...(yield* resumableOf(session)), woken }
  })
