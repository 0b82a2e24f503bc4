import { join } from "node:path"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { engineLayer } from "../../src/adapters/layer.ts"
import { retryRun } from "../../src/engine/flow/reopen.ts"
import { commit } from "../../src/engine/ledger.ts"
import { eventually, formulaWith, latch, states, working } from "../support/engine.ts"

const STEPS = `steps = [{ id = "poll", title = "Poll", loop = { until = "log.status == 'complete'", max = 2, body = [
  { id = "probe", title = "Probe" }, { id = "log", title = "Log", needs = ["probe"] }] } }]`

const play = async (probe: (iteration: number) => unknown) => {
  const { flow, dir } = await formulaWith(STEPS)
  const store = join(dir, "store.db")
  const logged: Array<number> = []
  const handled = flow.handle({ probe: (c) => probe(c.iteration), log: (c) => logged.push(c.iteration) })
  const run = await (await working(store, [handled])).start(handled)
  const retry = async (): Promise<void> => {
    const reopen = commit((draft) => retryRun(draft, run.id))
    await Effect.runPromise(Effect.provide(reopen, engineLayer({ store })))
    await eventually(async () => expect((await run.status()).state).toBe("passed"))
  }
  return { run, logged, retry }
}

describe("a retry of a run with an until loop", () => {
  it("allows max more iterations, and leaves the old ones as they ended", async () => {
    const { run, logged, retry } = await play((n) => (n < 4 ? Promise.reject(new Error("down")) : null))
    await expect(run.result()).rejects.toThrow("2 iterations")
    await retry()
    expect(logged).toEqual([4])
  })

  it("starts a new iteration in place of one that was cancelled", async () => {
    const { run, logged, retry } = await play((n) => (n === 1 ? latch().opened : null))
    await eventually(async () => expect((await states(run))["poll.iter1.probe"]).toBe("running"))
    await run.cancel()
    await retry()
    expect(logged).toEqual([2])
  })
})
