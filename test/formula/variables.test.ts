import { describe, expect, it } from "vitest"
import { compileFragment, compilePlan } from "../../src/formula/index.ts"
import { CHECK, errorsOf, expansion, needsIn, step, V2, workflow } from "./build.ts"

const TRICKY = "{{other}} {other} {target} $& \uFDD0("

describe("variables", () => {
  it("are filled once, even by way of a loop and two expansions", () => {
    const inner = expansion("inner", [step("{target}.z", { title: "{v}|{{v}}|{target.title}" })])
    const outer = expansion("outer", [{ id: "{target}.y", title: "{w}", expand: "inner", expand_vars: { v: "{w}" } }])
    const loop = { range: "1..1", var: "other", body: [step("x", { expand: "outer", expand_vars: { w: "{{text}}" } })] }
    const bundle = workflow([step("l", { loop })], { vars: { other: "no" } }, inner, outer)
    expect(compilePlan(bundle, { vars: { text: TRICKY } }).steps[0]!.title).toBe([TRICKY, TRICKY, TRICKY].join("|"))
  })

  it("come from the caller, then the city, then the defaults", () => {
    const bundle = workflow([step("a", { title: "{{a}}{{b}}{{c}}" })], { vars: { a: "1", b: "1", c: "1" } })
    expect(compilePlan(bundle, { injected: { b: "2", c: "2" }, vars: { c: "3" } }).steps[0]!.title).toBe("123")
  })

  it.each([
    ["title", { title: "{{gone}}" }],
    ["assignee", { assignee: "{{gone}}" }],
    ["route", { metadata: { "gc.run_target": "{{gone}}" } }],
    ["script", { check: { ...CHECK, check: { mode: "exec", path: "{{gone}}" } } }],
    ["argument", { exec: { command: ["echo", "{{gone}}"] } }],
  ])("must be filled in a step's %s", (_, more) => {
    expect(() => compilePlan(workflow([step("a", more)]))).toThrow('variable "gone"')
  })

  it("may stay unfilled in prose, whatever they are called", () => {
    const description = "{{gone}} {{constructor}} {{__proto__}}"
    expect(compilePlan(workflow([step("a", { description })])).steps[0]!.description).toBe(description)
  })

  it("are all checked against their declarations at once", () => {
    const vars = {
      a: { required: true },
      b: { enum: ["prod"] },
      c: { pattern: "(?i)^x+\\z" },
      d: { type: "int" },
      e: { type: "bool" },
    }
    const bundle = workflow([step("s")], { vars })
    expect(errorsOf(() => compilePlan(bundle, { vars: { b: "prd", c: "y", d: "1.5", e: "maybe" } }))).toHaveLength(5)
    expect(errorsOf(() => compilePlan(bundle, { vars: { a: "", b: "prod", c: "Xx", d: "-2", e: "off" } }))).toEqual([])
  })

  it("that would do nothing are a warning, or an error if they look like a slip", () => {
    const bundle = workflow([step("a")], { vars: { branch: "main" } })
    const warnings: Array<string> = []
    compilePlan(bundle, { vars: { colour: "red" }, onWarning: ({ message }) => warnings.push(message) })
    expect(warnings).toEqual([expect.stringContaining('"colour"')])
    expect(() => compilePlan(bundle, { vars: { brnach: "x" } })).toThrow('Did you mean "branch"?')
  })

  it("that are reserved come only from the invocation", () => {
    const bundle = workflow([step("a", { title: "{{convoy_id}}" })])
    expect(() => compilePlan(bundle, { vars: { convoy_id: "c" } })).toThrow("reserved")
    expect(compilePlan(bundle, { injected: { convoy_id: "c" } }).steps[0]!.title).toBe("c")
  })

  it("of a loop reach inner loops, conditions and commands", () => {
    const cell = step("c", {
      title: "{r},{c}",
      condition: "{{c}} != 1",
      exec: { command: "echo ${r} | awk '{print}'" },
    })
    const inner = step("cols", { loop: { range: "1..{r}", var: "c", body: [cell] } })
    const { steps } = compilePlan(workflow([step("rows", { loop: { range: "1..2", var: "r", body: [inner] } })]))
    expect(steps).toMatchObject([{ title: "2,2", name: "c", vars: { r: "2", c: "2" } }])
    expect(steps[0]!.action).toMatchObject({ exec: { command: "echo ${r} | awk '{print}'" } })
  })

  it("never go into a shell command", () => {
    expect(() => workflow([step("a", { exec: { command: "rm {{dir}}" } })])).toThrow("$GC_VAR_DIR")
    const loop = { count: 1, var: "n", body: [step("x", { exec: { command: "echo {n}" } })] }
    expect(() => compilePlan(workflow([step("l", { loop })]))).toThrow("$GC_VAR_N")
  })
})

describe("a fan-out", () => {
  const scan = [step("scan", { on_complete: { for_each: "output.x", bond: "each", vars: { file: "{item}" } } })]

  it("compiles an item from a stored bundle, and treats its values as data", () => {
    const template = [
      step("{target}.work", { title: "{file} on {{other}}", retry: { max_attempts: 2 } }),
      step("{target}.review", { needs: ["{target}.work"] }),
    ]
    const bundle = JSON.parse(JSON.stringify(workflow(scan, {}, expansion("each", template))))
    const options = { bond: "each", target: "scan.item.3", vars: { file: TRICKY }, runVars: { other: "main" } }
    const steps = compileFragment(bundle, options)
    expect(needsIn(steps)).toEqual({ "scan.item.3.work": [], "scan.item.3.review": ["scan.item.3.work"] })
    expect(steps[0]).toMatchObject({ name: "work", title: `${TRICKY} on main`, vars: { file: TRICKY } })
  })

  it("checks an item's values only when there is an item", () => {
    const each = expansion("each", [step("{target}.w")], { vars: { file: { type: "int" } } })
    const bundle = workflow(scan, {}, each)
    expect(compilePlan(bundle).steps[1]!.action).toMatchObject({
      kind: "fanout",
      source: "scan",
      vars: { file: "{item}" },
    })
    expect(() => compileFragment(bundle, { bond: "each", target: "t", vars: { file: "x" }, runVars: {} })).toThrow(
      "integer",
    )
  })

  it.each([
    ["is missing", expansion("eech", [step("x")]), 'Did you mean "eech"?'],
    ["is no expansion", { formula: "each", steps: [step("x")] }, 'type = "expansion"'],
    ["is broken", expansion("each", [{ id: "x" }]), "title is required"],
    ["needs a step that it lacks", expansion("each", [step("x", { needs: ["y"] })]), 'needs "y"'],
    ["lacks a value", expansion("each", [step("x")], { vars: { host: { required: true } } }), '"host"'],
  ])("stops the run before it starts if the bond %s", (_, bond, message) => {
    const bundle = workflow(scan, {}, bond)
    expect(() => compilePlan(bundle)).toThrow(message)
  })
})

describe("a drain", () => {
  const spread = [step("spread", { drain: { formula: "unit" } })]
  const unit = { formula: "unit", steps: [step("work", { title: "{{convoy_id}} for {{team}}" })] }

  it("compiles its item with the run's variables and the item's own convoy", () => {
    const bundle = workflow(spread, {}, { ...unit, ...V2 })
    const { vars } = compilePlan(bundle, { vars: { team: "red" }, injected: { convoy_id: "all" } })
    const item = compilePlan(bundle, { formula: "unit", vars, injected: { convoy_id: "one" } })
    expect(item).toMatchObject({ name: "unit", steps: [{ title: "one for red" }] })
  })

  it("refuses an item formula that is not v2, or that lacks a variable", () => {
    expect(() => compilePlan(workflow(spread, {}, unit))).toThrow("must be v2")
    expect(() => compilePlan(workflow(spread, {}, { ...unit, ...V2 }))).toThrow('"team"')
  })
})
