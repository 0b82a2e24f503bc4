// On a server a worker commits in two lanes, which must wake each other. With no sweeps, a lost wake-up hangs.
import { setTimeout as sleep } from "node:timers/promises"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { workflow } from "../../src/index.ts"
import { sql, STORES } from "../support/stores.ts"
import { engineOn } from "./application.ts"
import { withoutSweeps } from "./time.ts"

const job = fc.record({ pause: fc.nat(4), priority: fc.nat(4), suspect: fc.nat(5), canceled: fc.nat(8) })

describe.each(STORES)("one worker on $name", ({ fresh }) => {
  it.each([1, 3, 20])("ends every run within %i slots, and runs suspects alone", async (concurrency) => {
    withoutSweeps()
    const running = new Set<boolean>()
    const load = { now: 0, most: 0, mixed: false }
    const work = async (pause: number, suspect: boolean) => {
      load.mixed ||= load.now > 0 && (suspect || running.has(true))
      load.most = Math.max(load.most, ++load.now)
      running.add(suspect)
      await sleep(pause)
      running.delete(suspect)
      load.now--
    }
    const flow = workflow<{ pause: number; suspect: boolean }>("mixed")
      .step("a", {}, ({ input }) => work(input.pause, input.suspect))
      .step("b", { needs: ["a"] }, ({ input }) => work(input.pause, false))
      .step("c", { needs: ["a"] }, () => work(0, false))
    const store = await fresh()
    const engine = await engineOn(store, flow)
    const jobs = fc.sample(job, { seed: concurrency, numRuns: 60, unbiased: true })
    const start = ({ pause, priority }: (typeof jobs)[0], suspect: boolean) =>
      engine.start(flow, { pause, suspect }, { priority })
    const suspects = await Promise.all(jobs.filter(({ suspect }) => suspect === 0).map((it) => start(it, true)))
    await sql(store, "UPDATE gc_beads SET lost = 2 WHERE phase = 'queued'")

    const others = jobs.map(async (it, index) => {
      await sleep(index)
      const run = await start(it, false)
      if (it.canceled === 0) await run.cancel()
      return run
    })
    await engine.work({ concurrency })
    const runs = [...suspects, ...(await Promise.all(others))]
    await Promise.allSettled(runs.map((run) => run.result()))
    const states = await Promise.all(runs.map(async (run) => (await run.status()).state))
    expect(states.filter((state) => state !== "passed" && state !== "canceled")).toEqual([])
    expect(load.mixed).toBe(false)
    expect(load.most).toBeLessThanOrEqual(concurrency)
  })
})

it.each(STORES)("finds its own jobs behind a crowd of other workers' on $name", async ({ fresh }) => {
  withoutSweeps()
  const flowOf = (name: string) => workflow(name).step("a", {}, () => name)
  const [crowd, ...ours] = [flowOf("crowd"), flowOf("one"), flowOf("two")]
  const store = await fresh()
  const client = await engineOn(store)
  await Promise.all(Array.from({ length: 200 }, () => client.start(crowd)))
  const runs = await Promise.all(ours.map((flow) => client.start(flow)))
  await (await engineOn(store, ...ours)).work()
  expect(await Promise.all(runs.map((run) => run.result()))).toEqual([{ a: "one" }, { a: "two" }])
})
