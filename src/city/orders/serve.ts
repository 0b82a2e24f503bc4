// Keeping a city's orders alive in a worker: their files, their conditions and their events.
// Those that go by the clock need nothing here, since their alarms are in the store.
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import { attempt, attemptPromise } from "../../base/attempt.ts"
import { formatDiagnostic } from "../../base/diagnostic.ts"
import type { GcError } from "../../base/errors.ts"
import type { Logger } from "../../base/logger.ts"
import { SHORTEST_FOR_EVENTS } from "../../engine/retention/policy.ts"
import type { Handlers } from "../../engine/worker/handler.ts"
import { type City, readCity } from "../config/city.ts"
import { orderLayers } from "../config/order-layers.ts"
import { cityDirectories, CONFIG_NAMES, SETTLE_MS, watchFiles } from "../config/watch.ts"
import { type Catalog, readCatalog } from "./catalog.ts"
import { firingHandlers } from "./dispatch.ts"
import type { Tools } from "./firing.ts"
import { patrol } from "./on-condition.ts"
import { answerEvents } from "./on-event.ts"
import { syncOrders } from "./sync.ts"

const RETRY_MS = 1000
/** Each start moves the cursors of quiet orders on, well before retention can reach them. */
const RESTART_EVENTS_MS = SHORTEST_FOR_EVENTS / 2
const CHECKS_AT_ONCE = 8

const directoriesOf = (city: City): Array<string> => [
  ...cityDirectories(city),
  ...orderLayers(city).flatMap(({ directory }) => [directory, dirname(directory)]),
]

/** Unlike `attemptPromise`, an interruption waits for `body` to end, so that no check outlives the worker. */
const stoppable = <A>(body: (signal: AbortSignal) => Promise<A>): Effect.Effect<A, GcError> =>
  Effect.suspend(() => {
    let running: Promise<unknown> | undefined
    const ended = Effect.promise(() => Promise.allSettled([running]))
    return attemptPromise((signal) => (running = body(signal))).pipe(Effect.onInterrupt(() => ended))
  })

/** Serves until the scope closes. It resolves once the orders are in the store, with the handlers for a worker. */
export const serveOrders = (
  tools: Tools,
  first: City,
  logger: Logger,
): Effect.Effect<Map<string, Handlers>, never, Scope.Scope> =>
  Effect.gen(function* () {
    const { ledger } = tools
    const [changed, ready] = [yield* Effect.makeLatch(), yield* Effect.makeLatch()]
    const checks = yield* Effect.makeSemaphore(CHECKS_AT_ONCE)
    let current: Catalog | undefined
    /** The last catalog that had each order, for a firing that was queued before its file went. */
    const lastSeen = new Map<string, Catalog>()
    let directories: ReadonlyArray<string> = [first.path]
    let said = new Set<string>()
    const warn = (message: string): void => {
      if (!said.has(message)) logger.warn(message)
      said.add(message)
    }
    const sleep = (millis: number): Effect.Effect<void> =>
      Effect.async((resume) => Effect.sync(ledger.committer.clock.after(millis, () => resume(Effect.void))))
    const persistently = <A>(effect: Effect.Effect<A, GcError>): Effect.Effect<A> =>
      Effect.catchAll(effect, ({ message }) => {
        warn(`${message} Orders will keep trying.`)
        return Effect.zipRight(sleep(RETRY_MS), persistently(effect))
      })

    /** A config that cannot be read leaves the orders as they were. */
    const reload = Effect.gen(function* () {
      const city = attempt(() => readCity(first.path))
      yield* Effect.ignore(Effect.flatMap(city, (found) => attempt(() => (directories = directoriesOf(found)))))
      // Files are read after they are watched, so no change falls between the two.
      yield* watchFiles(directories, CONFIG_NAMES, () => changed.unsafeOpen(), logger)
      current = yield* Effect.flatMap(city, (found) => attempt(() => readCatalog(found)))
      for (const name of lastSeen.keys()) if (current.isTurnedOff(name)) lastSeen.delete(name)
      for (const name of current.orders.keys()) lastSeen.set(name, current)
      const { strays } = current
      const problems = current.problems.map((problem) =>
        formatDiagnostic(strays.includes(problem) ? { ...problem, severity: "warning" } : problem),
      )
      for (const problem of problems) warn(problem)
      said = new Set(problems)
    }).pipe(Effect.catchAll(({ message }) => Effect.sync(() => warn(message))))

    /** Formulas and agents are not watched, so orders that are held for lack of one are looked at again. */
    const awaitRepairs = ({ unworkable, patrolMs }: Catalog): Effect.Effect<void> =>
      Effect.gen(function* () {
        while (unworkable.size > 0) {
          yield* sleep(patrolMs)
          const now = yield* Effect.option(attempt(() => readCatalog(readCity(first.path)).unworkable))
          if (now._tag === "Some" && [...unworkable.keys()].some((name) => !now.value.has(name))) yield* changed.open
        }
      })

    const follow = (catalog: Catalog): Effect.Effect<unknown> => {
      const orders = [...catalog.orders.values()]
      const patrols = orders
        .filter(({ trigger }) => trigger.kind === "condition")
        .map((order) =>
          persistently(checks.withPermits(1)(stoppable((signal) => patrol(tools, catalog, order, signal)))).pipe(
            Effect.map((trouble) => trouble && warn(`Order ${order.scopedName}: ${trouble}`)),
            Effect.zipRight(sleep(catalog.patrolMs)),
            Effect.forever,
          ),
        )
      const answering = persistently(stoppable((signal) => answerEvents(ledger, orders, { warn }, signal)))
      const events = Effect.forever(
        Effect.raceFirst(Effect.zipRight(answering, Effect.never), sleep(RESTART_EVENTS_MS)),
      )
      return Effect.all([events, awaitRepairs(catalog), ...patrols], { concurrency: "unbounded", discard: true })
    }

    const untilChanged = Effect.gen(function* () {
      yield* changed.close
      yield* reload
      const catalog = current
      if (catalog) yield* persistently(stoppable(() => syncOrders(ledger, catalog)))
      if (catalog) yield* Effect.forkScoped(follow(catalog))
      yield* ready.open
      yield* changed.await
      yield* Effect.sleep(SETTLE_MS)
    })
    const serving = yield* Effect.forkScoped(Effect.forever(Effect.scoped(untilChanged)))
    yield* Effect.raceFirst(ready.await, Fiber.join(serving))
    // Another process may have seen a new order first.
    return firingHandlers(tools, (name) => lastSeen.get(name) ?? readCatalog(readCity(first.path)))
  })
