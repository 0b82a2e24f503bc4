import { describe, expect, it } from "vitest"
import { bundleOf, compilePlan, describeBundle } from "../../src/formula/index.ts"
import { CHECK, expansion, needsIn, planNeeds, step, workflow } from "./build.ts"

const each = expansion("each", [step("{target}.work")])
const fanOut = { on_complete: { for_each: "output.items", bond: "each" } }
const body = (name: string, more: object = {}) => ({ metadata: { "gc.kind": "scope", "gc.scope_name": name, ...more } })
const member = (scope: string, role = "member") => ({ metadata: { "gc.scope_ref": scope, "gc.scope_role": role } })

describe("a plan's needs", () => {
  it("keep the written order wherever needs allow it", () => {
    const { steps } = compilePlan(workflow([step("a"), step("c", { needs: ["b"] }), step("b"), step("d")]))
    expect(steps.map(({ ref }) => ref)).toEqual(["a", "b", "c", "d"])
  })

  it("make a dependent wait for a parent's children, and children for what the parent needs", () => {
    const parent = step("p", { needs: ["a"], children: [step("x"), step("y", { needs: ["x"] })] })
    expect(planNeeds(workflow([step("a"), parent, step("z", { needs: ["p"] })]))).toEqual({
      a: [],
      p: ["a"],
      "p.x": ["a"],
      "p.y": ["p.x"],
      z: ["p", "p.y"],
    })
  })

  it("let a child need its parent, or a parent its child", () => {
    expect(planNeeds(workflow([step("p", { children: [step("x", { needs: ["p"] })] })]))).toEqual({
      p: [],
      "p.x": ["p"],
    })
    expect(planNeeds(workflow([step("p", { needs: ["x"], children: [step("x")] })]))).toEqual({ p: ["p.x"], "p.x": [] })
  })

  it("add no cycle where a step comes between a parent and its child", () => {
    const steps = [step("p", { children: [step("x", { needs: ["mid"] })] }), step("mid", { needs: ["p"] })]
    expect(planNeeds(workflow(steps))).toEqual({ p: [], mid: ["p"], "p.x": ["mid"] })
  })

  it("keep order through steps that a condition removed", () => {
    const off = (id: string, need: string) => step(id, { needs: [need], condition: "{{on}}" })
    const steps = [step("a"), off("b", "a"), off("c", "b"), step("d", { needs: ["c"] })]
    expect(planNeeds(workflow(steps))).toEqual({ a: [], d: ["a"] })
  })

  it("start an iteration only when all of the one before has ended", () => {
    const loop = step("l", { loop: { count: 2, body: [step("x"), step("y")] } })
    expect(planNeeds(workflow([loop]))).toMatchObject({
      "l.iter2.x": ["l.iter1.x", "l.iter1.y"],
      "l.iter2.y": ["l.iter1.x", "l.iter1.y"],
    })
  })

  it("wait for a fan-out, whether its source or its control is named", () => {
    const steps = [step("scan", fanOut), step("a", { needs: ["scan"] }), step("b", { needs: ["scan-fanout"] })]
    const both = ["scan", "scan-fanout"]
    expect(planNeeds(workflow(steps, {}, each))).toEqual({ scan: [], "scan-fanout": ["scan"], a: both, b: both })
  })

  it("include the step that waits_for names", () => {
    expect(planNeeds(workflow([step("b", { waits_for: "children-of(a)" }), step("a")]))).toEqual({
      a: [],
      "await-b": ["a"],
      b: ["a", "await-b"],
    })
  })

  it("cross the edge of a check's body at the check", () => {
    const checked = step("c", { check: CHECK, children: [step("x", { needs: ["a"] }), step("y", { needs: ["x"] })] })
    const { steps } = compilePlan(workflow([step("a"), checked, step("z", { needs: ["x"] })]))
    expect(needsIn(steps)).toEqual({ a: [], c: ["a"], z: ["c"] })
    expect(steps[1]!.action).toMatchObject({
      kind: "check",
      body: [
        { ref: "x", needs: [] },
        { ref: "y", needs: ["x"] },
      ],
    })
  })
})

describe("a plan's steps", () => {
  it("give a gate its step's needs, when and scope", () => {
    const gated = step("b", { needs: ["a"], when: "always", gate: { type: "human", id: "{{who}}" }, ...member("box") })
    const { steps } = compilePlan(workflow([step("a"), gated, step("box", body("box"))]), { vars: { who: "qa" } })
    expect(steps.slice(1, 3)).toMatchObject([
      { ref: "gate-b", title: "Gate: human qa", needs: ["a"], when: "always", scope: "box", action: { id: "qa" } },
      { ref: "b", needs: ["a", "gate-b"], when: "always", scope: "box" },
    ])
  })

  it("hold a whole loop behind its gate, and give its when to the steps that it starts with", () => {
    const loop = step("l", {
      needs: ["a"],
      when: "failed",
      gate: { type: "human" },
      loop: { count: 2, body: [step("x")] },
    })
    expect(compilePlan(workflow([step("a"), loop])).steps.slice(1)).toMatchObject([
      { ref: "gate-l", when: "failed" },
      { ref: "l.iter1.x", needs: ["a", "gate-l"], when: "failed" },
      { ref: "l.iter2.x", when: "passed" },
    ])
  })

  it("put a scope's body after its members, and its teardown in the next scope out", () => {
    const steps = [
      step("outer", body("outer")),
      step("inner", body("inner", { "gc.scope_ref": "outer" })),
      step("tidy", member("inner", "teardown")),
      step("work", member("inner")),
    ]
    expect(compilePlan(workflow(steps)).steps).toMatchObject([
      { ref: "work", scope: "inner" },
      { ref: "inner", scope: "outer", needs: ["work"], action: { kind: "scope" } },
      { ref: "tidy", scope: "outer", needs: ["inner"], teardownOf: "inner", when: "always" },
      { ref: "outer", needs: ["inner", "tidy"] },
    ])
  })

  it("keep each iteration in its own scope, and an expanded member in the scope of the step that it replaced", () => {
    const loop = { count: 2, body: [step("box", body("box")), step("x", { expand: "each", ...member("box") })] }
    const { steps } = compilePlan(workflow([step("l", { loop })], {}, each))
    expect(steps.filter(({ scope }) => scope).map(({ ref, scope }) => [ref, scope])).toEqual([
      ["l.iter1.x.work", "l.iter1.box"],
      ["l.iter2.x.work", "l.iter2.box"],
    ])
  })

  it("carry the settings of commands, retries and checks", () => {
    const exec = { command: ["make", "{{goal}}"], timeout: "1m", env: { GOAL: "{{goal}}" } }
    const steps = [
      step("a", { exec, retry: { max_attempts: 3, backoff: "1s", max_backoff: "8s" } }),
      step("b", { timeout: "2s", check: { max_attempts: 2, check: { mode: "handler" } } }),
    ]
    expect(compilePlan(workflow(steps), { vars: { goal: "all of it" } }).steps.map(({ action }) => action)).toEqual([
      {
        kind: "retry",
        maxAttempts: 3,
        onExhausted: "hard_fail",
        backoff: { initialMs: 1000, maxMs: 8000 },
        exec: { command: ["make", "all of it"], timeoutMs: 60_000, env: { GOAL: "all of it" } },
      },
      { kind: "check", maxAttempts: 2, timeoutMs: 2000 },
    ])
  })

  it("are a tree in a molecule, and absent in a wisp", () => {
    const steps = [step("p", { children: [step("x")] })]
    expect(compilePlan(bundleOf({ formula: "f", steps }))).toMatchObject({
      form: "molecule",
      steps: [
        { ref: "p", type: "epic" },
        { ref: "p.x", name: "x", parent: "p" },
      ],
    })
    expect(compilePlan(bundleOf({ formula: "f", steps, phase: "vapor" }))).toMatchObject({ form: "wisp", steps: [] })
  })

  it("may have any id", () => {
    const ids = ["__proto__", "constructor", "a b/c", "{x}"]
    const steps = ids.map((id, index) => ({ id, title: "t", needs: ids.slice(0, index) }))
    expect(compilePlan(workflow(steps)).steps.map(({ ref }) => ref)).toEqual(ids)
  })

  it.each([
    ["a gate", [step("a", { gate: {} }), step("gate-a")]],
    ["a child", [step("a", { children: [step("b")] }), step("a.b")]],
    ["an attempt", [step("a", { retry: { max_attempts: 2 } }), step("a.attempt.2")]],
  ])("may not take the ref of %s", (_, steps) => {
    expect(() => compilePlan(workflow(steps))).toThrow("is taken")
  })

  it("may not name a scope that does not exist", () => {
    const steps = [step("body", body("b")), step("x", member("bdoy"))]
    expect(() => compilePlan(workflow(steps))).toThrow('Did you mean "body"?')
  })
})

describe("describing a bundle", () => {
  it("says that a convoy is needed only where a step that stays uses one", () => {
    const bundle = workflow([step("a"), step("b", { title: "{{issue}}", condition: "{{deep}}" })])
    expect(describeBundle(bundle)).toMatchObject({ form: "workflow", needsConvoy: false })
    expect(describeBundle(bundle, { deep: "yes" })).toMatchObject({ needsConvoy: true, usesIssue: true })
  })

  it("lists the names that a handler could have", () => {
    const steps = [step("l", { loop: { count: 1, body: [step("x", fanOut)] } }), step("off", { condition: "{{no}}" })]
    expect(describeBundle(workflow(steps, {}, each)).stepNames.toSorted()).toEqual(["l.iter1.x", "off", "work", "x"])
  })
})
