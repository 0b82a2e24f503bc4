import { engineLayer } from "./adapters/layer.ts"
import { openTestEngineOn, type TestEngine, type TestEngineOptions } from "./library/testing/engine.ts"

export type { TestEngine, TestEngineOptions } from "./library/testing/engine.ts"
export type { Stubs } from "./library/testing/stubs.ts"

/** An engine in memory, already working. Awaiting a run's result skips the time that the run would wait. */
export const openTestEngine = (options: TestEngineOptions = {}): Promise<TestEngine> =>
  openTestEngineOn((clock) => engineLayer({ store: ":memory:", clock }), options)
