import { describe, expect, it } from "vitest"
import { compileFragment, compilePlan, compileRecipe } from "../../src/formula/index.ts"
import type { Loop } from "../../src/formula/plan.ts"
import { errorsOf, expansion, load, needsIn, planNeeds, step, V2_TOML, workflow } from "./build.ts"

const poll = (until: string, body = [step("probe")], more = {}): object =>
  step("poll", { loop: { until, max: 1_000_000, body, ...more } })

const loopIn = (...args: Parameters<typeof compilePlan>): Loop =>
  compilePlan(...args).steps.find(({ action }) => action.kind === "loop")!.action as Loop

describe("an until loop", () => {
  it("is one step, which takes over the needs that cross its edge", () => {
    const body = [step("probe", { needs: ["a"], gate: { type: "human" } }), step("log", { needs: ["probe"] })]
    const bundle = workflow([step("a"), poll("log.status == complete", body), step("z", { needs: ["poll"] })])
    expect(planNeeds(bundle)).toEqual({ a: [], poll: ["a"], z: ["poll"] })
    expect(needsIn(loopIn(bundle).body)).toEqual({ "gate-probe": [], probe: ["gate-probe"], log: ["probe"] })
  })

  it("waits for a step outside it that its condition tests", () => {
    expect(planNeeds(workflow([poll("size.output.n < 3"), step("size")]))).toEqual({ size: [], poll: ["size"] })
  })

  it("finds its steps inside an expansion and a fan-out's item", () => {
    const loop = { until: "{target}.probe.output.ok == true", max: 2, body: [step("{target}.probe")] }
    const each = expansion("each", [step("{target}.poll", { loop })])
    const bundle = workflow([step("x", { expand: "each" })], {}, each)
    expect(loopIn(bundle)).toMatchObject({ subjects: { listed: [["x.probe"]] }, body: [{ ref: "x.probe" }] })
    const [item] = compileFragment(bundle, { bond: "each", target: "s.item.1", vars: {}, runVars: {} })
    expect(item!.action).toMatchObject({ subjects: { listed: [["s.item.1.probe"]] } })
  })

  it("takes a variable in its condition as a value, whatever that holds", () => {
    const want = "x') >= 0 && {{y}}"
    const { test } = loopIn(workflow([poll("steps(step).any(output.a == '{{want}}')")]), { vars: { want } })
    expect(test).toMatchObject({ quorum: "any", test: { value: want } })
  })

  it("is refused, with its line, if its condition names no step", () => {
    const steps = `[[steps]]\nid = "p"\ntitle = "P"\n[steps.loop]\nmax = 2\nuntil = "prob.status == 'complete'"`
    const text = `formula = "f"\n${V2_TOML}${steps}\nbody = [{ id = "probe", title = "T" }]`
    const { bundle } = load({ "formulas/f.toml": text })
    expect(errorsOf(() => compilePlan(bundle))).toEqual([
      '9: step "p": loop.until names "prob", which does not exist. Did you mean "probe"?',
    ])
    expect(compileRecipe(bundle).warnings).toMatchObject([{ line: 9 }])
  })

  it.each([
    ["probe.state == 'complete'", "must be a test of the run"],
    ["probe.status === 'complete'", "must be a test of the run"],
    ["probe.output.a == 1 && probe.output.b == 2", "must be a test of the run"],
    ["probe.output.a == 'x' || probe.output.b == 'y'", "must be a test of the run"],
    ["children(probe).count(status == 'failed')", "must be a test of the run"],
    ["steps.complete >= many", "must be a test of the run"],
    ["steps.complete >= {{word}}", 'a whole number, not "many"'],
    ["probe.status == 'completed'", 'Did you mean "complete"?'],
    ["probe.output.a == {{gone}}", 'variable "gone"'],
    ["children(gone).all(status == 'complete')", 'names "gone"'],
  ])("refuses %s", (until, message) => {
    expect(() => compilePlan(workflow([poll(until)], { vars: { word: "many" } }))).toThrow(message)
  })

  it.each([
    ["a condition", { condition: "{{n}} == 2" }],
    ["a range", { loop: { range: "1..{n}", body: [step("x")] } }],
  ])("refuses its variable in %s, which is decided before it runs", (_, more) => {
    const bundle = workflow([poll("status == complete", [step("probe", more)], { var: "n" })])
    expect(() => compilePlan(bundle)).toThrow("can only be used in text")
  })
})

describe("waits_for", () => {
  const spawn = step("spawn", { children: [step("a"), step("b")] })

  it("needs the listed children for all of them, and only the spawner for any", () => {
    const needs = (waits_for: string) => planNeeds(workflow([spawn, step("z", { needs: ["spawn"], waits_for })]))["z"]
    expect(needs("all-children")).toEqual(["await-z", "spawn", "spawn.a", "spawn.b"])
    expect(needs("any-children")).toEqual(["await-z", "spawn"])
  })

  it("starts a gate's clock only after the children", () => {
    const z = step("z", { waits_for: "children-of(s)", gate: { type: "human" } })
    expect(planNeeds(workflow([step("s"), z]))["gate-z"]).toEqual(["await-z", "s"])
  })
})

describe("a variable's type", () => {
  const int = (more = {}) => ({ vars: { n: { type: "int", ...more } } })
  const typed = (more = {}) => expansion("e", [step("{target}.x", { title: "{n}" })], int(more))
  const rule = { with: "e", vars: { n: "x" } }
  const bond = [step("a", { on_complete: { for_each: "output.x", bond: "e" } })]
  const unit = { formula: "unit", contract: "graph.v2", steps: [step("w")], ...int() }

  it.each<[string, () => unknown]>([
    ["a default", () => compilePlan(workflow([step("a")], int({ default: "x" })))],
    ["a city's value", () => compilePlan(workflow([step("a")], int()), { injected: { n: "x" } })],
    [
      "an inherited declaration",
      () => compilePlan(workflow([step("a")], { extends: ["p"] }, { formula: "p", ...int() }), { vars: { n: "x" } }),
    ],
    ["expand_vars", () => compilePlan(workflow([step("a", { expand: "e", expand_vars: { n: "x" } })], {}, typed()))],
    ["an expansion's default", () => compilePlan(workflow([step("a", { expand: "e" })], {}, typed({ default: "x" })))],
    [
      "a run's value in an expansion",
      () => compilePlan(workflow([step("a", { expand: "e" })], {}, typed()), { vars: { n: "x" } }),
    ],
    [
      "compose.expand",
      () => compilePlan(workflow([step("a")], { compose: { expand: [{ target: "a", ...rule }] } }, typed())),
    ],
    [
      "compose.map",
      () => compilePlan(workflow([step("a")], { compose: { map: [{ select: "*", ...rule }] } }, typed())),
    ],
    ["a bond's default", () => compilePlan(workflow(bond, {}, typed({ default: "x" })))],
    [
      "a bond's item",
      () => compileFragment(workflow(bond, {}, typed()), { bond: "e", target: "t", vars: { n: "x" }, runVars: {} }),
    ],
    [
      "a drain's formula",
      () => compilePlan(workflow([step("a", { drain: { formula: "unit" } })], {}, unit), { vars: { n: "x" } }),
    ],
  ])("is enforced on %s", (_, compile) => {
    expect(compile).toThrow('must be an integer, not "x"')
  })
})
