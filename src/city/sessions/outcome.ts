// Waiting for a request to take effect, and seeing to a stop when no supervisor will.
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { formatDuration } from "../../base/duration.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import type { Store } from "../../engine/store.ts"
import type { Queue } from "../../queue/queue.ts"
import type { City } from "../config/city.ts"
import { troubleOf } from "./census.ts"
import { hostOf, readCensus, readSession, servingHosts } from "./read.ts"
import type { Session } from "./record.ts"
import type { Stage } from "./stage.ts"
import { awaitAnswer } from "./target.ts"
import { describeTrouble } from "./trouble.ts"

type Outcome<A> = Effect.Effect<A, GcError, Store | Ledger | Queue>
type Life = Pick<Session, "id" | "epoch">

export const NOT_SERVED = 'the city is not running. Start it with "gc start"'

export const isServed: Effect.Effect<boolean, GcError, Queue> = Effect.map(servingHosts, (hosts) => hosts.length > 0)

/** The session once it runs, in this life or a later one. A start that fails is refused with the reason. */
export const awaitStart = ({ id, epoch }: Life, timeoutMs: number): Outcome<Session> =>
  Effect.gen(function* () {
    const runs = ({ life }: Session): boolean => life?.incarnation !== undefined && !life.ending
    const answer = Effect.map(readSession(id), (now) =>
      now && (runs(now) || now.closed || (!now.life && now.epoch > epoch && now.ended?.failed)) ? now : undefined,
    )
    const served = yield* isServed
    const session = yield* served ? awaitAnswer(answer, timeoutMs) : answer
    if (session && runs(session)) return session
    const late = served ? `it has not started in ${formatDuration(timeoutMs)}. See: gc status` : `${NOT_SERVED}.`
    return yield* new Refusal("conflict", session?.ended?.reason ?? late)
  })

const STOP_MS = 30_000
const GRACE_MS = 5000

/** Whether the life has ended. If its machine is this one and no supervisor runs here, this ends it. */
export const awaitEnd = (city: City, { id, epoch }: Life, runtimeFor: Stage["runtime"]): Outcome<boolean> =>
  Effect.gen(function* () {
    const session = yield* readSession(id)
    if (!session?.life?.ending || session.epoch !== epoch) return true
    const { host, runtime } = session.life
    if ((yield* servingHosts).some((serving) => serving.host === host)) {
      const isOver = Effect.map(readSession(id), (now) => !now?.life || now.epoch !== epoch || undefined)
      return (yield* awaitAnswer(isOver, STOP_MS)) ?? false
    }
    if (host !== hostOf(city.path)) return false
    const [{ stopProcess }, { assignedTo }, { endLife }] = yield* Effect.promise(() =>
      Promise.all([import("./jobs.ts"), import("./demand.ts"), import("./lifecycle.ts")]),
    )
    const stopped = yield* Effect.isSuccess(stopProcess(yield* runtimeFor(runtime), session, GRACE_MS))
    const assigned = (yield* assignedTo(session)).map((bead) => bead.id)
    if (stopped) yield* commit((draft) => endLife(draft, session, assigned, { maxRestarts: 0, windowMs: Infinity }))
    return stopped
  })

const [NOTICE_MS, FIRST_START_MS] = [250, 3000]

/** What someone who has just given an agent work should know. An agent that has never started is watched doing so. */
export const prospects = (agent: string): Outcome<string | undefined> =>
  Effect.gen(function* () {
    if (!(yield* isServed)) return `the work is kept, but ${NOT_SERVED}.`
    const verdict = (isEnough: (sessions: ReadonlyArray<Session>) => boolean) =>
      Effect.map(readCensus, (roll) =>
        troubleOf(roll, agent) || roll.proven.includes(agent) || isEnough(roll.sessions) ? roll : undefined,
      )
    const isBegun = (sessions: ReadonlyArray<Session>): boolean => sessions.some(({ template }) => template === agent)
    const roll =
      (yield* verdict(() => false)) ??
      ((yield* awaitAnswer(verdict(isBegun), NOTICE_MS)) &&
        (yield* awaitAnswer(
          verdict(() => false),
          FIRST_START_MS,
        )))
    const trouble = roll && troubleOf(roll, agent)
    const isFailing = trouble && (trouble.until > Date.now() || !roll.proven.includes(agent))
    return isFailing ? `${agent} ${describeTrouble(trouble, Date.now())}` : undefined
  })
