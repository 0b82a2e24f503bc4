import { readFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { z } from "zod"
import { workflow } from "../../src/index.ts"
import { DAY, HOUR, siteAt } from "../support/clock.ts"
import { eventually, formulaWith, latch, states, waits, working } from "../support/engine.ts"
import { sql, STORES } from "../support/stores.ts"

describe.each(STORES)("on $name", ({ fresh }) => {
  it("opens a timer that fell due while no worker was running, and holds no slot until then", async () => {
    const store = await fresh()
    const { clock, open } = siteAt(store)
    const flow = workflow<{ days: number }>("remind")
      .sleep("wait", {}, ({ input }) => input.days * DAY)
      .step("send", { needs: ["wait"] }, () => "sent")
    const first = await open([flow], { concurrency: 1 })
    const [late, soon] = [await first.start(flow, { days: 90 }), await first.start(flow, { days: 0 })]
    expect(await soon.result()).toEqual({ send: "sent" })
    const { until } = await waits(late, "gate-wait", "timer")
    expect(Math.round((until!.getTime() - clock.now()) / DAY)).toBe(90)
    await first.close()

    clock.skip(91 * DAY)
    expect(await (await open([flow])).run(late.id).result()).toEqual({ send: "sent" })
    expect(await sql(store, `SELECT subject FROM gc_jobs WHERE family = '${late.id}'`)).toEqual([])
  })

  it("keeps a signal that comes early, and gives each signal to one gate", async () => {
    const { open } = siteAt(await fresh())
    const hold = latch()
    const gate = { type: "signal", id: "go", payload: z.number() } as const
    const flow = workflow("twice")
      .step("busy", {}, () => hold.opened)
      .step("first", { needs: ["busy"], gate }, ({ gate: { payload } }) => payload + 0)
      .step("second", { needs: ["first"], gate }, ({ gate: { payload } }) => payload)
    const [, client] = [await open([flow]), await open([], false)]
    const run = await client.start(flow)
    await run.signal("go", 1)
    hold.open()
    await waits(run, "gate-second", "signal")
    await client.run(run.id).signal("go", 2)
    expect(await run.result()).toEqual({ first: 1, second: 2 })
    await expect(run.signal("go", 3)).rejects.toThrow("has ended")
  })

  it("starts a gate's clock when its needs are met, and ends it as the step says", async () => {
    const { clock, open } = siteAt(await fresh())
    const flow = workflow("patience")
      .step("ask", { gate: { type: "human" } }, () => "asked")
      .step(
        "go",
        { needs: ["ask"], gate: { type: "signal", timeout: "1h", onTimeout: "continue" } },
        ({ gate }) => gate.timedOut,
      )
      .step("skip", { needs: ["ask"], gate: { type: "human", timeout: "1h", onTimeout: "skip" } }, () => "ran")
      .step("after", { needs: ["skip"] }, ({ outputs }) => outputs.skip ?? "without")
      .step("fail", { needs: ["ask"], gate: { type: "human", timeout: "2h" } }, () => "ran")
    const run = await (await open([flow])).start(flow)
    clock.skip(DAY)
    await run.approve("ask")
    await waits(run, "gate-go", "signal")
    clock.skip(HOUR)
    await eventually(async () =>
      expect(await states(run)).toMatchObject({ go: "passed", skip: "skipped", after: "passed", "gate-fail": "ready" }),
    )
    clock.skip(HOUR)
    await expect(run.result()).rejects.toThrow('"gate-fail": Nobody opened the gate within 2h.')
    await expect(run.approve("fail")).rejects.toThrow("has timed out already")
    await run.retry()
    await run.approve("fail")
    expect(await run.result()).toEqual({ ask: "asked", go: true, after: "without", fail: "ran" })
  })

  it("starts a delayed run at its time, and says so until then", async () => {
    const { clock, open } = siteAt(await fresh())
    const flow = workflow("later", { timeout: "1h" }).step("note", {}, () => clock.now())
    const [, client] = [await open([flow]), await open([], false)]
    const at = new Date(clock.now() + DAY)
    const run = await client.start(flow, undefined, { delay: at })
    expect((await run.status()).waitingFor).toMatchObject({ kind: "start", until: at })
    clock.skip(DAY)
    expect((await run.result()).note).toBeGreaterThanOrEqual(at.getTime())
  })
})

it("refuses a signal that no step waits for, or whose payload is wrong, and keeps nothing of it", async () => {
  const flow = workflow("strict").step(
    "ship",
    { gate: { type: "signal", id: "approved", payload: z.object({ by: z.string() }) } },
    ({ gate }) => gate.payload.by,
  )
  const engine = await working(":memory:", [flow])
  const run = engine.run((await engine.start(flow)).id)
  await expect(run.signal("aproved")).rejects.toThrow('Did you mean "approved"?')
  await expect(run.signal("approved", { by: 1 })).rejects.toThrow("The payload is not valid. by:")
  // @ts-expect-error A Date does not survive JSON.
  await expect(run.signal("approved", { by: new Date() })).rejects.toThrow("The payload.by is a Date")
  await run.signal("approved", { by: "qa" })
  expect(await run.result()).toEqual({ ship: "qa" })
})

it("never runs a step whose gate was rejected, even in a run that keeps going", async () => {
  const flow = workflow("risky").step("drop", { gate: { type: "human" } }, () => "dropped")
  const run = await (await working(":memory:", [flow])).start(flow, undefined, { keepGoing: true })
  await run.reject("drop", "Not today.")
  await expect(run.result()).rejects.toThrow("Not today.")
  expect(await states(run)).toMatchObject({ drop: "skipped" })
  await expect(run.approve("drop")).rejects.toThrow("has been rejected already")
})

it("gives a command the payload of its signal, after a timer", async () => {
  const { flow, dir } = await formulaWith(`
[[steps]]
id = "soak"
title = "Soak"
gate = { type = "timer", timeout = "1ms" }
exec = { command = "true" }
[[steps]]
id = "ship"
title = "Ship"
needs = ["soak"]
gate = { type = "signal" }
exec = { command = 'cp "$GC_OUTPUTS" DIR/seen' }`)
  const run = await (await working(":memory:", [flow])).start(flow)
  await run.signal("ship", { by: "qa" })
  await run.result()
  expect(JSON.parse(readFileSync(`${dir}/seen`, "utf8"))).toEqual({ "gate-ship": { by: "qa" } })
})

it.each([
  [{ gate: { type: "timer" } }, "its gate needs a timeout"],
  [{ gate: { type: "timer", timeout: "soon" } }, 'gate.timeout must be a duration such as "90s", not "soon"'],
  [{ gate: { type: "singal" } }, 'a gate is "timer", "signal" or "human"'],
  [{ timeout: "1 hour" }, 'The timeout of step "a" must be a duration'],
  [{ concurrency: 3 }, "needs a limit"],
  [{ rate: { limit: 1 } }, "per must be a duration"],
])("refuses %j when the engine opens", async (options, message) => {
  const flow = workflow("bad").step("a", options as never, () => 1)
  await expect(working(":memory:", [flow])).rejects.toThrow(message)
})

it("waits at the gate again when a run is retried after a bad payload from a sender that could not check it", async () => {
  const { open } = siteAt(await STORES[0]!.fresh())
  const keys = new Set<string>()
  let asked = 0
  const flow = workflow("strict")
    .step(
      "ship",
      {
        gate: { type: "signal", payload: z.number() },
        retry: { maxAttempts: 2, backoff: 1 },
        if: () => asked++ > 0 || Promise.reject(new Error("busy")),
      },
      ({ gate }) => gate.payload,
    )
    .finally("tidy", {}, ({ idempotencyKey }) => void keys.add(idempotencyKey))
  const run = (await open([], false)).run((await (await open([flow])).start(flow)).id)
  await run.signal("ship", "seven")
  await expect(run.result()).rejects.toMatchObject({ step: "ship", reason: expect.stringContaining("not valid") })
  await run.retry()
  await waits(run, "gate-ship", "signal")
  await run.signal("ship", 7)
  expect([await run.result(), keys.size]).toEqual([{ ship: 7 }, 2])
})
