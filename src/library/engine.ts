// The engine behind promises.
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { type GcError, Refusal } from "../base/errors.ts"
import { derivedId, orderedId } from "../base/ids.ts"
import { encodeValue } from "../base/json.ts"
import { type Logger, stderrLogger } from "../base/logger.ts"
import { startRun } from "../engine/flow/runs.ts"
import { Ledger } from "../engine/ledger.ts"
import { Finishes } from "../engine/read/finished.ts"
import { work, type WorkOptions, type WorkServices } from "../engine/work.ts"
import type { Handlers } from "../engine/worker/handler.ts"
import { definitionOf, type Runnable } from "./definition.ts"
import { checkOptions } from "./options.ts"
import { type RunHandle, runHandle } from "./run.ts"

export interface EngineOptions {
  /** The path of a SQLite file, which is made if need be, or `":memory:"`. */
  readonly store: string
  /** The workflows that this process's workers can run. */
  readonly workflows?: ReadonlyArray<Runnable>
  /** For trouble that the engine works around by itself. Default: standard error. */
  readonly logger?: Logger
}

export interface StartOptions {
  /** Starting the workflow again with this key gives the same run. With other input, that is an error. */
  readonly key?: string
  /** From 0, the most urgent, to 4. Default 2. */
  readonly priority?: number
  /** Run steps even though what they need has failed. The run still fails. */
  readonly keepGoing?: boolean
}

export type WorkerOptions = Pick<WorkOptions, "concurrency" | "leaseMs" | "graceMs" | "commands">

export interface Worker {
  /** Takes no more steps, waits up to `graceMs` for those running, then aborts them and gives them back. */
  stop(): Promise<void>
}

export interface Engine {
  /** Starts a queue worker in this process. It keeps the process alive until it is stopped. */
  work(options?: WorkerOptions): Promise<Worker>
  /** Resolves once the run is stored. Any worker that has the workflow will do it. */
  start<Input, Outputs>(
    workflow: Runnable<Input, Outputs>,
    ...rest: undefined extends Input
      ? [input?: NoInfer<Input>, options?: StartOptions]
      : [input: NoInfer<Input>, options?: StartOptions]
  ): Promise<RunHandle<Outputs>>
  /** A run by its id. Give its workflow to have its outputs typed. */
  run<Outputs = Record<string, unknown>>(id: string, workflow?: Runnable<never, Outputs>): RunHandle<Outputs>
  /** Stops this engine's workers and lets go of the store. Runs go on wherever another worker is. */
  close(): Promise<void>
}

/** Rejects with the error itself, not with Effect's wrapper around it. */
const run = async <A>(effect: Effect.Effect<A, GcError>): Promise<A> => {
  const exit = await Effect.runPromiseExit(effect)
  if (Exit.isFailure(exit)) throw Cause.squash(exit.cause)
  return exit.value
}

/** Acquires something, and gives it with the function that releases it. */
const acquire = async <A>(effect: Effect.Effect<A, GcError, Scope.Scope>): Promise<[A, () => Promise<void>]> => {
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
  const byTask = new Map<string, Handlers>()
  for (const workflow of new Set(workflows)) {
    const { handled, handlers } = workflow[definitionOf]()
    if (byTask.has(handled.task)) {
      throw new Refusal("conflict", `Two workflows are named "${workflow.name}". Give one another name or a version.`)
    }
    byTask.set(handled.task, handlers)
  }
  return byTask
}

const checkStart = (options: StartOptions): void => {
  checkOptions("start", options, ["key", "priority", "keepGoing"])
  const { key = "-", priority = 0 } = options
  if (typeof key !== "string" || key === "" || key.length > 1000 || key.includes("\0")) {
    throw new Refusal("invalid_argument", "A key must be a string of 1 to 1000 characters, with no NUL.")
  }
  if (![0, 1, 2, 3, 4].includes(priority)) throw new Refusal("invalid_argument", "Priority must be from 0 to 4.")
}

export const openEngineOn = async (
  layer: Layer.Layer<WorkServices, GcError>,
  options: EngineOptions,
): Promise<Engine> => {
  checkOptions("openEngine", options, ["store", "workflows", "logger"])
  const { workflows = [], logger = stderrLogger } = options
  const handlers = handlersOf(workflows)
  const commands = workflows.some((workflow) => workflow[definitionOf]().usesCommands)
  const [services, release] = await acquire(Layer.build(layer))
  const ledger = Context.get(services, Ledger)
  const finishes = new Finishes(ledger)
  const workers = new Set<Promise<() => Promise<void>>>()
  const warned = new Set<string>()
  let closing: Promise<void> | undefined

  const start = async (
    workflow: Runnable,
    given?: unknown,
    startOptions: StartOptions = {},
  ): Promise<RunHandle<never>> => {
    checkStart(startOptions)
    const { key, priority, keepGoing } = startOptions
    const definition = workflow[definitionOf]()
    const { bundle, handled } = definition
    if (workers.size > 0 && !handlers.has(handled.task) && !warned.has(handled.task)) {
      warned.add(handled.task)
      logger.warn(`"${workflow.name}" is not among this engine's workflows, so its runs wait for another worker.`)
    }
    // Without a schema the input is copied before this returns, so the caller is free to change it.
    const preparing = definition.prepare(given)
    const { plan, input: value } = preparing instanceof Promise ? await preparing : preparing
    const input = encodeValue("The input", value)
    const id = key === undefined ? orderedId("run") : derivedId("run", workflow.name, key)
    const settings = { place: { dir: process.cwd() }, handlers: handled, keepGoing }
    await ledger.committer.submit(ledger.actor, (draft) =>
      startRun(draft, { id, bundle, plan, settings, key, input, priority }),
    )
    return runHandle(ledger, finishes, id)
  }

  return {
    start,
    run: (id) => runHandle(ledger, finishes, id),
    async work(workOptions = {}) {
      checkOptions("work", workOptions, ["concurrency", "leaseMs", "graceMs", "commands"])
      if (closing) throw new Refusal("closed", "The engine is closed.")
      const starting = acquire(Effect.provide(work({ commands, ...workOptions, handlers, logger }), services)).then(
        ([, stop]) => stop,
      )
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
