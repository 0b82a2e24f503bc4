// How a command reaches the session that it names, and how it is made to happen only once.
import * as Effect from "effect/Effect"
import { attempt, attemptPromise } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { derivedId } from "../../base/ids.ts"
import { idSource } from "../../engine/beads/create.ts"
import { commit, Ledger } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { BRIEF, findOwn, putOwn, readOwn } from "../../engine/own.ts"
import { withStore } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { changes } from "../../engine/watch.ts"
import type { Caller } from "../caller.ts"
import type { Place } from "../config/city.ts"
import { takeTurn } from "./census.ts"
import { findSession, readCensus, readSession, sessionNamed } from "./read.ts"
import { getSession, type Identity, isOpen, type Session } from "./record.ts"

export type Operation<A> = Effect.Effect<A, GcError, Store | Ledger>

export interface Target {
  readonly place: Place
  readonly caller: Caller
  /** Absent for the caller's own session. */
  readonly name: string | undefined
  /** A second request of the same kind, name and key does nothing, and gets the first one's result. */
  readonly key?: string | undefined
}

const KEY_LIFE_MS = 7 * 24 * 3_600_000

const ownName = ({ life, names }: Caller): string => {
  const name = life?.id ?? names[0]
  if (name === undefined) throw new Refusal("invalid_argument", "this is not inside an agent's session, so name one.")
  return name
}

export const lookUp = ({ place, caller, name }: Target): Effect.Effect<Session, GcError, Store> =>
  Effect.flatMap(
    attempt(() => name ?? ownName(caller)),
    (wanted) => findSession(place, wanted),
  )

/** `act` must call `remember` in the commit that does its work. */
export const once = <A extends object>(
  kind: string,
  { key, name, caller, place }: Target,
  act: (remember: (draft: Draft, result: A) => A) => Operation<A>,
): Operation<A & { readonly replayed?: true }> => {
  if (key === undefined) return act((_, result) => result)
  if (key.trim() === "") return Effect.fail(new Refusal("invalid_argument", "the key is empty."))
  const id = derivedId(
    "key",
    kind,
    name === undefined ? "" : (place.rig?.name ?? ""),
    name ?? caller.life?.id ?? caller.actor,
    key,
  )
  const recalled = <E>(otherwise: Effect.Effect<A, E, Store | Ledger>) =>
    Effect.flatMap(
      withStore((store) => readOwn<A>(store, id)),
      (first) => (first ? Effect.succeed({ ...first.state, replayed: true as const }) : otherwise),
    )
  const remember = (draft: Draft, state: A): A => {
    if (findOwn(draft, id)) throw new Refusal("conflict", "the key has been used.")
    putOwn(draft, `${BRIEF}key`, { id, state, alarm: draft.now + KEY_LIFE_MS })
    return state
  }
  // Of two at once, the second is refused by `remember`, or by what the first has done.
  return recalled(Effect.catchTag(act(remember), "Refusal", (refusal) => recalled(Effect.fail(refusal))))
}

/** The session as it is in this commit. A process left from an earlier life cannot speak for the present one. */
export const reach = (draft: Draft, id: string, { name, caller }: Target): Session => {
  const session = getSession(draft, id)
  if (session.closed) throw new Refusal("closed", `session ${id} is closed.`)
  const epoch = caller.life?.id === id || name === undefined ? caller.life?.epoch : undefined
  if (epoch !== undefined && (epoch !== session.epoch || !session.life))
    throw new Refusal("conflict", `this process is left over from an earlier start of ${session.alias}.`)
  return session
}

/** Changes a session in one commit. With `mayOpen`, one that the config allows for is made if need be. */
export const request = <A extends object>(
  kind: string,
  target: Target,
  change: (draft: Draft, session: Session) => A,
  mayOpen = false,
): Operation<A & { readonly replayed?: true }> =>
  once(kind, target, (remember) =>
    Effect.gen(function* () {
      const { place, name } = target
      const apply = (id: string) => commit((draft) => remember(draft, change(draft, reach(draft, id, target))))
      if (!mayOpen || name === undefined) return yield* apply((yield* lookUp(target)).id)
      for (;;) {
        const { sessions, version } = yield* readCensus
        const known: Session | undefined = sessionNamed(sessions, name, place.rig?.name) ?? (yield* readSession(name))
        if (known?.id === name) return yield* apply(known.id)
        const { seatFor, openSession, vacancy } = yield* Effect.promise(() => import("./seats.ts"))
        const seat: Session | Identity = known ?? (yield* attempt(() => seatFor(place, sessions, name)))
        const ids = idSource(place.city.prefix)
        const result = yield* commit((draft) => {
          // A name may pass to a new session between the look and the commit.
          if (isOpen(seat) ? getSession(draft, seat.id).closed : !takeTurn(draft, version)) return undefined
          const session = isOpen(seat) ? reach(draft, seat.id, target) : openSession(draft, ids(draft)(), vacancy(seat))
          return remember(draft, change(draft, session))
        })
        if (result) return result
      }
    }),
  )

/** Reads after each commit until there is an answer, or the time is up. */
export const awaitAnswer = <A>(
  read: Effect.Effect<A | undefined, GcError, Store>,
  timeoutMs: number,
): Operation<A | undefined> =>
  Effect.gen(function* () {
    const over = new AbortController()
    const commits = changes((yield* Ledger).watch, over.signal)
    yield* Effect.addFinalizer(() => Effect.promise(() => (over.abort(), commits.return().catch(() => {}))))
    const answer = Effect.gen(function* () {
      for (;;) {
        yield* attemptPromise(() => commits.next())
        const found = yield* read
        if (found !== undefined) return found
      }
    })
    return yield* Effect.raceFirst(answer, Effect.zipRight(Effect.sleep(timeoutMs), read))
  }).pipe(Effect.scoped)
