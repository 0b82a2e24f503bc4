// Text on its way to a session. Each nudge ends in exactly one way, and says which.
import type * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { checkSize } from "../../base/json.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { BRIEF, findOwn, listOwn, putOwn, readOwn } from "../../engine/own.ts"
import { withStore } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { announce, getSession, type NudgeMode, putSession, type Session, SessionEvent } from "./record.ts"

/** `unconfirmed` text was typed, but the agent gave no sign of taking it. */
export type Fate = "delivered" | "unconfirmed" | "dead"

export interface Nudge {
  readonly id: string
  readonly session: string
  readonly alias: string
  readonly source: string
  /** Dropped once it is delivered. */
  readonly text: string
  readonly at: number
  readonly end?: { readonly fate: Fate; readonly reason: string; readonly at: number }
}

const HOUR = 3_600_000
/** How long a nudge waits for its session before it is given up. */
export const NUDGE_LIFE_MS: number = 24 * HOUR
const KEPT_MS: Readonly<Record<Fate, number>> = { delivered: HOUR / 6, unconfirmed: HOUR, dead: 24 * HOUR }
const MOST_WAITING = 1000

const WAITING = "gc:nudge"
const endedAs = (fate: Fate) => `${BRIEF}nudge-${fate}` as const

export const findNudge = (draft: Draft, id: string): Nudge | undefined =>
  draft.find(id)?.type.includes("nudge") ? findOwn<Nudge>(draft, id)?.state : undefined

export const readNudge = (id: string): Effect.Effect<Nudge | undefined, GcError, Store> =>
  withStore(async (store) => (id.startsWith("nudge-") ? (await readOwn<Nudge>(store, id))?.state : undefined))

export const listNudges = (states: ReadonlyArray<Fate | "waiting">): Effect.Effect<Array<Nudge>, GcError, Store> =>
  withStore(async (store) => {
    const lists = states.map((state) => listOwn<Nudge>(store, state === "waiting" ? WAITING : endedAs(state)))
    return (await Promise.all(lists)).flat().map(({ state }) => state)
  })

export const enqueueNudge = (
  draft: Draft,
  session: Session,
  { id, text, mode }: { readonly id: string; readonly text: string; readonly mode: NudgeMode },
): Session => {
  if (checkSize("The message", text).trim() === "") throw new Refusal("invalid_argument", "the message is empty.")
  if (session.inbox.length >= MOST_WAITING)
    throw new Refusal("limit_exceeded", `${session.alias} has ${MOST_WAITING} nudges waiting. See: gc nudge status`)
  const state: Nudge = { id, session: session.id, alias: session.alias, source: draft.actor, text, at: draft.now }
  putOwn(draft, WAITING, { id, state, alarm: null })
  return putSession(draft, { ...session, inbox: [...session.inbox, { id, mode, at: draft.now }] })
}

/** Marks a waiting nudge as being sent, or as waiting again. Gives nothing if someone else has seen to it. */
export const markSent = (draft: Draft, id: string, isSent: boolean): Nudge | undefined => {
  const nudge = findNudge(draft, id)
  if (!nudge || nudge.end) return undefined
  const session = getSession(draft, nudge.session)
  if (isSent && session.inbox.some((letter) => letter.id === id && letter.sentAt !== undefined)) return undefined
  const sentAt = isSent ? draft.now : undefined
  putSession(draft, { ...session, inbox: session.inbox.map((one) => (one.id === id ? { ...one, sentAt } : one)) })
  return nudge
}

/** False if it had ended already. */
export const endNudge = (draft: Draft, id: string, fate: Fate, reason = ""): boolean => {
  const nudge = findNudge(draft, id)
  if (!nudge || nudge.end) return false
  const session = getSession(draft, nudge.session)
  const state = { ...nudge, text: fate === "delivered" ? "" : nudge.text, end: { fate, reason, at: draft.now } }
  putOwn(draft, endedAs(fate), { id, state, alarm: draft.now + KEPT_MS[fate] })
  const inbox = session.inbox.filter((letter) => letter.id !== id)
  putSession(draft, { ...session, inbox, lastNudgeAt: fate === "dead" ? session.lastNudgeAt : draft.now })
  if (fate === "dead") announce(draft, SessionEvent.nudgeFailed, session, reason, { nudge_id: id })
  return true
}
