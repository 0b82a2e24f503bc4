// Sessions on a machine whose supervisor has gone. Its agents may well be working on, so for a long time nothing is
// done. After that their claims are released, which fences them, and the machine stops them when it is back.
import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { commit } from "../../engine/ledger.ts"
import type { RuntimeError } from "../runtime/service.ts"
import { changeCensus } from "./census.ts"
import { assignedTo } from "./demand.ts"
import { beginEnding, endLife } from "./lifecycle.ts"
import { type Roll, readCensus, servingHosts } from "./read.ts"
import { getSession, type Session } from "./record.ts"
import type { Services, Stage } from "./stage.ts"
import type { Patience } from "./trouble.ts"

export const ABSENCE_MS = 600_000

const giveUp = (session: Session, reason: string, patience: Patience) =>
  Effect.gen(function* () {
    const { host, runtime, incarnation } = session.life!
    yield* commit((draft) => {
      const now = getSession(draft, session.id)
      if (now.epoch !== session.epoch || !now.life) return
      beginEnding(draft, now, now.life.ending ?? { reason, next: "rest" })
      const isKnown = (stray: { incarnation: string }): boolean => stray.incarnation === incarnation
      if (incarnation !== undefined)
        changeCensus(draft, ({ strays }) => ({
          strays: strays.some(isKnown) ? strays : [...strays, { host, runtime, incarnation, name: session.name }],
        }))
    })
    const assigned = (yield* assignedTo(session)).map(({ id }) => id)
    yield* commit((draft) => endLife(draft, session, assigned, patience))
  })

/** For a store whose record of what runs is from another time, on whichever machine. */
export const abandonAll = (reason: string): Effect.Effect<void, GcError, Services> =>
  Effect.flatMap(readCensus, ({ sessions }) =>
    Effect.forEach(
      sessions.filter(({ life }) => life),
      (session) => giveUp(session, reason, { maxRestarts: 0, windowMs: 0 }),
      { discard: true },
    ),
  )

/** Gives when to call it again. */
export const absenceWatcher = (stage: Stage) => {
  let [missingSince, lookedAt] = [new Map<string, number>(), -Infinity]
  return ({ sessions }: Roll, now: number): Effect.Effect<number, GcError, Services> =>
    Effect.gen(function* () {
      const { patrolMs } = stage.config().rules
      const elsewhere = sessions.filter(({ life }) => life && life.host !== stage.host)
      if (elsewhere.length === 0) missingSince.clear()
      else if (now >= lookedAt + patrolMs) {
        const present = new Set((yield* servingHosts).map(({ host }) => host))
        const missing = elsewhere.filter(({ life }) => !present.has(life!.host))
        missingSince = new Map(missing.map(({ life }) => [life!.host, missingSince.get(life!.host) ?? now]))
        lookedAt = now
        for (const session of missing)
          if (now - missingSince.get(session.life!.host)! >= ABSENCE_MS)
            yield* giveUp(session, "its machine has been away too long", stage.config().rules)
      }
      return elsewhere.length === 0 ? Infinity : lookedAt + patrolMs
    })
}

export const stopStrays = (stage: Stage, { strays }: Roll): Effect.Effect<void, GcError | RuntimeError, Services> =>
  Effect.forEach(
    strays.filter(({ host }) => host === stage.host),
    (stray) =>
      Effect.gen(function* () {
        yield* (yield* stage.runtime(stray.runtime)).stop(stray)
        const others = (all: Roll["strays"]) => all.filter(({ incarnation }) => incarnation !== stray.incarnation)
        yield* commit((draft) => changeCensus(draft, (census) => ({ strays: others(census.strays) })))
      }),
    { discard: true, concurrency: "unbounded" },
  )
