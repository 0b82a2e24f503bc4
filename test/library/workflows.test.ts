import { describe, expect, it } from "vitest"
import { z } from "zod"
import { HardFailure, openEngine, RunFailed, workflow } from "../../src/index.ts"
import { aborted, eventually, latch, open, states, working } from "../support/engine.ts"
import { STORES } from "../support/stores.ts"

const boom = (): never => {
  throw new Error("boom")
}

describe.each(STORES)("a workflow on $name", ({ fresh }) => {
  it("gives each step the input and the outputs of just the steps that it needs", async () => {
    const flow = workflow("sum", { input: z.object({ n: z.number() }) })
      .step("double", {}, ({ input }) => input.n * 2)
      .step("square", {}, async ({ input }) => input.n ** 2)
      .step("add", { needs: ["double", "square"] }, ({ outputs }) => outputs.double + outputs.square)
      .step("seen", { needs: ["add"] }, ({ outputs }) => Object.keys(outputs))
    const engine = await working(await fresh(), [flow])
    expect(await (await engine.start(flow, { n: 5 })).result()).toEqual({
      double: 10,
      square: 25,
      add: 35,
      seen: ["add"],
    })
  })

  it("refuses input that its schema rejects, naming the field", async () => {
    const flow = workflow("strict", { input: z.object({ n: z.number() }) }).step("a", {}, () => 1)
    const engine = await open(await fresh(), flow)
    await expect(engine.start(flow, { n: "5" } as never)).rejects.toThrow(/"strict" is not valid\. n: /)
  })

  it("is started, done and awaited by three different engines", async () => {
    const flow = workflow<string>("greet").step("say", {}, ({ input }) => `hello ${input}`)
    const store = await fresh()
    const { id } = await (await open(store)).start(flow, "you")
    const result = (await open(store)).run(id, flow).result()
    await working(store, [flow])
    expect(await result).toEqual({ say: "hello you" })
  })

  it("skips what depends on a failed step, finishes the rest, and fails with the handler's error", async () => {
    const flow = workflow("fails")
      .step("build", {}, boom)
      .step("other", {}, () => 1)
      .step("ship", { needs: ["build"] }, () => 1)
      .step("announce", { needs: ["ship"] }, () => 1)
    const run = await (await working(await fresh(), [flow])).start(flow)
    const error = await run.result().catch((thrown: unknown) => thrown)
    expect(error).toBeInstanceOf(RunFailed)
    expect(error).toMatchObject({ state: "failed", step: "build", message: expect.stringContaining("boom") })
    expect(error).toMatchObject({ cause: { stack: expect.stringContaining("workflows.test.ts") } })
    expect(await states(run)).toEqual({ build: "failed", other: "passed", ship: "skipped", announce: "skipped" })
  })

  it("runs `failed` and `always` steps after a failure, and passes the failure on through `always`", async () => {
    const flow = workflow<boolean>("compensates")
      .step("charge", {}, ({ input }) => (input ? 1 : boom()))
      .step("refund", { needs: ["charge"], when: "failed" }, () => 1)
      .step("tidy", { needs: ["charge"], when: "always" }, () => 1)
      .step("ship", { needs: ["tidy"] }, () => 1)
    const engine = await working(await fresh(), [flow])
    const [bad, good] = [await engine.start(flow, false), await engine.start(flow, true)]
    await expect(bad.result()).rejects.toThrow("boom")
    expect(await states(bad)).toEqual({ charge: "failed", refund: "passed", tidy: "passed", ship: "skipped" })
    expect(await good.result()).toEqual({ charge: 1, tidy: 1, ship: 1 })
  })

  it("runs every step with keepGoing, and still fails", async () => {
    const flow = workflow("on")
      .step("a", {}, boom)
      .step("b", { needs: ["a"] }, () => 1)
    const run = await (await working(await fresh(), [flow])).start(flow, undefined, { keepGoing: true })
    await expect(run.result()).rejects.toThrow("boom")
    expect(await states(run)).toEqual({ a: "failed", b: "passed" })
  })

  it("retries a throw with one idempotency key, and waits longer each time", async () => {
    const calls: Array<{ attempt: number; key: string; at: number }> = []
    const flow = workflow("flaky").step(
      "fetch",
      { retry: { maxAttempts: 3, backoff: 20 } },
      ({ attempt, idempotencyKey }) => {
        calls.push({ attempt, key: idempotencyKey, at: Date.now() })
        return attempt < 3 ? boom() : "got"
      },
    )
    expect(await (await (await working(await fresh(), [flow])).start(flow)).result()).toEqual({ fetch: "got" })
    expect(calls.map((call) => call.attempt)).toEqual([1, 2, 3])
    expect(new Set(calls.map((call) => call.key)).size).toBe(1)
    expect(calls[2]!.at - calls[1]!.at).toBeGreaterThanOrEqual(40)
  })

  it("does not retry a HardFailure, and goes on without the output after a soft failure", async () => {
    let tries = 0
    const retry = { maxAttempts: 3, backoff: 1 }
    const hard = workflow("hard").step("a", { retry }, () => {
      throw new HardFailure(`no ${++tries}`)
    })
    const soft = workflow("soft")
      .step("a", { retry: { ...retry, onExhausted: "soft_fail" } }, boom)
      .step("b", { needs: ["a"] }, ({ outputs }) => outputs.a ?? "without")
    const engine = await working(await fresh(), [hard, soft])
    await expect((await engine.start(hard)).result()).rejects.toThrow("no 1")
    expect(await (await engine.start(soft)).result()).toEqual({ b: "without" })
  })

  it("does a step again with its check's feedback until the check passes", async () => {
    const flow = workflow("draft")
      .step("topic", {}, () => "cats")
      .step(
        "write",
        { needs: ["topic"] },
        ({ outputs, feedback, iteration }) => `${outputs.topic} ${iteration} ${feedback}`,
      )
      .check({ maxAttempts: 5 }, ({ output, iteration }) => iteration === 3 || `not "${output}"`)
    const { write } = await (await (await working(await fresh(), [flow])).start(flow)).result()
    expect(write).toBe('cats 3 not "cats 2 not "cats 1 undefined""')
  })

  it("fails a step whose check never passes, with the last feedback", async () => {
    const flow = workflow("never")
      .step("write", {}, ({ iteration }) => iteration)
      .check({ maxAttempts: 2 }, ({ output }) => ({ pass: false, feedback: `bad ${output}` }))
      .step("ship", { needs: ["write"] }, () => 1)
    const run = await (await working(await fresh(), [flow])).start(flow)
    await expect(run.result()).rejects.toThrow('step "write": bad 2')
    expect(await states(run)).toMatchObject({ write: "failed", ship: "skipped" })
  })

  it("reruns only the check when the check throws", async () => {
    const counts = { work: 0, check: 0 }
    const flow = workflow("outage")
      .step("write", {}, () => ++counts.work)
      .check({ maxAttempts: 1 }, () => ++counts.check > 2 || boom())
    await (await (await working(await fresh(), [flow])).start(flow)).result()
    expect(counts).toEqual({ work: 1, check: 3 })
  })

  it("gives each iteration of a checked step its full retry budget", async () => {
    const calls: Array<string> = []
    const flow = workflow("both")
      .step("seed", {}, () => "s")
      .step("write", { needs: ["seed"], retry: { maxAttempts: 2, backoff: 1 } }, (step) => {
        calls.push(`${step.stepId} ${step.outputs.seed} ${step.iteration}.${step.attempt} ${step.feedback}`)
        return step.attempt === 1 ? boom() : step.iteration
      })
      .check({ maxAttempts: 2 }, ({ output }) => output === 2 || "again")
    expect(await (await (await working(await fresh(), [flow])).start(flow)).result()).toEqual({ seed: "s", write: 2 })
    expect(calls).toEqual(["write s 1.1 undefined", "write s 1.2 undefined", "write s 2.1 again", "write s 2.2 again"])
  })

  it("holds a gated step until it is approved", async () => {
    const flow = workflow("gated")
      .step("build", {}, () => 1)
      .step("ship", { needs: ["build"], gate: { type: "human" } }, ({ outputs }) => outputs)
    const run = await (await working(await fresh(), [flow])).start(flow)
    await eventually(async () => expect(await states(run)).toMatchObject({ build: "passed", ship: "waiting" }))
    await expect(run.approve("shp")).rejects.toThrow('Did you mean "ship"?')
    await run.approve("ship")
    expect(await run.result()).toEqual({ build: 1, ship: { build: 1 } })
  })

  it("gives ten callers with one key the same run, whose body runs once", async () => {
    let bodies = 0
    const flow = workflow("once").step("a", {}, () => ++bodies)
    const other = workflow("other").step("a", {}, () => 0)
    const store = await fresh()
    const engines = await Promise.all(Array.from({ length: 5 }, () => working(store, [flow, other])))
    const runs = await Promise.all(
      [...engines, ...engines].map((engine) => engine.start(flow, { a: 1, b: 2 }, { key: "k" })),
    )
    expect(new Set(runs.map((run) => run.id)).size).toBe(1)
    expect(await Promise.all(runs.map((run) => run.result()))).toEqual(runs.map(() => ({ a: 1 })))
    expect((await engines[0]!.start(flow, { b: 2, a: 1 }, { key: "k" })).id).toBe(runs[0]!.id)
    await expect(engines[0]!.start(flow, { a: 2 }, { key: "k" })).rejects.toThrow("with other input")
    expect((await engines[0]!.start(other, {}, { key: "k" })).id).not.toBe(runs[0]!.id)
    expect(bodies).toBe(1)
  })

  it("takes the most urgent step first, also before the next step of a run under way", async () => {
    const order: Array<string> = []
    const [started, go] = [latch(), latch()]
    const flow = workflow<string>("ranked")
      .step("a", {}, async ({ input }) => {
        started.open()
        await go.opened
        order.push(`${input}.a`)
      })
      .step("b", { needs: ["a"] }, ({ input }) => void order.push(`${input}.b`))
    const engine = await working(await fresh(), [flow], { concurrency: 1 })
    const runs = await Promise.all(
      Array.from({ length: 100 }, (_, i) => engine.start(flow, `low${i}`, { priority: 3 })),
    )
    await started.opened
    runs.push(await engine.start(flow, "top", { priority: 0 }))
    go.open()
    await Promise.all(runs.map((run) => run.result()))
    expect(order.slice(1, 3)).toEqual(["top.a", "top.b"])
  })

  it("never runs more steps at once than its concurrency", async () => {
    const load = { now: 0, most: 0 }
    const flow = workflow("wide").step("a", {}, async () => {
      load.most = Math.max(load.most, ++load.now)
      await new Promise((resolve) => setTimeout(resolve, 5))
      load.now--
    })
    const engine = await working(await fresh(), [flow], { concurrency: 7 })
    await Promise.all(Array.from({ length: 150 }, async () => (await engine.start(flow)).result()))
    expect(load.most).toBe(7)
  })

  it("cancels running and queued steps from another engine, and frees the slot", async () => {
    const [started, sawAbort] = [latch(), latch()]
    const flow = workflow("slow")
      .step("running", {}, ({ signal }) => (started.open(), aborted(signal).finally(sawAbort.open)))
      .step(
        "queued",
        { retry: { maxAttempts: 3 } },
        ({ signal }) => (started.open(), aborted(signal).finally(sawAbort.open)),
      )
      .step("later", { needs: ["running"], when: "always" }, () => 1)
    const next = workflow("next").step("a", {}, () => "ran")
    const store = await fresh()
    const engine = await working(store, [flow, next], { concurrency: 1 })
    const run = await engine.start(flow)
    await started.opened
    const waiting = await engine.start(next)
    expect(await (await open(store)).run(run.id).cancel()).toBe(true)
    await expect(run.result()).rejects.toMatchObject({ state: "canceled" })
    await sawAbort.opened
    expect(await waiting.result()).toEqual({ a: "ran" })
    expect(new Set(Object.values(await states(run)))).toEqual(new Set(["canceled"]))
    expect(await run.cancel()).toBe(false)
  })

  it("lets a running step finish when the engine closes, and gives back one that outlasts the grace", async () => {
    const [started, finish] = [latch(), latch()]
    const attempts: Array<number> = []
    const flow = workflow("stops")
      .step("quick", {}, () => finish.opened.then(() => void attempts.push(0)))
      .step("slow", { retry: { maxAttempts: 1 } }, ({ signal, attempt }) => {
        started.open()
        return attempts.push(attempt) === 1 ? aborted(signal) : "done"
      })
    const store = await fresh()
    const first = await working(store, [flow], { graceMs: 200 })
    const { id } = await first.start(flow)
    await started.opened
    const closing = first.close()
    finish.open()
    await closing
    expect(await (await working(store, [flow])).run(id).result()).toEqual({ slow: "done" })
    expect(attempts).toEqual([1, 0, 1])
  })

  it("leaves a run to the workers of its version, and a step to the workers that have it", async () => {
    const v1 = workflow("deploy", { version: 1 }).step("a", {}, () => "old")
    const v2 = workflow("deploy", { version: 2 }).step("a", {}, () => "new")
    const short = workflow("grows").step("a", {}, () => 1)
    const long = short.step("b", { needs: ["a"] }, () => 2)
    const store = await fresh()
    const engine = await working(store, [v2, short])
    const client = await open(store)
    const [old, grown] = [await client.start(v1), await client.start(long)]
    expect(await (await engine.start(v2)).result()).toEqual({ a: "new" })
    await eventually(async () => expect(await states(grown)).toEqual({ a: "passed", b: "ready" }))
    expect(await states(old)).toEqual({ a: "ready" })
    await working(store, [v1, long])
    expect([await old.result(), await grown.result()]).toEqual([{ a: "old" }, { a: 1, b: 2 }])
  })

  it("refuses an unknown run, and anything once it is closed", async () => {
    const flow = workflow("waits").step("a", {}, () => 1)
    const engine = await open(await fresh(), flow)
    const run = await engine.start(flow)
    for (const id of ["", "nope", run.id.slice(0, -1), `${run.id}.1`]) {
      const unknown = engine.run(id)
      for (const call of [() => unknown.result(), () => unknown.status(), () => unknown.cancel()])
        await expect(call()).rejects.toThrow("No run")
    }
    const waiting = run.result().catch((error: Error) => error.message)
    await engine.close()
    expect(await waiting).toBe("The engine is closed.")
    await expect(engine.start(flow)).rejects.toThrow("closed")
  })
})

describe("a workflow's definition", () => {
  const opening = (...workflows: Array<never>) => openEngine({ store: ":memory:", workflows })

  it("is refused for an unknown need, a repeated id or a misspelt option", async () => {
    const base = workflow("bad").step("build", {}, () => 1)
    await expect(opening(base.step("b", { needs: ["biuld" as "build"] }, () => 1) as never)).rejects.toThrow(
      'Did you mean "build"?',
    )
    await expect(opening(base.step("build", {}, () => 1) as never)).rejects.toThrow('"build"')
    await expect(opening(base.step("b", { retyr: {} } as never, () => 1) as never)).rejects.toThrow(
      'Did you mean "retry"?',
    )
    await expect(opening(base as never, base.step("b", {}, () => 1) as never)).rejects.toThrow(
      'Two workflows are named "bad"',
    )
  })

  it("may use any text as a step's id", async () => {
    const ids = ["__proto__", "a.b", "{{x}}", "with space", "ü😀", "workflow-finalize"]
    let flow = workflow("odd ids")
    for (const id of ids) flow = flow.step(id, {}, ({ stepId }) => stepId)
    const result = await (await (await working(":memory:", [flow])).start(flow)).result()
    expect(Object.entries(result)).toEqual(ids.map((id) => [id, id]))
  })
})
