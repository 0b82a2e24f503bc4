// Whether a claim's assignee is one of this city's. Names must match exactly: another city's may differ only by a prefix.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import type { Store } from "../../engine/store.ts"
import type { Agent, Roster } from "../config/agents.ts"
import { closedSessions, readCensus } from "../sessions/read.ts"
import { type Identity, namesOf } from "../sessions/record.ts"
import { namedSeats, poolSeats } from "../sessions/seats.ts"

export interface Provenance {
  readonly verdict: "local" | "foreign" | "unknown"
  readonly reason: "roster" | "session_record" | "absent_from_roster" | "no_config" | "lookup_failed"
  /** The session's id, or why there is no answer. */
  readonly detail?: string
}

/** Those of a pool's seats that could have this name: the ones from its list of names, and the one of that number. */
const seatsLike = (roster: Roster, agent: Agent, identity: string): Array<Identity> => {
  const [seat, limit] = [poolSeats(roster, agent), agent.settings.integer("max_active_sessions") ?? -1]
  const slots = [1, Number(/-([1-9]\d{0,5})$/.exec(identity)?.[1] ?? 1)]
  for (let slot = 1; seat(slot).alias !== `${agent.address}-${slot}`; slot++) slots.push(slot)
  return slots.filter((slot) => limit < 0 || slot <= limit).map(seat)
}

const isOnRoster = (roster: Roster, identity: string): boolean => {
  const pools = roster.agents.filter(({ isPool }) => isPool)
  const seats = [...namedSeats(roster), ...pools.flatMap((agent) => seatsLike(roster, agent, identity))]
  return [
    ...roster.agents.map(({ address }) => address),
    ...seats.flatMap(({ alias, name }) => [alias, name]),
  ].includes(identity)
}

export const provenanceOf = (roster: Roster, identity: string): Effect.Effect<Provenance, GcError, Store> =>
  Effect.gen(function* () {
    if (yield* attempt(() => isOnRoster(roster, identity))) return { verdict: "local", reason: "roster" }
    const sessions = [...(yield* readCensus).sessions, ...(yield* closedSessions)]
    const known = sessions.find((session) => namesOf(session).includes(identity))
    return known
      ? { verdict: "local", reason: "session_record", detail: known.id }
      : { verdict: "foreign", reason: "absent_from_roster" }
  })
