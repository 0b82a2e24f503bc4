import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { attempt, attemptPromise } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { orderedId } from "../../base/ids.ts"
import { stderrLogger } from "../../base/logger.ts"
import { cancelRun } from "../../engine/flow/runs.ts"
import { settle } from "../../engine/flow/settle.ts"
import { commit, Ledger } from "../../engine/ledger.ts"
import { Processes } from "../../engine/processes.ts"
import { Finishes } from "../../engine/read/finished.ts"
import { rootOf } from "../../engine/read/summary.ts"
import { sweepHourly } from "../../engine/retention/index.ts"
import { fire, firingId } from "../../engine/schedule/fire.ts"
import { findSchedule, readSchedules } from "../../engine/schedule/record.ts"
import { Store } from "../../engine/store.ts"
import { work, type WorkOptions, type WorkServices } from "../../engine/work.ts"
import type { Vars } from "../../formula/plan.ts"
import { Queue } from "../../queue/queue.ts"
import type { City } from "../config/city.ts"
import { cityVariables, type Host, THIS_PROCESS } from "../environment.ts"
import { mailAges, sweepMail } from "../mail/sweep.ts"
import { cityRetention } from "../retention.ts"
import { backendProblem, type Catalog, readCatalog } from "./catalog.ts"
import { chainIn, chainMetadata } from "./chain.ts"
import { checkParams, firingHandlers } from "./dispatch.ts"
import { chainOf, type FiringInput, type Tools } from "./firing.ts"
import { type HistoryQuery, type PastFiring, pastFiring, readHistory } from "./history.ts"
import type { Order } from "./order.ts"
import { idOf } from "./schedule.ts"
import { serveOrders } from "./serve.ts"
import { judge, type OrderStatus, statusOf, type Verdict } from "./status.ts"
import { sweep, type SweepRequest, type Swept } from "./sweep.ts"
import { defineOrder } from "./sync.ts"

/** Orders have slots of their own, so that they and a city's steps never wait for each other. */
const ORDER_SLOTS = 100

interface ByHand {
  readonly vars: Vars
  /** Run it whatever its `requires_backend` says. */
  readonly force: boolean
}

export interface OrdersService {
  /** The orders as they are when this is first asked for. */
  readonly catalog: Effect.Effect<Catalog, GcError>
  readonly list: Effect.Effect<ReadonlyArray<OrderStatus>, GcError>
  /** Runs the checks of conditions, and fires nothing. */
  readonly check: Effect.Effect<ReadonlyArray<OrderStatus & Verdict>, GcError>
  /** Fires an order whatever its trigger and its open work, in this process, and waits for that to end. */
  run(order: Order, request: ByHand): Effect.Effect<PastFiring, GcError>
  history(query: HistoryQuery): Effect.Effect<ReadonlyArray<PastFiring>, GcError>
  sweep(request: SweepRequest): Effect.Effect<Swept, GcError>
  /** Runs a queue worker that also fires the city's orders and applies its retention, until the scope closes, and gives its id. */
  work(options?: WorkOptions): Effect.Effect<string, GcError, Scope.Scope>
}

export class Orders extends Context.Tag("gascity/Orders")<Orders, OrdersService>() {}

const runByHand = (tools: Tools, catalog: Catalog, order: Order, { vars, force }: ByHand) =>
  Effect.gen(function* () {
    const { store } = tools.ledger.committer
    const problem = force ? undefined : backendProblem(order, store.name)
    if (problem)
      return yield* new Refusal("conflict", `order "${order.name}" cannot run: ${problem}. --force allows it.`)
    yield* attempt(() => checkParams(order, vars))
    const occasion = orderedId("by-hand")
    const id = firingId({ kind: "order", name: order.scopedName }, occasion)
    const input: FiringInput = { order: order.scopedName, vars, causes: chainIn(tools.ledger.actor) }
    // The worker is there first, so the commit that fires also claims the firing for this process.
    yield* work({ only: { family: id }, handlers: firingHandlers(tools, () => catalog), commands: false, graceMs: 0 })
    const lastSeq = yield* attemptPromise(() => store.lastSeq())
    const start = attemptPromise(() =>
      tools.ledger.committer.submit(
        tools.ledger.actor,
        (draft) => {
          defineOrder(draft, catalog, order, store.name, lastSeq)
          fire(draft, findSchedule(draft, idOf(order))!, {
            occasion,
            input: JSON.stringify(input),
            metadata: chainMetadata(chainOf(input)),
          })
          settle(draft)
        },
        id,
      ),
    )
    const ended = attemptPromise(() => new Finishes(tools.ledger).of(id))
    // Someone who presses Ctrl-C does not want a worker to run it later.
    const cancel = Effect.ignore(commit((draft) => cancelRun(draft, id)))
    return pastFiring(
      rootOf(yield* Effect.onInterrupt(Effect.zipRight(Effect.uninterruptible(start), ended), () => cancel)),
    )
  }).pipe(Effect.scoped)

/** `host` is for a process that serves several cities, and so has no one store in its environment. */
export const ordersLayer = (city: City, host: Host = THIS_PROCESS): Layer.Layer<Orders, never, WorkServices | Store> =>
  Layer.effect(
    Orders,
    Effect.gen(function* () {
      const tools = { ledger: yield* Ledger, processes: yield* Processes, host }
      const services = Context.pick(Ledger, Processes, Queue, Store)(yield* Effect.context<WorkServices | Store>())
      const catalog = yield* Effect.cached(attempt(() => readCatalog(city)))
      const list = Effect.gen(function* () {
        const known = yield* catalog
        const stored = yield* attemptPromise(() => readSchedules(tools.ledger.committer.store, "order"))
        const schedules = new Map(stored.map((schedule) => [schedule.name, schedule]))
        return [...known.orders].map(([name, order]) => statusOf(tools, known, order, schedules.get(name)))
      })
      const judged = (known: Catalog) => (status: OrderStatus) =>
        attemptPromise(async (signal) => ({ ...status, ...(await judge(tools, known, status, signal)) }))
      return {
        catalog,
        list,
        check: Effect.flatMap(Effect.zip(list, catalog), ([all, known]) =>
          Effect.forEach(all, judged(known), { concurrency: 8 }),
        ),
        run: (order, request) =>
          Effect.flatMap(catalog, (known) => Effect.provide(runByHand(tools, known, order, request), services)),
        history: (query) => Effect.provide(readHistory(query), services),
        sweep: (request) => Effect.provide(sweep(city, request), services),
        work: (options = {}) =>
          Effect.gen(function* () {
            const retention = yield* attempt(() => cityRetention(city))
            const logger = options.logger ?? stderrLogger
            const clearMail = Effect.provide(sweepMail(yield* attempt(() => mailAges(city))), services)
            yield* Effect.provide(
              sweepHourly((signal) => Effect.runPromise(clearMail, { signal }), logger),
              services,
            )
            const ours = yield* serveOrders(tools, city, logger)
            const forOrders = { ...options, handlers: ours, commands: false, concurrency: ORDER_SLOTS, upkeep: false }
            yield* Effect.provide(work(forOrders), services)
            return yield* Effect.provide(
              work({ retention, variables: cityVariables(city, host), ...options }),
              services,
            )
          }),
      }
    }),
  )
