import { describe, expect, expectTypeOf, it } from "vitest"
import { z } from "zod"
import { workflow } from "../../src/index.ts"
import { eventually, latch, states, waits, working } from "../support/engine.ts"
import { STORES } from "../support/stores.ts"

const tick = () => new Promise((resolve) => setTimeout(resolve, 2))

const double = workflow("double", { input: z.number() }).step("twice", {}, ({ input }) => {
  if (input < 0) throw new RangeError("negative")
  return input * 2
})

describe.each(STORES)("on $name", ({ fresh }) => {
  it("maps over an output on two workers, a few items at a time, and collects the results in order", async () => {
    const store = await fresh()
    let [now, most] = [0, 0]
    const flow = workflow("squares")
      .step("list", {}, () => Array.from({ length: 30 }, (_, n) => ({ n })))
      .map(
        "square",
        { needs: ["list"], concurrency: 3, retry: { maxAttempts: 2, backoff: 1 } },
        ({ outputs }) => outputs.list,
        async ({ item, index, attempt, outputs }) => {
          most = Math.max(most, ++now)
          await tick().finally(() => now--)
          if (index === 4 && attempt === 1) throw new Error("once")
          return item.n * outputs.list[index]!.n
        },
      )
      .step("sum", { needs: ["square"] }, ({ outputs }) => outputs.square.reduce((a, b) => a + b))
    const [engine] = [await working(store, [flow]), await working(store, [flow])]
    const result = await (await engine.start(flow)).result()
    expectTypeOf(result.square).toEqualTypeOf<Array<number>>()
    expect(Object.keys(result).sort()).toEqual(["list", "square", "sum"])
    expect(result.square).toEqual(Array.from({ length: 30 }, (_, n) => n * n))
    expect(result.sum).toBe(8555)
    expect(most).toBeLessThanOrEqual(3)
  })

  it("runs child workflows, alone and for each item, without their being listed", async () => {
    const flow = workflow<number>("parent")
      .child("one", {}, double, ({ input }) => input)
      .mapChild("many", { needs: ["one"], concurrency: 2 }, double, ({ outputs }) => [outputs.one.twice, 5, 6])
    const engine = await working(await fresh(), [flow], { concurrency: 1 })
    const run = await engine.start(flow, 2)
    const result = await run.result()
    expectTypeOf(result.many).toEqualTypeOf<Array<{ readonly twice: number }>>()
    expect(result).toEqual({ one: { twice: 4 }, many: [{ twice: 8 }, { twice: 10 }, { twice: 12 }] })
    const { childRunId } = (await run.status()).steps.find(({ id }) => id === "one")!
    expect(await engine.run(childRunId!).result()).toEqual({ twice: 4 })

    const failed = (await engine.start(flow, -1)).result()
    await expect(failed).rejects.toMatchObject({
      step: "one/twice",
      cause: { name: "RangeError", message: "negative" },
    })
  })
})

it("skips a step and its gate on a condition, and goes on without its output", async () => {
  const flow = workflow<number>("refund")
    .step("amount", {}, ({ input }) => input)
    .step(
      "review",
      {
        needs: ["amount"],
        if: ({ outputs }) => outputs.amount > 100,
        gate: { type: "human" },
        retry: { maxAttempts: 2 },
      },
      () => "reviewed",
    )
    .step("pay", { needs: ["review"] }, ({ outputs }) => {
      expectTypeOf(outputs).toEqualTypeOf<{ readonly review?: string }>()
      return outputs.review ?? "unreviewed"
    })
  const engine = await working(":memory:", [flow])
  expect(await (await engine.start(flow, 5)).result()).toEqual({ amount: 5, pay: "unreviewed" })
  const large = await engine.start(flow, 500)
  await waits(large, "gate-review", "gate")
  await large.approve("review")
  expect((await large.result()).pay).toBe("reviewed")
})

it("starts no more items once one has failed, and a retry does only those that are left", async () => {
  const calls: Array<number> = []
  let broken = true
  const flow = workflow("import").map(
    "row",
    { concurrency: 1 },
    () => [0, 1, 2, 3],
    ({ item }) => {
      calls.push(item)
      if (item === 1 && broken) throw new Error("bad row")
    },
  )
  const run = await (await working(":memory:", [flow])).start(flow)
  await expect(run.result()).rejects.toMatchObject({ step: "row.item.2" })
  broken = false
  await run.retry()
  expect(await run.result()).toEqual({ row: [null, null, null, null] })
  expect(calls).toEqual([0, 1, 1, 2, 3])
})

it("maps over nothing, and fails clearly on what is not a list or not a child's input", async () => {
  const flow = workflow<unknown>("odd").mapChild("each", {}, double, ({ input }) => input as Array<number>)
  const engine = await working(":memory:", [flow])
  const resultOf = async (input: unknown) => (await engine.start(flow, input)).result()
  expect(await resultOf([])).toEqual({ each: [] })
  await expect(resultOf("abc")).rejects.toThrow('The items of step "each" must be an array.')
  await expect(resultOf(["abc"])).rejects.toThrow('The input of "double" is not valid.')
})

it("fails a run whose child was cancelled by itself", async () => {
  const slow = workflow("slow").step("wait", { gate: { type: "human" } }, () => 1)
  const flow = workflow("outer").child("inner", {}, slow, () => undefined)
  const engine = await working(":memory:", [flow])
  const run = await engine.start(flow)
  const child = await eventually(async () => {
    const id = (await run.status()).steps[0]!.childRunId
    expect(id).toBeDefined()
    return engine.run(id!)
  })
  await child.cancel()
  await expect(run.result()).rejects.toThrow("was cancelled")
  await expect(child.retry()).rejects.toThrow(`is part of run ${run.id}`)
})

it("cleans up after a pass, a failure and a cancel, and tells the clean-up which", async () => {
  const seen: Array<unknown> = []
  const started = latch()
  const flow = workflow<string>("tidy")
    .step("lock", {}, () => "held")
    .step("work", { needs: ["lock"] }, async ({ input, signal }) => {
      if (input === "fail") throw new Error("no")
      if (input === "hang") await new Promise((resolve) => (started.open(), signal.addEventListener("abort", resolve)))
      signal.throwIfAborted()
    })
    .finally(
      "unlock",
      { retry: { maxAttempts: 2 } },
      ({ outputs, failure, canceled }) => void seen.push([outputs.lock, failure?.step, canceled]),
    )
  const engine = await working(":memory:", [flow])
  await (await engine.start(flow, "pass")).result()
  await expect((await engine.start(flow, "fail")).result()).rejects.toThrow("no")
  const hung = await engine.start(flow, "hang")
  await started.opened
  await hung.pause()
  await hung.cancel()
  await expect(hung.result()).rejects.toThrow("cancelled")
  expect(await states(hung)).toMatchObject({ work: "canceled", unlock: "passed" })
  expect(seen).toEqual([
    ["held", undefined, false],
    ["held", "work", false],
    ["held", undefined, true],
  ])
})
