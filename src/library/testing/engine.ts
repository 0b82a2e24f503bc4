// An engine for tests: one worker, a store in memory, and a clock that skips ahead.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Clock } from "../../base/clock.ts"
import type { GcError } from "../../base/errors.ts"
import { harmless, stderrLogger } from "../../base/logger.ts"
import { Ledger } from "../../engine/ledger.ts"
import type { WorkServices } from "../../engine/work.ts"
import { Queue } from "../../queue/queue.ts"
import { adapt } from "../adapt.ts"
import type { Runnable } from "../definition.ts"
import { type Duration, millisIn, timeOf } from "../duration.ts"
import { type Engine, type EngineOptions, openEngineOn, type WorkerOptions } from "../engine.ts"
import { checkOptions } from "../options.ts"
import type { RunHandle } from "../run.ts"
import { StillClock } from "./clock.ts"
import { Skipper } from "./skipper.ts"
import { Stubbing, type Stubs } from "./stubs.ts"

export interface TestEngineOptions extends Omit<EngineOptions, "store" | "clock"> {
  /** What the clock says at first. Default: the real time. */
  readonly now?: Date
  readonly worker?: WorkerOptions
}

export interface TestEngine extends Engine {
  now(): Date
  /** Goes through all that falls due in this time, in order, and resolves once no step is under way. */
  advance(duration: Duration): Promise<void>
  /** In this engine, from now on, calls these in place of the steps' handlers. */
  stub<Input, Outputs>(workflow: Runnable<Input, Outputs>, stubs: NoInfer<Stubs<Input, Outputs>>): void
}

/** Begins only when it is awaited, so that a test may hold a result and still signal before a timeout. */
const whenAwaited = <A>(begin: () => Promise<A>): Promise<A> => {
  let begun: Promise<A> | undefined
  // `await` would not call the `then` of a plain promise.
  const promise = new (class extends Promise<A> {})(() => {})
  const then: Promise<A>["then"] = (passed, failed) => (begun ??= begin()).then(passed, failed)
  // oxlint-disable-next-line unicorn/no-thenable
  return Object.assign(promise, { then })
}

export const openTestEngineOn = async (
  layerWith: (clock: Clock) => Layer.Layer<WorkServices, GcError>,
  options: TestEngineOptions,
): Promise<TestEngine> => {
  checkOptions("openTestEngine", options, ["workflows", "now", "worker", "logger", "retention", "telemetry"])
  const { now = new Date(), worker, workflows = [], retention, ...rest } = options
  const [clock, stubbing] = [new StillClock(timeOf("now", now)), new Stubbing()]
  const logger = harmless(options.logger ?? stderrLogger)
  let skipper!: Skipper
  const layer = Layer.tap(layerWith(clock), (services) =>
    Effect.sync(
      () => (skipper = new Skipper(Context.get(services, Ledger), Context.get(services, Queue), clock, logger)),
    ),
  )
  const engine = await openEngineOn(layer, {
    ...rest,
    store: ":memory:",
    workflows: adapt(workflows, (handlers, task) => stubbing.copy(handlers, task)),
    // A test that has skipped months still wants to read what happened before.
    retention: { events: "forever", ...retention },
  })
  const close = (): Promise<void> => {
    skipper.stop()
    return engine.close()
  }
  await engine.work({ graceMs: 0, ...worker }).catch((error: unknown) => close().then(() => Promise.reject(error)))

  const skipping = <Outputs>(run: RunHandle<Outputs>): RunHandle<Outputs> => {
    const result = run.result.bind(run)
    return Object.assign(run, { result: () => whenAwaited(() => skipper.until(run.id, result())) })
  }
  return {
    ...engine,
    start: async (workflow, ...given) => skipping(await engine.start(workflow, ...given)),
    run: (id, workflow) => skipping(engine.run(id, workflow)),
    now: () => new Date(clock.now()),
    advance: async (duration) => skipper.advance(millisIn("The time to advance", duration, 0)),
    stub: (workflow, stubs) => stubbing.stub(workflow, stubs),
    close,
  }
}
