import { setTimeout as pause } from "node:timers/promises"
import { expect, it, onTestFinished } from "vitest"
import { workflow } from "../../src/index.ts"
import { openTestEngine, type TestEngine, type TestEngineOptions } from "../../src/testing.ts"
import { DAY, HOUR } from "../support/clock.ts"
import { aborted, latch } from "../support/engine.ts"

const START = new Date("2030-01-01T00:00:00Z")
const open = async (workflows: TestEngineOptions["workflows"], more?: TestEngineOptions): Promise<TestEngine> => {
  const engine = await openTestEngine({ workflows, now: START, ...more })
  onTestFinished(() => engine.close())
  return engine
}
const elapsed = (engine: TestEngine): number => engine.now().getTime() - START.getTime()

const nap = workflow<string>("nap").sleep("wait", {}, ({ input }) => input)
const ask = workflow("ask").step(
  "answer",
  { gate: { type: "signal", timeout: "3d", onTimeout: "continue" } },
  ({ gate }) => (gate.timedOut ? "silence" : gate.payload),
)
const stuck = workflow("stuck").step("go", { gate: { type: "signal" } }, () => "went")

it("skips to the end of the awaited run and no further, and keeps its events", async () => {
  const parent = workflow("parent").child("nap", {}, nap, () => "90d")
  const engine = await open([parent])
  const [run, later] = [await engine.start(parent), await engine.start(nap, "91d")]
  await run.result()
  await engine.advance(0)
  expect(elapsed(engine)).toBe(90 * DAY)
  expect((await later.status()).state).toBe("running")
  await engine.run(later.id).result()
  expect((await run.events().next()).value).toMatchObject({ at: START })
})

it("skips backoffs, delays and rate limits", async () => {
  const flaky = workflow("flaky").step("try", { retry: { maxAttempts: 3, backoff: "1m" } }, ({ attempt }) => {
    if (attempt < 3) throw new Error("not yet")
    return attempt
  })
  const slow = workflow("slow").map(
    "each",
    { rate: { limit: 1, per: "1d" } },
    () => [1, 2, 3],
    () => Math.floor(elapsed(engine) / DAY),
  )
  const engine: TestEngine = await open([flaky, slow])
  expect(await (await engine.start(flaky, undefined, { delay: "1h" })).result()).toEqual({ try: 3 })
  expect(elapsed(engine)).toBeGreaterThan(HOUR)
  expect(await (await engine.start(slow)).result()).toEqual({ each: [0, 1, 2] })
})

it("lets a test signal before a timeout, even with a result in hand", async () => {
  const engine = await open([ask])
  const run = await engine.start(ask)
  const result = run.result()
  await pause(20)
  await engine.advance(3 * DAY - 1)
  await run.signal("answer", "yes")
  expect(await result).toEqual({ answer: "yes" })
  expect(await (await engine.start(ask)).result()).toEqual({ answer: "silence" })
})

it("does not skip while a handler runs", async () => {
  const flow = workflow("careful", { timeout: "2h" })
    .sleep("beside", {}, "1h")
    .step("work", { timeout: "1m" }, () => pause(30).then(() => elapsed(engine)))
  const engine: TestEngine = await open([flow])
  expect(await (await engine.start(flow)).result()).toEqual({ work: 0 })
})

it("still times out a step or a run that really hangs", async () => {
  const step = workflow("step").step("hang", { timeout: 20 }, ({ signal }) => aborted(signal))
  const whole = workflow("whole", { timeout: 20 }).step("hang", {}, ({ signal }) => aborted(signal))
  const engine = await open([step, whole])
  await expect((await engine.start(step)).result()).rejects.toThrow("timed out")
  await expect((await engine.start(whole)).result()).rejects.toThrow("timed out")
})

it("advances through each wait in order, including those that begin on the way", async () => {
  const seen: Array<number> = []
  const note = (): void => void seen.push(elapsed(engine) / DAY)
  const flow = workflow<string>("drip")
    .sleep("a", {}, ({ input }) => input)
    .step("first", { needs: ["a"] }, note)
    .sleep("b", { needs: ["first"] }, "2d")
    .step("second", { needs: ["b"] }, note)
  const engine: TestEngine = await open([flow])
  await Promise.all([engine.start(flow, "2d"), engine.start(flow, "1d")])
  await engine.advance("3d")
  expect(seen).toEqual([1, 2, 3])
  await expect(engine.advance("soon")).rejects.toThrow("must be a duration")
})

it("rests while a run waits for a signal, and skips again once it comes", async () => {
  const flow = stuck.sleep("after", { needs: ["go"] }, "1d")
  const engine = await open([flow])
  const run = await engine.start(flow)
  const result = Promise.resolve(run.result())
  await engine.advance(0)
  await pause(20)
  expect(process.getActiveResourcesInfo()).not.toContain("Immediate")
  await run.signal("go")
  expect(await result).toEqual({ go: "went" })
  expect(elapsed(engine)).toBe(DAY)
})

it("rejects a result that is still awaited when the engine closes", async () => {
  const engine = await open([stuck])
  const result = (await engine.start(stuck)).result().catch((error: Error) => error.message)
  await engine.close()
  expect(await result).toBe("The engine is closed.")
})

it("stubs steps in one engine only", async () => {
  const flow = workflow("pay")
    .step("charge", { retry: { maxAttempts: 2 } }, () => "real")
    .check({ maxAttempts: 1 }, () => true)
    .map(
      "mail",
      { needs: ["charge"] },
      ({ outputs }) => [outputs.charge],
      ({ item }) => `sent ${item}`,
    )
  const [engine, other] = [await open([flow]), await open([flow])]
  engine.stub(flow, { charge: ({ stepId }) => `fake ${stepId}`, mail: ({ item }) => `kept ${String(item)}` })
  expect(await (await engine.start(flow)).result()).toEqual({ charge: "fake charge", mail: ["kept fake charge"] })
  expect(await (await other.start(flow)).result()).toEqual({ charge: "real", mail: ["sent real"] })
  expect(() => engine.stub(flow, { chrage: () => "" } as object)).toThrow('Did you mean "charge"?')
  expect(() => engine.stub(nap, {})).toThrow("not among")
})

it("fires a schedule each time that it advances past", async () => {
  const seen: Array<string> = []
  const nightly = workflow("nightly").step("report", {}, () => void seen.push(engine.now().toISOString()))
  const engine: TestEngine = await open([nightly])
  await engine.schedule(nightly, { cron: "0 3 * * *" })
  await engine.advance("3d")
  expect(seen).toEqual([1, 2, 3].map((day) => `2030-01-0${day}T03:00:00.000Z`))
})

it("skips to a firing that frees the awaited run, but not through firings for ever", async () => {
  const warned = latch()
  const waker = workflow<string>("waker").step("wake", {}, ({ input }) => engine.run(input).signal("go"))
  const engine: TestEngine = await open([stuck, waker], { logger: { warn: () => warned.open() } })
  const run = await engine.start(stuck)
  const schedule = await engine.schedule(waker, { every: "1h", input: run.id })
  expect(await run.result()).toEqual({ go: "went" })
  expect(elapsed(engine)).toBe(HOUR)
  await schedule.remove()

  // No worker has this workflow, so its first run never ends and later firings are cheap.
  await engine.schedule(nap, { every: "1h", input: "1s" })
  ;(await engine.start(stuck)).result().catch(() => {})
  await warned.opened
  await engine.advance(0)
  await engine.advance(0)
  expect(elapsed(engine)).toBe(1001 * HOUR)
})
