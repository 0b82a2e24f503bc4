// The engine as a service.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Runtime from "effect/Runtime"
import { attempt, attemptPromise } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import type { Runnable } from "../definition.ts"
import type { EngineOptions, Engine as PromiseEngine, WorkerOptions } from "../engine.ts"
import type { RunFilter, RunPage, RunSummary } from "../history.ts"
import type { StartOptions } from "../start.ts"
import { runningOn } from "./handlers.ts"
import { type Run, runOf } from "./run.ts"
import type { ServicesOf } from "./workflow.ts"

export interface EngineService {
  start<Input, Outputs>(
    workflow: Runnable<Input, Outputs>,
    ...rest: undefined extends Input
      ? [input?: NoInfer<Input>, options?: StartOptions]
      : [input: NoInfer<Input>, options?: StartOptions]
  ): Effect.Effect<Run<Outputs>, GcError>
  run<Outputs = Record<string, unknown>>(id: string, workflow?: Runnable<never, Outputs>): Run<Outputs>
  runs(filter?: RunFilter): Effect.Effect<RunPage<RunSummary>, GcError>
  /** Anything else that the engine behind promises can do, with its errors typed. */
  use<A>(body: (engine: PromiseEngine) => Promise<A>): Effect.Effect<A, GcError>
}

export class Engine extends Context.Tag("gascity/Engine")<Engine, EngineService>() {}

export interface LayerOptions<Flow extends Runnable = Runnable> extends Omit<EngineOptions, "workflows"> {
  readonly workflows?: ReadonlyArray<Flow>
  /** A layer with workflows runs a worker, unless this is false. */
  readonly worker?: WorkerOptions | false
}

/** The layer itself gives handlers the `Engine`. */
export type EngineLayer<Flow> = Layer.Layer<Engine, GcError, Exclude<ServicesOf<Flow>, Engine>>

const serviceOf = (engine: PromiseEngine): EngineService => ({
  start: (workflow, ...rest) =>
    Effect.map(
      attemptPromise(() => engine.start(workflow, ...rest)),
      runOf,
    ),
  run: (id, workflow) => runOf(engine.run(id, workflow)),
  runs: (filter) => attemptPromise(() => engine.runs(filter)),
  use: (body) => attemptPromise(() => body(engine)),
})

export const layerOn = <Flow extends Runnable>(
  open: (options: EngineOptions) => Promise<PromiseEngine>,
  { workflows = [], worker = workflows.length > 0 && {}, ...options }: LayerOptions<Flow>,
): EngineLayer<Flow> =>
  Layer.scoped(
    Engine,
    Effect.gen(function* () {
      let runtime = yield* Effect.runtime<never>()
      const running = yield* attempt(() => runningOn(workflows, () => runtime))
      const engine = yield* Effect.acquireRelease(
        attemptPromise(() => open({ ...options, workflows: running })),
        (opened) => Effect.promise(() => opened.close()),
      )
      const service = serviceOf(engine)
      runtime = Runtime.provideService(runtime, Engine, service)
      if (worker) yield* attemptPromise(() => engine.work(worker))
      return service
    }),
  )
