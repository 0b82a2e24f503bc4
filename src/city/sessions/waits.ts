// A session that waits for beads to close, and is told when they have.
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { derivedId } from "../../base/ids.ts"
import { type Bead, isClosed, isOwn } from "../../engine/bead.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import { type Draft, noSuchBead } from "../../engine/ledger/draft.ts"
import { findBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { beginEnding } from "./lifecycle.ts"
import { enqueueNudge } from "./nudges.ts"
import { readSession } from "./read.ts"
import { getSession, putSession, type Session, type Wait } from "./record.ts"

/** Of those that are pending, and of those that have ended. */
const MOST_WAITS = 50

export const addWait = (
  draft: Draft,
  session: Session,
  request: Pick<Wait, "beads" | "any" | "sleep" | "note">,
): Wait => {
  if (request.beads.length === 0) throw new Refusal("invalid_argument", "name the beads to wait for with --on-beads.")
  for (const bead of draft.getAll(request.beads)) if (isOwn(bead)) throw noSuchBead(bead.id)
  const pending = session.waits.filter(({ state }) => state === "pending")
  if (pending.length >= MOST_WAITS) throw new Refusal("limit_exceeded", `${session.alias} has ${MOST_WAITS} waits.`)
  const id = `${session.id}-w${session.version}`
  const wait: Wait = { ...request, id, state: "pending", at: draft.now, epoch: session.epoch }
  const ended = session.waits.filter(({ state }) => state !== "pending").slice(-MOST_WAITS)
  const waiting = putSession(draft, { ...session, waits: [...ended, ...pending, wait] })
  if (wait.sleep) beginEnding(draft, waiting, { reason: `it is waiting for ${wait.beads.join(", ")}`, next: "sleep" })
  return wait
}

const NEWS = { ready: "is over", failed: "cannot end, because a bead was deleted" }

/** Ends a wait that is pending. Unless it is cancelled, its session is told, which wakes it. */
const endWait = (draft: Draft, sessionId: string, id: string, state: Exclude<Wait["state"], "pending">): Wait => {
  let session = getSession(draft, sessionId)
  const wait = session.waits.find((one) => one.id === id)!
  if (wait.state !== "pending") return wait
  const nudge = state === "canceled" ? undefined : derivedId("nudge", id)
  if (state !== "canceled") {
    const text = `Your wait for ${wait.beads.join(", ")} ${NEWS[state]}. ${wait.note}`.trim()
    session = enqueueNudge(draft, session, { id: nudge!, text, mode: "wait-idle" })
  }
  const ended = { ...wait, state, nudge }
  putSession(draft, { ...session, waits: session.waits.map((one) => (one.id === id ? ended : one)) })
  return ended
}

const verdictOn = ({ beads, any }: Wait, found: ReadonlyMap<string, Bead>): "ready" | "failed" | undefined => {
  const [closed, gone] = [
    beads.filter((id) => found.has(id) && isClosed(found.get(id)!)),
    beads.filter((id) => !found.has(id)),
  ]
  if (closed.length >= (any ? 1 : beads.length)) return "ready"
  return gone.length >= (any ? beads.length : 1) ? "failed" : undefined
}

export const settleWaits = (sessions: ReadonlyArray<Session>): Effect.Effect<void, GcError, Store | Ledger> =>
  Effect.gen(function* () {
    const pending = sessions.flatMap(({ id, waits }) =>
      waits.flatMap((w) => (w.state === "pending" ? { id, wait: w } : [])),
    )
    if (pending.length === 0) return
    const found = yield* findBeads(pending.flatMap(({ wait }) => wait.beads))
    for (const { id, wait } of pending) {
      const verdict = verdictOn(wait, found)
      // A full inbox refuses the news, and the wait is tried again later.
      if (verdict)
        yield* Effect.catchTag(
          commit((draft) => endWait(draft, id, wait.id, verdict)),
          "Refusal",
          () => Effect.void,
        )
    }
  })

export const findWait = (id: string): Effect.Effect<{ session: Session; wait: Wait }, GcError, Store> =>
  Effect.gen(function* () {
    const session = yield* readSession(id.replace(/-w\d+$/, ""))
    const wait = session?.waits.find((one) => one.id === id)
    return session && wait ? { session, wait } : yield* new Refusal("not_found", `no wait has the id "${id}".`)
  })

export const endWaitByHand = (id: string, state: "ready" | "canceled"): Effect.Effect<Wait, GcError, Store | Ledger> =>
  Effect.gen(function* () {
    const { session } = yield* findWait(id)
    const wait = yield* commit((draft) => endWait(draft, session.id, id, state))
    return wait.state === state ? wait : yield* new Refusal("conflict", `${id} has already ended: it is ${wait.state}.`)
  })
