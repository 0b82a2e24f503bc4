import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { type RunEventRecord, workflow } from "../../src/index.ts"
import { DAY, HOUR, siteAt } from "../support/clock.ts"
import { aborted, eventually, latch, open, states, waits, working } from "../support/engine.ts"
import { STORES } from "../support/stores.ts"

describe.each(STORES)("on $name", ({ fresh }) => {
  it("cancels running, queued and child work from another process, tears down, and frees the slot", async () => {
    const site = siteAt(await fresh())
    const [started, log] = [latch(), [] as Array<string>]
    const child = workflow("child")
      .step("hang", {}, ({ signal }) => (started.open(), aborted(signal).finally(() => log.push("aborted"))))
      .step("queued", { priority: 4 }, () => log.push("queued"))
      .finally("inner", {}, () => log.push("inner teardown"))
    const flow = workflow("parent")
      .child("sub", {}, child, () => undefined)
      .step("other", { priority: 4 }, () => log.push("other"))
      .finally("outer", {}, () => log.push("outer teardown"))
    const next = workflow("next").step("go", {}, () => "went")
    const [, client] = [await site.open([flow, next], { concurrency: 1 }), await site.open([], false)]
    const run = await client.start(flow)
    await started.opened
    const waiting = await client.start(next)
    await run.cancel()
    await expect(run.result()).rejects.toMatchObject({ state: "canceled" })
    expect(log).toEqual(["aborted", "inner teardown", "outer teardown"])
    expect(await waiting.result()).toEqual({ go: "went" })
  })

  it("aborts a step at its timeout and tries again, and a run at its own although every slot is taken", async () => {
    const { clock, open: openAt } = siteAt(await fresh())
    const reasons: Array<string> = []
    let calls = 0
    const flow = workflow("slow", { timeout: "1d" })
      .step("hang", { timeout: "20h", retry: { maxAttempts: 5, backoff: 1 } }, async ({ signal }) => {
        calls++
        await aborted(signal).catch((reason: Error) => reasons.push(reason.name))
        return "partial"
      })
      .finally("tidy", {}, ({ failure }) => reasons.push(failure!.reason))
    const run = await (await openAt([flow], { concurrency: 1 })).start(flow)
    await eventually(() => expect(calls).toBe(1))
    clock.skip(20 * HOUR)
    await eventually(() => expect(calls).toBe(2))
    clock.skip(4 * HOUR)
    await expect(run.result()).rejects.toMatchObject({ state: "failed", step: "hang" })
    expect(reasons).toEqual(["TimeoutError", "AbortError", "The run timed out after 24h."])
  })

  it("starts nothing of a paused run or its children, and stops its timeout", async () => {
    const { clock, open: openAt } = siteAt(await fresh())
    const [started, hold] = [latch(), latch()]
    const child = workflow("child")
      .step("a", {}, () => (started.open(), hold.opened))
      .step("b", { needs: ["a"] }, () => "b")
    const flow = workflow("parent", { timeout: "1h" }).child("sub", {}, child, () => undefined)
    const other = workflow("other").step("go", {}, () => 1)
    const engine = await openAt([flow, other])
    const run = await engine.start(flow)
    await started.opened
    expect([await run.pause(), await run.pause()]).toEqual([true, false])
    hold.open()
    const inner = engine.run((await run.status()).steps[0]!.childRunId!)
    await eventually(async () => expect((await states(inner))["a"]).toBe("passed"))
    clock.skip(DAY)
    await (await engine.start(other)).result()
    expect(await run.status()).toMatchObject({ state: "paused", waitingFor: { kind: "resume" } })
    expect((await states(inner))["b"]).toBe("waiting")
    await run.resume()
    expect(await run.result()).toEqual({ sub: { b: "b" } })
  })

  it("retries a failed run from its failed steps, with fresh budgets, and keeps what passed", async () => {
    const calls: Array<string> = []
    let broken = true
    const work =
      (name: string, fails = false) =>
      () => {
        calls.push(name)
        if (fails && broken) throw new Error(`${name} is down`)
        return name
      }
    const child = workflow("child")
      .step("c1", {}, work("c1"))
      .step("c2", { needs: ["c1"] }, work("c2", true))
    const flow = workflow("flaky")
      .step("done", {}, work("done"))
      .step("retried", { needs: ["done"], retry: { maxAttempts: 2, backoff: 1 } }, work("retried", true))
      .step("checked", { needs: ["done"] }, work("checked"))
      .check({ maxAttempts: 1 }, () => !broken)
      .child("sub", {}, child, () => undefined)
      .step("alert", { needs: ["retried"], when: "failed" }, work("alert"))
      .step("last", { needs: ["retried", "checked", "sub"], retry: { maxAttempts: 1 } }, work("last"))
      .finally("tidy", {}, work("tidy"))
    const engine = await working(await fresh(), [flow])
    const run = await engine.start(flow)
    await expect(run.result()).rejects.toMatchObject({ state: "failed" })
    calls.length = 0
    await run.retry()
    await expect(run.result()).rejects.toMatchObject({ state: "failed" })
    expect(calls.splice(0).sort()).toEqual(["alert", "c2", "checked", "retried", "retried", "tidy"])
    broken = false
    await run.retry()
    expect(await run.result()).toEqual({
      done: "done",
      retried: "retried",
      checked: "checked",
      sub: { c1: "c1", c2: "c2" },
      last: "last",
      tidy: "tidy",
    })
    expect(calls.sort()).toEqual(["c2", "checked", "last", "retried", "tidy"])
    await expect(run.retry()).rejects.toThrow("nothing to retry")
  })

  it("follows a run's logs and progress from another process, to its end", async () => {
    const store = await fresh()
    const hold = latch()
    const flow = workflow("chatty").step("copy", {}, async ({ log, progress }) => {
      log("copying %d files", 2)
      progress({ done: 1 })
      await hold.opened
      log("done")
    })
    await working(store, [flow])
    const run = await (await open(store)).start(flow)
    const seen: Array<RunEventRecord> = []
    for await (const event of run.events({ types: ["step.log", "step.progress", "run.finished"] })) {
      seen.push(event)
      if (event.type !== "step.progress") continue
      expect((await run.status()).steps[0]!.progress).toEqual({ done: 1 })
      hold.open()
    }
    expect(
      seen.map(({ step, payload }) => [step, payload["message"] ?? payload["progress"] ?? payload["outcome"]]),
    ).toEqual([
      ["copy", "copying 2 files"],
      ["copy", { done: 1 }],
      ["copy", "done"],
      [undefined, "pass"],
    ])
    const rest: Array<string> = []
    for await (const { type } of run.events({ after: seen[2]!.seq })) rest.push(type)
    expect(rest).toEqual(["bead.closed", "bead.closed", "run.finished"])
  })

  it("ends a run on the version that it began with, and says which is missing meanwhile", async () => {
    const site = siteAt(await fresh())
    const version = (n: number) =>
      workflow("ship", { version: n }).step("pack", { gate: { type: "human" } }, () => `v${n}`)
    const [v1, v2] = [version(1), version(2)]
    const old = await site.open([v1])
    const { id } = await old.start(v1)
    await old.close()
    const deployed = await site.open([v2])
    const [run, newer] = [deployed.run(id), await deployed.start(v2)]
    await Promise.all([run.approve("pack"), newer.approve("pack")])
    expect(await newer.result()).toEqual({ pack: "v2" })
    expect((await waits(run, "pack", "worker")).what).toContain('"pack" of ship version 1')
    await site.open([v1])
    expect(await run.result()).toEqual({ pack: "v1" })
  })
})

it("gives result() the name, message, stack, code and cause of what a handler threw", async () => {
  const flow = workflow("boom").step("call", { retry: { maxAttempts: 1 } }, function charge() {
    throw new TypeError("fetch failed", { cause: Object.assign(new Error("refused"), { code: "ECONNREFUSED" }) })
  })
  const run = await (await working(":memory:", [flow])).start(flow)
  await expect(run.result()).rejects.toMatchObject({
    cause: {
      name: "TypeError",
      message: "fetch failed",
      stack: expect.stringContaining("charge"),
      cause: { code: "ECONNREFUSED", message: "refused" },
    },
  })
})

it("brings any failed or cancelled graph to a pass by retrying, without repeating a step that passed", async () => {
  const steps = fc.array(
    fc.record({
      needs: fc.uniqueArray(fc.nat(7), { maxLength: 3 }),
      fails: fc.nat(2),
      kind: fc.constantFrom("plain", "retry", "check", "both", "map", "child"),
      cancels: fc.nat(9),
    }),
    { minLength: 1, maxLength: 8 },
  )
  const property = fc.asyncProperty(steps, async (specs) => {
    const passes = new Map<string, number>()
    let flow = workflow("graph") as unknown as Record<string, (...args: Array<unknown>) => unknown>
    let cancel = async (): Promise<unknown> => undefined
    specs.forEach(({ needs, kind, ...spec }, index) => {
      const id = `s${index}`
      const options = { needs: needs.filter((need) => need < index).map((need) => `s${need}`) }
      const work = async ({ signal }: { signal: AbortSignal }) => {
        if (spec.cancels-- === 0) await cancel().then(() => aborted(signal))
        if (spec.fails-- > 0) throw new Error("not yet")
        if (!signal.aborted && !specs.some(({ cancels }) => cancels < 4)) passes.set(id, (passes.get(id) ?? 0) + 1)
        return id
      }
      const retry = kind === "retry" || kind === "both" ? { retry: { maxAttempts: 1 } } : {}
      if (kind === "map") flow = flow["map"]!(id, options, () => [1], work) as typeof flow
      else if (kind === "child")
        flow = flow["child"]!(id, options, workflow(id).step("in", {}, work), () => null) as typeof flow
      else flow = flow["step"]!(id, { ...options, ...retry }, work) as typeof flow
      if (kind === "check" || kind === "both") flow = flow["check"]!({ maxAttempts: 1 }, () => true) as typeof flow
    })
    const runnable = flow as unknown as ReturnType<typeof workflow>
    const engine = await open(":memory:", runnable)
    const run = await engine.start(runnable)
    cancel = () => run.cancel()
    await engine.work()
    let outputs: object | undefined
    for (let tries = 0; !outputs; tries++) {
      expect(tries).toBeLessThan(40)
      outputs = await run.result().catch(() => run.retry().then(() => undefined))
    }
    expect(Object.keys(outputs)).toHaveLength(specs.length)
    expect([...passes.values()].filter((count) => count !== 1)).toEqual([])
    await engine.close()
  })
  await fc.assert(property, { seed: 4, numRuns: 60 })
})

it("works out a map's items and a child's input again when a retry changes what they came from", async () => {
  let broken = true
  const echo = workflow<string>("echo").step("said", {}, ({ input }) => input)
  const flow = workflow("reshaped")
    .step("list", {}, () => (broken ? Promise.reject(new Error("down")) : ["a", "b"]))
    .map(
      "each",
      { needs: ["list"], when: "always" },
      ({ outputs }) => outputs.list ?? ["none"],
      ({ item }) => item,
    )
    .child("first", { needs: ["list"], when: "always" }, echo, ({ outputs }) => outputs.list?.[0] ?? "none")
  const run = await (await working(":memory:", [flow])).start(flow)
  await expect(run.result()).rejects.toThrow("down")
  broken = false
  await run.retry()
  expect(await run.result()).toEqual({ list: ["a", "b"], each: ["a", "b"], first: { said: "a" } })
})

it.each([
  ["a retry of it", {}],
  ["the next run under its limit", { concurrency: { limit: 1 } }],
])("holds back %s until a cancelled handler has stopped", async (_, options) => {
  const [started, stop, log] = [latch(), latch(), [] as Array<string>]
  const flow = workflow("slow", options).step("work", {}, async ({ signal }) => {
    if (log.push("start") > 1) return
    started.open()
    await stop.opened
    log.push("stop")
    signal.throwIfAborted()
  })
  const other = workflow("other").step("go", {}, () => 1)
  const engine = await working(":memory:", [flow, other])
  const run = await engine.start(flow)
  await started.opened
  await run.cancel()
  const next = "concurrency" in options ? await engine.start(flow) : await run.retry().then(() => run)
  await (await engine.start(other)).result()
  stop.open()
  await next.result()
  expect(log).toEqual(["start", "stop", "start"])
})

it("lets a clean-up outlast its run's timeout, and stops it only by force", async () => {
  const { clock, open: openAt } = siteAt(":memory:")
  const flow = workflow("stuck", { timeout: "1h" })
    .step("work", {}, () => 1)
    .finally("tidy", {}, ({ signal }) => aborted(signal))
  const run = await (await openAt([flow])).start(flow)
  await eventually(async () => expect((await states(run))["tidy"]).toBe("running"))
  clock.skip(DAY)
  await run.cancel()
  expect((await states(run))["tidy"]).toBe("running")
  await run.cancel({ force: true })
  await expect(run.result()).rejects.toMatchObject({ state: "canceled" })
})

it("keeps a run's delay, and its schedule from overlapping it, through a retry", async () => {
  const flow = workflow("gated").step("ask", { gate: { type: "human" } }, () => 1)
  const engine = await working(":memory:", [flow])
  const delayed = await engine.start(flow, undefined, { delay: "30d" })
  await delayed.cancel()
  await delayed.retry()
  expect((await delayed.status()).waitingFor?.kind).toBe("start")

  const schedule = await engine.schedule(flow, { every: "30d" })
  const fire = async () => engine.run(await schedule.trigger())
  const first = await fire()
  await first.cancel()
  await (await fire()).cancel()
  await first.retry()
  await expect(schedule.trigger()).rejects.toThrow(first.id)
})
