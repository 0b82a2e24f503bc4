// The type checker does most of this file's work: each @ts-expect-error fails it if the line below compiles.
import { expect, expectTypeOf, it } from "vitest"
import { z } from "zod"
import { workflow } from "../../src/index.ts"
import { working } from "../support/engine.ts"

it("infers input, needs and outputs, and refuses mistakes in them", async () => {
  const base = workflow("typed", { input: z.object({ tag: z.string(), n: z.number().default(1) }) })
    .step("build", {}, async ({ input }) => ({ size: input.n }))
    .check({ maxAttempts: 1 }, ({ output }) => output.size > 0)
    .step("maybe", { retry: { maxAttempts: 1, onExhausted: "soft_fail" } }, () => "text")
  const flow = base.step("ship", { needs: ["build", "maybe"] }, ({ outputs }) => {
    expectTypeOf(outputs).toEqualTypeOf<{ readonly build: { size: number }; readonly maybe?: string }>()
    return outputs.build.size
  })

  // @ts-expect-error There is no such step.
  base.step("a", { needs: ["biuld"] }, () => 1)
  // @ts-expect-error It is not among the needs.
  base.step("a", { needs: ["maybe"] }, ({ outputs }) => outputs.build)
  // @ts-expect-error A need may have failed.
  base.step("a", { needs: ["build"], when: "always" }, ({ outputs }) => outputs.build.size)
  // @ts-expect-error A Date does not survive JSON.
  base.step("a", {}, async () => ({ list: [new Date()] }))

  const engine = await working(":memory:", [flow])
  // @ts-expect-error The tag is missing.
  await expect(engine.start(flow, {})).rejects.toThrow("tag")
  const { ship } = await (await engine.start(flow, { tag: "v1" })).result()
  expectTypeOf(ship).toEqualTypeOf<number>()
  expect(ship).toBe(1)
})
