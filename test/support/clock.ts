import { onTestFinished } from "vitest"
import { SkippingClock } from "../../src/base/clock.ts"
import { type Engine, openEngine, type Runnable, type WorkerOptions } from "../../src/index.ts"

export const HOUR = 3_600_000
export const DAY = 24 * HOUR

export interface Site {
  readonly clock: SkippingClock
  /** Another engine on the same store and clock. It works, unless `work` is false. */
  readonly open: (workflows: ReadonlyArray<Runnable>, work?: WorkerOptions | false) => Promise<Engine>
}

/** A store whose engines share a clock that the test puts forward. */
export const siteAt = (store: string): Site => {
  const clock = new SkippingClock()
  return {
    clock,
    async open(workflows, work) {
      const engine = await openEngine({ store, workflows, clock })
      onTestFinished(() => engine.close())
      if (work !== false) await engine.work({ graceMs: 0, ...work })
      return engine
    },
  }
}
