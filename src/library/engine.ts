// The engine behind promises.
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { attemptPromise } from "../base/attempt.ts"
import type { Awaitable } from "../base/awaitable.ts"
import type { Clock } from "../base/clock.ts"
import { type GcError, Refusal } from "../base/errors.ts"
import { harmless, type Logger, stderrLogger } from "../base/logger.ts"
import { commit, Ledger } from "../engine/ledger.ts"
import { Finishes } from "../engine/read/finished.ts"
import { COMMAND_TASK } from "../engine/run.ts"
import type { StoreSource } from "../engine/store.ts"
import { work, type WorkOptions, type WorkServices } from "../engine/work.ts"
import type { Handlers } from "../engine/worker/handler.ts"
import type { Vars } from "../formula/plan.ts"
import { Queue } from "../queue/queue.ts"
import { adapt, withChildren } from "./adapt.ts"
import { definitionOf, type Runnable } from "./definition.ts"
import { type History, history, retentionOf, type RetentionOptions } from "./history.ts"
import { checkNames } from "./limits.ts"
import { checkOptions } from "./options.ts"
import { Handle, type RunHandle } from "./run.ts"
import { type Scheduling, scheduling } from "./schedule.ts"
import { start, type StartOptions, startSync } from "./start.ts"

export interface EngineOptions {
  /** A `postgres://` or `mysql://` URL, the path of a SQLite file, `":memory:"`, or your own `pg` pool or `better-sqlite3` database. */
  readonly store: StoreSource
  /** The workflows that this process's workers can run. Those from `gascity-ts/effect` need `withServices` first. */
  readonly workflows?: ReadonlyArray<Runnable & { readonly "~services"?: never }>
  /** For trouble that the engine works around by itself. Default: standard error. */
  readonly logger?: Logger
  /** How long the store keeps what has ended. This engine's workers apply it. */
  readonly retention?: RetentionOptions
  /** Makes spans and metrics with `@opentelemetry/api`, which must be installed. Default false. */
  readonly telemetry?: boolean
  /** In place of the system's, for tests. */
  readonly clock?: Clock
}

export type WorkerOptions = Pick<WorkOptions, "concurrency" | "leaseMs" | "graceMs" | "commands">

export interface Worker {
  /** Takes no more steps, waits up to `graceMs` for those running, then aborts them and gives them back. */
  stop(): Promise<void>
}

export interface Engine extends Scheduling, History {
  /** Starts a queue worker in this process. It keeps the process alive until it is stopped. */
  work(options?: WorkerOptions): Promise<Worker>
  /** Resolves once the run is stored. Any worker that has the workflow will do it. */
  start<Input, Outputs>(
    workflow: Runnable<Input, Outputs>,
    ...rest: undefined extends Input
      ? [input?: NoInfer<Input>, options?: StartOptions]
      : [input: NoInfer<Input>, options?: StartOptions]
  ): Promise<RunHandle<Outputs>>
  /** `start` inside a better-sqlite3 transaction, whose function cannot wait for a promise. */
  startSync<Input, Outputs>(
    workflow: Runnable<Input, Outputs>,
    input: NoInfer<Input>,
    options: StartOptions & { readonly transaction: object },
  ): RunHandle<Outputs>
  /** A run by its id. Give its workflow to have its outputs typed. */
  run<Outputs = Record<string, unknown>>(id: string, workflow?: Runnable<never, Outputs>): RunHandle<Outputs>
  /** Stops this engine's workers and lets go of the store. Runs go on wherever another worker is. */
  close(): Promise<void>
}

/** Rejects with the error itself, not with Effect's wrapper around it. */
export const run = async <A>(effect: Effect.Effect<A, GcError>): Promise<A> => {
  const exit = await Effect.runPromiseExit(effect)
  if (Exit.isFailure(exit)) throw Cause.squash(exit.cause)
  return exit.value
}

/** Acquires something, and gives it with the function that releases it. */
export const acquire = async <A>(effect: Effect.Effect<A, GcError, Scope.Scope>): Promise<[A, () => Promise<void>]> => {
  const scope = Effect.runSync(Scope.make())
  let closing: Promise<void> | undefined
  const release = (): Promise<void> => (closing ??= run(Scope.close(scope, Exit.void)))
  try {
    return [await run(Scope.extend(effect, scope)), release]
  } catch (error) {
    await release()
    throw error
  }
}

const handlersOf = (workflows: ReadonlyArray<Runnable>): Map<string, Handlers> => {
  checkNames(workflows.flatMap((workflow) => workflow[definitionOf]().named))
  const byTask = new Map<string, Handlers>()
  for (const workflow of workflows) {
    const { handled, handlers } = workflow[definitionOf]()
    if (byTask.has(handled.task)) {
      throw new Refusal("conflict", `Two workflows are named "${workflow.name}". Give one another name or a version.`)
    }
    byTask.set(handled.task, handlers)
  }
  return byTask
}

/** Stores now what all runs of a workflow share. An application's transaction that added it would hold up the others. */
const introduce = (workflows: ReadonlyArray<Runnable>): Effect.Effect<void, GcError, Ledger | Queue> =>
  Effect.gen(function* () {
    const [definitions, queue] = [workflows.map((workflow) => workflow[definitionOf]()), yield* Queue]
    if (definitions.length === 0) return
    yield* commit((draft) => definitions.map(({ bundle }) => draft.pin(bundle)))
    yield* attemptPromise(() => queue.declare([COMMAND_TASK, ...definitions.map(({ handled }) => handled.task)]))
  })

export const openEngineOn = async (
  layer: Layer.Layer<WorkServices, GcError>,
  options: EngineOptions,
  /** What a city sets for every worker on its store. */
  imposed: Pick<WorkOptions, "retention" | "variables"> = {},
): Promise<Engine> => {
  checkOptions("openEngine", options, ["store", "workflows", "logger", "retention", "telemetry", "clock"])
  if (options.logger !== undefined && typeof options.logger?.warn !== "function")
    throw new Refusal("invalid_argument", "A logger must have a warn method.")
  const logger = harmless(options.logger ?? stderrLogger)
  const telemetry = options.telemetry ? new (await import("./telemetry.ts")).Telemetry() : undefined
  const workflows = withChildren(options.workflows ?? [])
  const handlers = handlersOf(telemetry ? adapt(workflows, (own) => telemetry.tracing(own)) : workflows)
  const retention = retentionOf(options.retention)
  const commands = workflows.some((workflow) => workflow[definitionOf]().usesCommands)
  const [services, release] = await acquire(
    Effect.tap(Layer.build(layer), (built) => Effect.provide(introduce(workflows), built)),
  )
  const ledger = Context.get(services, Ledger)
  telemetry?.countRuns(ledger.committer)
  const checking = workflows.map((workflow) => workflow[definitionOf]()).filter(({ payloads }) => payloads.length > 0)
  const forRuns = { ledger, queue: Context.get(services, Queue), finishes: new Finishes(ledger), checking }
  const workers = new Set<Promise<() => Promise<void>>>()
  const warned = new Set<string>()
  let closing: Promise<void> | undefined

  const warnIfUnserved = (workflow: Runnable): void => {
    const { task } = workflow[definitionOf]().handled
    if (workers.size === 0 || handlers.has(task) || warned.has(task)) return
    warned.add(task)
    logger.warn(`"${workflow.name}" is not among this engine's workflows, so its runs wait for another worker.`)
  }

  const traced = <Id extends Awaitable<string>>({ name }: Runnable, begin: (trace?: Vars) => Id): Id =>
    telemetry ? telemetry.starting(name, begin) : begin()

  return {
    ...scheduling(ledger),
    ...history(ledger),
    async start(workflow: Runnable, input?: unknown, startOptions: StartOptions = {}) {
      warnIfUnserved(workflow)
      const id = await traced(workflow, (trace) => start(ledger, workflow, input, startOptions, trace))
      return new Handle(forRuns, id, workflow)
    },
    startSync: (workflow, input, startOptions) =>
      new Handle(
        forRuns,
        traced(workflow, (trace) => startSync(ledger, workflow, input, startOptions, trace)),
        workflow,
      ),
    run: (id, workflow) => new Handle(forRuns, id, workflow),
    async work(workOptions = {}) {
      checkOptions("work", workOptions, ["concurrency", "leaseMs", "graceMs", "commands"])
      if (closing) throw new Refusal("closed", "The engine is closed.")
      const starting = acquire(
        Effect.provide(work({ commands, ...workOptions, handlers, logger, retention, ...imposed }), services),
      ).then(([, stop]) => stop)
      workers.add(starting)
      const stop = await starting.catch((error: unknown) => {
        workers.delete(starting)
        throw error
      })
      return { stop: () => stop().finally(() => workers.delete(starting)) }
    },
    close: () =>
      (closing ??= Promise.allSettled([...workers].map(async (starting) => (await starting)())).then(release)),
  }
}
