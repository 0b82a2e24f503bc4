import { describe, expect, it } from "vitest"
import { LIMITS } from "../../src/base/limits.ts"
import { compilePlan, compileRecipe } from "../../src/formula/index.ts"
import { errorsOf, expansion, load, step, workflow } from "./build.ts"

const times = <A>(count: number, make: (index: number) => A): Array<A> =>
  Array.from({ length: count }, (_, i) => make(i))
const loop = (mode: object, ...body: ReadonlyArray<object>) => step("l", { loop: { ...mode, body } })
const nest = (depth: number, wrap: (inner: object, level: number) => object) =>
  times(depth, (i) => i).reduce(wrap, step("x"))

const doubling = times(30, (i) =>
  expansion(
    `e${i}`,
    times(2, (side) => step(`{target}.${side}`, i < 29 ? { expand: `e${i + 1}` } : {})),
  ),
)
const swelling = times(20, (i) =>
  expansion(`e${i}`, [
    step("{target}.x", { title: "{target.title}".repeat(9), ...(i < 19 && { expand: `e${i + 1}` }) }),
  ]),
)
const aspect = (i: number) => ({
  formula: `a${i}`,
  type: "aspect",
  advice: [{ target: "*", after: { id: `{step.id}${i}` } }],
})

describe.each([
  ["a plan", compilePlan],
  ["a recipe", compileRecipe],
])("%s", (_, compile) => {
  it.each([
    ["a huge count", () => workflow([loop({ count: 1e9 }, step("x"))])],
    ["a huge range", () => workflow([loop({ range: "1..2^64" }, step("x"))])],
    ["an endless range", () => workflow([loop({ range: "1..9^9^9" }, step("x"))])],
    ["loops that multiply", () => workflow([nest(4, (inner) => loop({ count: 100 }, inner))])],
    ["expansions that double", () => workflow([step("s", { expand: "e0" })], {}, ...doubling)],
    ["a text that swells", () => workflow([step("s", { expand: "e0" })], {}, ...swelling)],
    ["deep children", () => workflow([nest(5000, (inner, level) => step(`s${level}`, { children: [inner] }))])],
  ])("refuses %s", (_name, make) => {
    expect(() => compile(make())).toThrow("limit")
  })

  it("handles a long chain that is written backwards, with or without its steps", () => {
    const chain = times(20_000, (i) => step(`s${i}`, { needs: [`s${i + 1}`], condition: "!{{skip}}" }))
    const bundle = workflow([step("last", { needs: ["s0"] }), ...chain, step("s20000")])
    expect(compile(bundle).steps.length).toBeGreaterThan(20_000)
    expect(compile(bundle, { vars: { skip: "1" } }).steps.length).toBeLessThan(5)
  })
})

describe("limits", () => {
  it("stop two wide iterations from needing each other step by step", () => {
    expect(() => compilePlan(workflow([loop({ count: 2 }, ...times(2000, (i) => step(`s${i}`)))]))).toThrow("limit")
  })

  it("stop aspects that advise one another", () => {
    const compose = { aspects: times(40, (i) => `a${i}`) }
    expect(() => compilePlan(workflow([step("s")], { compose }, ...times(40, aspect)))).toThrow("limit")
  })

  it("stop a pattern that would never finish", () => {
    const bundle = workflow([step("s")], { vars: { v: { pattern: "^(a+)+$" } } })
    expect(() => compilePlan(bundle, { vars: { v: `${"a".repeat(60)}!` } })).toThrow("too long")
  })

  it("refuse a file that is too large", () => {
    expect(() => load({ "formulas/f.toml": "#".repeat(LIMITS.fileBytes + 1) })).toThrow("limit")
  })

  it("keep the list of errors readable", () => {
    const steps = times(5000, (i) => step(`s${i}`, { needs: [`t${i}`] }))
    expect(errorsOf(() => workflow(steps))).toHaveLength(201)
  })
})
