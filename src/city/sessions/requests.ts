// What people and agents ask of sessions. Each is one commit, which the process that serves the city acts on.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { commit } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { callerOf } from "../caller.ts"
import { readRoster, suspensionOf } from "../config/agents.ts"
import type { City } from "../config/city.ts"
import { setTrouble } from "./census.ts"
import { assignedTo } from "./demand.ts"
import { beginEnding, BRIEF_LIFE_MS, closeSession } from "./lifecycle.ts"
import { readCensus } from "./read.ts"
import {
  announce,
  type Ending,
  getSession,
  type Life,
  putLife,
  putSession,
  type Session,
  SessionEvent,
  sessionOf,
  type State,
  stateOf,
} from "./record.ts"
import { lookUp, once, type Operation, reach, request, type Target } from "./target.ts"

/** Which life of which session a request found. */
export interface Receipt extends Pick<Session, "id" | "alias" | "name" | "epoch" | "template"> {
  readonly replayed?: true
}

export const receiptOf = ({ id, alias, name, epoch, template }: Session): Receipt => ({
  id,
  alias,
  name,
  epoch,
  template,
})

const ask = (
  kind: string,
  target: Target,
  change: (draft: Draft, session: Session) => unknown,
  mayOpen = false,
): Operation<Receipt> =>
  request(kind, target, (draft, session) => (change(draft, session), receiptOf(session)), mayOpen)

const lifeOf = ({ life, alias }: Session): Life => {
  if (!life) throw new Refusal("conflict", `${alias} is not running.`)
  return life
}

/** What in the city's config keeps this agent from starting, if anything does. */
export const whyNoStart = (city: City, template: string): string | undefined => {
  const agent = readRoster(city).agents.find(({ address }) => address === template)
  return agent ? suspensionOf(city, agent) : `the city has no agent ${template}`
}

export const checkMayStart = (city: City, template: string): void => {
  const why = whyNoStart(city, template)
  if (why) throw new Refusal("conflict", `${template} cannot be started: ${why}.`)
}

/** It also ends a suspension of the session, a sleep on a wait, and its agent's backoff or quarantine. A blocked one is restarted. */
export const wakeSession = (target: Target): Operation<Receipt> =>
  ask(
    "wake",
    target,
    (draft, session) => {
      checkMayStart(target.place.city, session.template)
      setTrouble(draft, session.template, undefined)
      const waits = session.waits.map((w) =>
        w.sleep && w.state === "pending" ? { ...w, state: "canceled" as const } : w,
      )
      const { life } = session
      const woken = putSession(draft, { ...session, waits, suspended: undefined, wake: !life || Boolean(life.ending) })
      if (life?.blocked && !life.ending) beginEnding(draft, woken, { reason: "it was blocked", next: "restart" })
    },
    true,
  )

export const suspendSession = (target: Target): Operation<Receipt> =>
  ask(
    "suspend",
    target,
    (draft, session) => {
      const held = putSession(draft, { ...session, suspended: true, wake: undefined })
      beginEnding(draft, held, { reason: "it was suspended", next: "sleep" })
      announce(draft, SessionEvent.suspended, session, "it was suspended")
    },
    true,
  )

/** It keeps its work, and is started again if it has any. */
export const killSession = (target: Target, force: boolean): Operation<Receipt> =>
  ask("kill", target, (draft, session) => {
    lifeOf(session)
    beginEnding(draft, session, { reason: "it was killed", next: "sleep", graceMs: force ? 0 : undefined })
  })

/** Starts it again with a new conversation. */
export const restartFresh = (draft: Draft, session: Session, reason: string, isOwnWish = false): void => {
  const { life } = session
  // An agent that asks for this as soon as it starts would otherwise never stop.
  const failed = isOwnWish && life !== undefined && draft.now - life.startedAt < BRIEF_LIFE_MS
  const fruitful = life !== undefined && life.claims > 1
  if (life) beginEnding(draft, session, { reason, next: "fresh", failed, fruitful, event: SessionEvent.stopped })
  else putSession(draft, { ...session, conversation: undefined, wake: true })
  announce(draft, SessionEvent.draining, session, reason)
}

export const resetSession = (target: Target): Operation<Receipt> =>
  ask("reset", target, (draft, session) => {
    setTrouble(draft, session.template, undefined)
    restartFresh(draft, session, "it was reset")
  })

export const requestRestart = (target: Target): Operation<Receipt> =>
  ask("request-restart", target, (draft, session) => restartFresh(draft, session, "it asked for a restart", true))

const CLOSING: Ending = { reason: "it was closed", next: "close" }

const closeOrEnd = (draft: Draft, session: Session, assigned: ReadonlyArray<{ readonly id: string }>): unknown =>
  session.life
    ? beginEnding(draft, session, CLOSING)
    : closeSession(
        draft,
        session,
        assigned.map(({ id }) => id),
        CLOSING.reason,
      )

export const endSession = (target: Target): Operation<Receipt> =>
  once("close", target, (remember) =>
    Effect.gen(function* () {
      const found = yield* lookUp(target)
      const assigned = yield* assignedTo(found)
      return yield* commit((draft) => {
        closeOrEnd(draft, reach(draft, found.id, target), assigned)
        return remember(draft, receiptOf(found))
      })
    }),
  )

/** Closes the sessions in these states that last ran before this time, and gives how many. */
export const pruneSessions = (states: ReadonlyArray<State>, before: number): Operation<number> =>
  Effect.gen(function* () {
    const isOld = (session: Session): boolean =>
      !session.life && states.includes(stateOf(session)) && (session.ended?.at ?? session.createdAt) < before
    let count = 0
    for (const session of (yield* readCensus).sessions.filter(isOld)) {
      const assigned = yield* assignedTo(session)
      const isSame = (draft: Draft): boolean => getSession(draft, session.id).version === session.version
      if (yield* commit((draft) => isSame(draft) && closeOrEnd(draft, session, assigned))) count++
    }
    return count
  })

export const pinSession = (target: Target, pinned: boolean): Operation<Receipt> =>
  ask("pin", target, (draft, session) => putSession(draft, { ...session, pinned }), pinned)

export const renameSession = (target: Target, title: string): Operation<Receipt> =>
  Effect.zipRight(
    attempt(() => checkTitle(title)),
    ask("rename", target, (draft, session) => {
      announce(draft, SessionEvent.updated, putSession(draft, { ...session, title }), "it was renamed")
    }),
  )

const LONGEST_TITLE = 1000

export const checkTitle = (title: string): void => {
  if (title.trim() === "" || title.length > LONGEST_TITLE || title.includes("\0"))
    throw new Refusal("invalid_argument", `a title must be text of 1 to ${LONGEST_TITLE} characters.`)
}

export const drainSession = (target: Target): Operation<Receipt> =>
  ask("drain", target, (draft, session) => {
    if (lifeOf(session).drain?.cause === "operator") return
    putLife(draft, session, { drain: { cause: "operator", since: draft.now } })
    announce(draft, SessionEvent.draining, session, "it was asked to drain")
  })

export const undrainSession = (target: Target): Operation<Receipt> =>
  ask("undrain", target, (draft, session) => {
    if (lifeOf(session).ending) throw new Refusal("conflict", `${session.alias} is already being stopped.`)
    putLife(draft, session, { drain: undefined, acked: undefined })
    announce(draft, SessionEvent.undrained, session, "its drain was cancelled")
  })

export const acknowledgeDrain = (target: Target): Operation<Receipt> =>
  ask("drain-ack", target, (draft, session) => lifeOf(session) && putLife(draft, session, { acked: "done" }))

export const holdSession = (target: Target, until: number): Operation<Receipt> =>
  ask("heartbeat", target, (draft, session) => lifeOf(session) && putLife(draft, session, { heldUntil: until }))

/** Stops the running sessions that pass the test. They keep their work, and start again. */
export const restartSessions = (test: (session: Session) => boolean): Operation<Array<Receipt>> =>
  Effect.flatMap(readCensus, ({ sessions }) =>
    commit((draft) =>
      draft
        .each(sessions.filter(test), ({ id }) => getSession(draft, id))
        .filter(({ life }) => life && !life.ending)
        .map((session) => receiptOf(beginEnding(draft, session, { reason: "it was restarted", next: "restart" }))),
    ),
  )

/** Records the provider's id for the conversation of the session that has this environment, if there is one. */
export const noteConversation = (env: NodeJS.ProcessEnv, conversation: string): Operation<void> =>
  commit((draft) => {
    const { life } = callerOf(env)
    const session = life && sessionOf(draft.find(life.id))
    if (session?.life && session.epoch === life!.epoch && session.conversation !== conversation)
      putSession(draft, { ...session, conversation })
  })
