// Looking at sessions, which changes nothing.
import { randomUUID } from "node:crypto"
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"
import { plainAddress } from "../../engine/mail.ts"
import { readOwn } from "../../engine/own.ts"
import { findBeads, listBeads, withStore } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { Queue } from "../../queue/queue.ts"
import type { Place } from "../config/city.ts"
import { CENSUS, type Census, NO_CENSUS } from "./census.ts"
import { isOpen, namesOf, type Session, SESSION, sessionOf } from "./record.ts"

type Read<A> = Effect.Effect<A, GcError, Store>

export interface Roll extends Census {
  /** Those that are open, oldest first. */
  readonly sessions: ReadonlyArray<Session>
}

export const readCensus: Read<Roll> = withStore(async (store) => {
  const census = (await readOwn<Census>(store, CENSUS))?.state ?? NO_CENSUS
  const beads = new Map((census.ids.length > 0 ? await store.beads(census.ids) : []).map((bead) => [bead.id, bead]))
  return { ...census, sessions: census.ids.flatMap((id) => sessionOf(beads.get(id)) ?? []).filter((s) => !s.closed) }
})

/** Those that retention has not yet deleted, oldest first. */
export const closedSessions: Read<Array<Session>> = Effect.map(
  listBeads({ phases: ["wisps"], types: [SESSION], order: "oldest" }),
  (beads) => beads.flatMap((bead) => sessionOf(bead) ?? []),
)

/** Open or closed. */
export const readSession = (id: string): Read<Session | undefined> =>
  Effect.map(findBeads([id]), (found) => sessionOf(found.get(id)))

/** The open session with this id, name or alias. Inside a rig, the rig's name may be left out. */
export const sessionNamed = (
  sessions: ReadonlyArray<Session>,
  given: string,
  rig: string | undefined,
): Session | undefined => {
  const name = plainAddress(given)
  const having = (wanted: string) => sessions.find((session) => namesOf(session).includes(wanted))
  return (rig === undefined ? undefined : having(`${rig}/${name}`)) ?? having(name)
}

export const noSuchSession = (sessions: ReadonlyArray<Session>, name: string): Refusal => {
  const aliases = sessions.map(({ alias }) => alias)
  return new Refusal("not_found", `no session is called "${name}".${didYouMean(name, aliases)}`)
}

/** An open session by any of its names or by its agent's, or a closed one by its id. */
export const findSession = (place: Place, name: string): Read<Session> =>
  Effect.gen(function* () {
    const { sessions } = yield* readCensus
    const known = sessionNamed(sessions, name, place.rig?.name) ?? (yield* readSession(name))
    if (known) return known
    const { seatFor } = yield* Effect.promise(() => import("./seats.ts"))
    const seat = yield* attemptPromise(async () => seatFor(place, sessions, name))
    return isOpen(seat) ? seat : yield* new Refusal("not_found", `${seat.alias} has no session.`)
  })

/** The key under which a worker says, among its skills, which machine's sessions it runs. */
export const HOST_SKILL = "gc:host"

/** The machines that serve the city now, each with the id of the process that does. */
export const servingHosts: Effect.Effect<Array<{ host: string; instance: string }>, GcError, Queue> = Effect.flatMap(
  Queue,
  (queue) =>
    attemptPromise(async () =>
      (await queue.crew()).flatMap(({ [HOST_SKILL]: said }) => (said ? { host: said[0]!, instance: said[1]! } : [])),
    ),
)

const hostFile = (cityPath: string): string => join(cityPath, ".gc", "runtime", "host-id")

/** This machine's id in the city, once it has served that. Host names are neither stable nor unique. */
export const hostOf = (cityPath: string): string | undefined =>
  existsSync(hostFile(cityPath)) ? readFileSync(hostFile(cityPath), "utf8").trim() : undefined

export const makeHost = (cityPath: string): string => {
  const [file, id] = [hostFile(cityPath), randomUUID()]
  if (existsSync(file)) return hostOf(cityPath)!
  mkdirSync(dirname(file), { recursive: true })
  // A link is made whole or not at all, and never over another's.
  writeFileSync(`${file}.${id}`, `${id}\n`, { flush: true })
  try {
    linkSync(`${file}.${id}`, file)
  } finally {
    rmSync(`${file}.${id}`)
  }
  return id
}
