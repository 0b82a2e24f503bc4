import { engineLayer } from "./adapters/layer.ts"
import { type Engine, type EngineOptions, openEngineOn } from "./library/engine.ts"

export { InvalidInput, Refusal, StoreError } from "./base/errors.ts"
export type { Clock } from "./base/clock.ts"
export type { Logger } from "./base/logger.ts"
export type { RunState, RunStatus, StepState, StepStatus } from "./engine/read/summary.ts"
export {
  type CheckContext,
  type CheckVerdict,
  HardFailure,
  type ItemContext,
  type StepContext,
} from "./engine/worker/handler.ts"
export type { Usage } from "./engine/worker/notes.ts"
export type { Duration } from "./library/duration.ts"
export type { ConcurrencyLimit, RateLimit } from "./library/limits.ts"
export type { GateOptions, MapOptions, RetryOptions, StepOptions } from "./library/steps.ts"
export type { FollowOptions, RunEventRecord } from "./engine/read/follow.ts"
export type { Wait } from "./engine/read/waits.ts"
export type { Runnable } from "./library/definition.ts"
export type { Engine, EngineOptions, Worker, WorkerOptions } from "./library/engine.ts"
export {
  type Formula,
  type FormulaHandler,
  type FormulaInput,
  loadFormula,
  type LoadOptions,
} from "./library/formula.ts"
export type * from "./library/schedule.ts"
export type * from "./library/history.ts"
export type { StartOptions } from "./library/start.ts"
export { RunFailed, type RunHandle } from "./library/run.ts"
export { type CheckableWorkflow, type Workflow, workflow, type WorkflowOptions } from "./library/workflow.ts"

/** Opens a store. The engine can start and follow runs at once; it does their steps after `work()`. */
export const openEngine = (options: EngineOptions): Promise<Engine> =>
  openEngineOn(engineLayer({ store: options.store, clock: options.clock }), options)
