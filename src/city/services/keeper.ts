// Keeping a city's services running, as its config and its operator ask.
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import { formatDuration } from "../../base/duration.ts"
import { messageOf } from "../../base/errors.ts"
import type { Logger } from "../../base/logger.ts"
import type { Processes } from "../../engine/processes.ts"
import { backoff } from "../../queue/backoff.ts"
import type { Roster } from "../config/agents.ts"
import type { City } from "../config/city.ts"
import { watchFiles } from "../config/watch.ts"
import type { Host } from "../environment.ts"
import { type Report, boardOf, makeBoard, postReport, readRequest } from "./board.ts"
import { type Service, declaredServices, isRunnable } from "./declared.ts"
import { launch, probe } from "./process.ts"

const RESTART = { initialMs: 1000, maxMs: 60_000 }
/** One that was ready for this long starts its count of failures afresh. */
const STEADY_MS = 60_000
const [START_MS, READY_PROBE_MS] = [30_000, 10_000]
/** Often at first, and then once a second. */
const STARTING_PROBES = Schedule.union(Schedule.exponential(25, 1.3), Schedule.spaced(1000))
const MISSES_ALLOWED = 2

export interface Keeping extends Host {
  readonly roster: () => Roster
  readonly logger: Logger
}

/** Ends only by failing, with what is wrong. */
const watchHealth = (healthy: Effect.Effect<void, string>, ready: Effect.Effect<void>): Effect.Effect<never, string> =>
  Effect.gen(function* () {
    yield* Effect.retry(healthy, Schedule.upTo(STARTING_PROBES, START_MS)).pipe(
      Effect.mapError((why) => `was not ready after ${formatDuration(START_MS)}: ${why}`),
    )
    yield* ready
    return yield* Effect.retry(Effect.delay(healthy, READY_PROBE_MS), { times: MISSES_ALLOWED }).pipe(
      Effect.mapError((why) => `stopped being healthy: ${why}`),
      Effect.forever,
    )
  })

const keep = (city: City, keeping: Keeping, service: Service, request: string | undefined) =>
  Effect.gen(function* () {
    const { name, healthPath } = service
    let [failures, reason]: [number, string | undefined] = [0, undefined]
    for (let restarts = 0; ; restarts++) {
      const say = (report: Pick<Report, "state" | "reason" | "pid" | "socket">): Effect.Effect<void> =>
        Effect.try({
          try: () => postReport(city.path, name, { ...report, restarts, request, at: Date.now() }),
          catch: messageOf,
        }).pipe(Effect.catchAll((why) => Effect.sync(() => keeping.logger.warn(`service ${name}: ${why}`))))
      let readyAt = Infinity
      const why = yield* Effect.gen(function* () {
        const { pid, socket, ended } = yield* launch(city, keeping, service)
        yield* say({ state: "starting", reason, pid, socket })
        const ready = Effect.flatMap(Clock.currentTimeMillis, (now) => {
          readyAt = now
          return say({ state: "ready", pid, socket })
        })
        return yield* Effect.raceFirst(
          Effect.promise(() => ended),
          watchHealth(probe(socket, healthPath), ready),
        )
      }).pipe(Effect.merge, Effect.scoped)
      failures = (yield* Clock.currentTimeMillis) - readyAt > STEADY_MS ? 1 : failures + 1
      if (failures === 1 || reason !== `it ${why}`)
        keeping.logger.warn(`service ${name} ${why}, and will be started again`)
      yield* say({ state: "degraded", reason: (reason = `it ${why}`) })
      yield* Effect.sleep(backoff(RESTART, failures, name))
    }
  })

/** Until the scope closes. The result is to be called when the config has been read again. */
export const keepServices = (keeping: Keeping): Effect.Effect<() => void, never, Processes | Scope.Scope> =>
  Effect.gen(function* () {
    const { logger } = keeping
    const changed = yield* Effect.makeLatch(true)
    const wake = (): void => changed.unsafeOpen()
    /** By all that would restart a service if it changed. */
    const kept = new Map<string, Fiber.RuntimeFiber<unknown>>()
    const watchRequests = yield* Effect.once(
      Effect.suspend(() => {
        const { path } = keeping.roster().city
        makeBoard(path)
        return watchFiles([boardOf(path)], /\.restart$/, wake, logger)
      }),
    )
    const reconcile = Effect.gen(function* () {
      const roster = keeping.roster()
      const { city } = roster
      const services = declaredServices(roster).filter(isRunnable)
      if (services.length > 0) yield* watchRequests
      const wanted = new Map(
        services.map((service) => {
          const request = readRequest(city.path, service.name)
          return [
            JSON.stringify([service, request, city.workspace.table("env")]),
            keep(city, keeping, service, request),
          ]
        }),
      )
      for (const [key, fiber] of kept) {
        if (wanted.has(key)) continue
        yield* Fiber.interrupt(fiber)
        kept.delete(key)
      }
      for (const [key, work] of wanted) if (!kept.has(key)) kept.set(key, yield* Effect.forkScoped(work))
    }).pipe(Effect.catchAllDefect((error) => Effect.sync(() => logger.warn(`services: ${messageOf(error)}`))))
    yield* Effect.forkScoped(Effect.forever(Effect.all([changed.await, changed.close, reconcile])))
    return wake
  })
