import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { workflow } from "../../src/index.ts"
import { working } from "../support/engine.ts"
import { STORES } from "../support/stores.ts"

const circular: Record<string, unknown> = {}
circular["self"] = circular

const POISON: ReadonlyArray<[string, unknown, string]> = [
  ["a circular object", circular, "output.self is a circular reference"],
  ["a Date", { list: [new Date()] }, "output.list[0] is a Date"],
  ["a Map", new Map(), "is a Map"],
  ["a BigInt", 1n, "is a bigint"],
  ["NaN", { n: NaN }, "output.n is NaN"],
  ["a hole", [undefined], "output[0] is undefined"],
  ["too much text", "x".repeat(5 * 2 ** 20), "larger than 4 MiB"],
]

describe.each(STORES)("values on $name", ({ fresh }) => {
  it("fails a step whose output JSON would change, at once and by name, and the worker lives", async () => {
    let calls = 0
    const flow = workflow<number>("poison").step(
      "a",
      { retry: { maxAttempts: 3 } },
      ({ input }) => (calls++, POISON[input]?.[1]),
    )
    const engine = await working(await fresh(), [flow])
    for (const [index, [, , message]] of POISON.entries())
      await expect((await engine.start(flow, index)).result()).rejects.toThrow(message)
    expect(calls).toBe(POISON.length)
    expect(await (await engine.start(flow, -1)).result()).toEqual({})
  })

  it("refuses such input, and starts the runs beside it", async () => {
    const flow = workflow("echo").step("a", {}, ({ input }) => input)
    const engine = await working(await fresh(), [flow])
    const [bad, good] = await Promise.allSettled([engine.start(flow, { at: new Date() }), engine.start(flow, 1)])
    expect(bad).toMatchObject({ reason: { message: expect.stringContaining("input.at is a Date") } })
    expect(good.status).toBe("fulfilled")
  })

  it("ends a step whatever its handler throws", async () => {
    const unreadable = Object.defineProperty(new Error(), "message", { get: () => JSON.parse("{") })
    const thrown = [new Error("a\0b\uD800"), circular, null, "x".repeat(10 * 2 ** 20), unreadable, Symbol("s")]
    const flow = workflow<number>("throws").step("a", {}, ({ input }) => Promise.reject(thrown[input]))
    const engine = await working(await fresh(), [flow])
    for (const index of thrown.keys())
      await expect((await engine.start(flow, index)).result()).rejects.toMatchObject({ step: "a" })
  })

  it("carries any JSON from the input through two steps to the result", async () => {
    const flow = workflow("pipe")
      .step("a", {}, ({ input }) => input)
      .step("b", { needs: ["a"] }, ({ outputs }) => outputs.a)
    const engine = await working(await fresh(), [flow])
    const values = [
      ...fc.sample(fc.jsonValue({ stringUnit: "binary" }), { seed: 7, numRuns: 100 }),
      "\0",
      "\uD800",
      "\\u0000",
      "",
      null,
    ]
    const expected = values.map((value) => JSON.parse(JSON.stringify(value)))
    expect(
      await Promise.all(values.map(async (value) => (await (await engine.start(flow, value)).result()).b)),
    ).toEqual(expected)
  })

  it("does not let a step change what another sees", async () => {
    const flow = workflow<{ list: Array<number> }>("mutates")
      .step("a", {}, ({ input }) => (input.list.push(1), input))
      .step("b", { needs: ["a"] }, ({ outputs }) => outputs.a.list.push(2))
      .step("c", { needs: ["a", "b"] }, ({ input, outputs }) => [input.list, outputs.a.list])
    const engine = await working(await fresh(), [flow])
    expect((await (await engine.start(flow, { list: [] })).result()).c).toEqual([[], [1]])
  })
})
