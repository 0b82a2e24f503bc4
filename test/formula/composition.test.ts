// Where other implementations drop an edge, a rule or a value without a word, plans and recipes both keep it.
import { describe, expect, it } from "vitest"
import { bundleOf, compilePlan, compileRecipe } from "../../src/formula/index.ts"
import { CHECK, errorsOf, expansion, planNeeds, recipeNeeds, step, workflow } from "./build.ts"

const pair = expansion("pair", [step("{target}.one"), step("{target}.two", { needs: ["{target}.one"] })])

describe.each([
  ["a plan", planNeeds, compilePlan],
  ["a recipe", recipeNeeds, compileRecipe],
])("%s", (_, needs, compile) => {
  it("keeps the edges into and out of a loop", () => {
    const loop = step("l", { needs: ["a"], loop: { count: 2, body: [step("x")] } })
    expect(needs(workflow([step("a"), loop, step("z", { needs: ["l"] })]))).toEqual({
      a: [],
      "l.iter1.x": ["a"],
      "l.iter2.x": ["l.iter1.x"],
      z: ["l.iter2.x"],
    })
  })

  it("keeps the edge to an expanded step", () => {
    const steps = [step("e", { expand: "pair" }), step("z", { needs: ["e"] })]
    expect(needs(workflow(steps, {}, pair))).toEqual({ "e.one": [], "e.two": ["e.one"], z: ["e.two"] })
  })

  it("drops a loop or an expansion whose condition is false", () => {
    const off = { condition: "{{wanted}}" }
    const steps = [
      step("l", { ...off, loop: { range: "1..0", body: [step("x")] } }),
      step("e", { ...off, expand: "pair" }),
    ]
    const compose = { expand: [{ target: "c", with: "pair" }] }
    expect(needs(workflow([...steps, step("c", off), step("z")], { compose }, pair))).toEqual({ z: [] })
  })

  it("keeps advice and compose rules through extends", () => {
    const branch = [{ from: "a", steps: ["b"], join: "c" }]
    const base = { formula: "base", steps: [step("a"), step("b"), step("c")], compose: { branch } }
    const own = { extends: ["base"], advice: [{ target: "a", before: { id: "pre" } }], compose: { bond_points: [] } }
    expect(needs(workflow([], own, base))).toEqual({ pre: [], a: ["pre"], b: ["a"], c: ["b"] })
  })

  it("maps an expansion over steps that need one another", () => {
    const compose = { map: [{ select: "s*", with: "pair" }] }
    expect(needs(workflow([step("s2", { needs: ["s1"] }), step("s1")], { compose }, pair))["s2.one"]).toEqual([
      "s1.two",
    ])
  })

  it("unrolls a loop in a template", () => {
    const laps = expansion("laps", [step("{target}.l", { loop: { range: "1..{n}", body: [step("x")] } })])
    const steps = [step("e", { expand: "laps", expand_vars: { n: "2" } })]
    expect(needs(workflow(steps, {}, laps))).toEqual({ "e.l.iter1.x": [], "e.l.iter2.x": ["e.l.iter1.x"] })
  })

  it("fills a template's variable that is written in double braces", () => {
    const say = expansion("say", [step("{target}.s", { title: "Be {{tone}}" })], { vars: { tone: "brief" } })
    expect(compile(workflow([step("e", { expand: "say" })], {}, say)).steps.map(({ title }) => title)).toContain(
      "Be brief",
    )
  })

  it("uses a default that is a number", () => {
    const bundle = workflow([step("a", { title: "{{lanes}} {{x}}" })], { vars: { lanes: { default: 3 } } })
    expect(compile(bundle, { vars: { x: "lanes" } }).steps.map(({ title }) => title)).toContain("3 lanes")
  })

  it("refuses a cycle that only some variables bring about", () => {
    const bundle = workflow([step("a", { needs: ["b"] }), step("b", { needs: ["a"], condition: "{{on}}" })])
    expect(needs(bundle)).toEqual({ a: [] })
    expect(() => compile(bundle, { vars: { on: "1" } })).toThrow('cycle: "a" needs "b" needs "a"')
  })
})

describe("loading", () => {
  it("refuses a cycle in v1, and a step that needs itself", () => {
    const steps = [step("a", { needs: ["b"] }), step("b", { needs: ["a"] })]
    expect(() => bundleOf({ formula: "f", steps })).toThrow('cycle: "a" needs "b" needs "a"')
    expect(() => workflow([step("a", { needs: ["a"] })])).toThrow('cycle: "a" needs "a"')
  })

  it("checks the steps of a loop's body", () => {
    const loop = { count: 1, body: [{ id: "x", priority: 9, needs: ["nowhere"] }] }
    expect(errorsOf(() => workflow([step("l", { loop })]))).toHaveLength(3)
  })

  it("refuses unknown keys in a check", () => {
    const check = { ...CHECK, patience: 1, check: { ...CHECK.check, shell: "sh" } }
    expect(errorsOf(() => workflow([step("a", { check })]))).toHaveLength(2)
  })
})
