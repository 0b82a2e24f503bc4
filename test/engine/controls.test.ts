import { describe, expect, it } from "vitest"
import { type FormulaHandler, HardFailure } from "../../src/index.ts"
import { makeCity } from "../support/city.ts"
import { eventually, formulaWith, latch, states, working } from "../support/engine.ts"
import { show, step, workflow } from "../support/ledger.ts"
import { STORES } from "../support/stores.ts"

const EACH = `formula = "each"
type = "expansion"
vars = { item = "", index = "" }
template = [
  { id = "{target}.work", title = "Work on {item}" },
  { id = "{target}.review", title = "Review", needs = ["{target}.work"] }]`

const fanOut = (options = "", metadata = "") => `
  { id = "scan", title = "Scan", ${metadata} on_complete = { for_each = "output.items", bond = "each", vars = { item = "{item}", index = "{index}" }${options} } },
  { id = "sum", title = "Sum", needs = ["scan"] }`

const MEMBER = `metadata = { "gc.scope_ref" = "box", "gc.scope_role" = "member", "gc.on_fail" = "abort_scope" }`
const scope = (needs: string) => `
  { id = "box", title = "Box", needs = [${needs}], metadata = { "gc.kind" = "scope", "gc.scope_name" = "b", "gc.scope_role" = "body" } },
  { id = "tidy", title = "Tidy", needs = ["box"], metadata = { "gc.kind" = "cleanup", "gc.scope_ref" = "box", "gc.scope_role" = "teardown" } }`

const no = (): never => {
  throw new Error("no")
}

describe.each(STORES)("controls on $name", ({ fresh }) => {
  const play = async (steps: string, handlers: Record<string, FormulaHandler>, concurrency = 10) => {
    const { flow } = await formulaWith(`steps = [${steps}]`, {
      "each.toml": EACH,
      "ok.sh": "#!/bin/sh\ntest $GC_ITERATION -ge 2",
    })
    const handled = flow.handle(handlers)
    return (await working(await fresh(), [handled], { concurrency })).start(handled)
  }
  const relay: FormulaHandler = ({ outputs }) => outputs["work"]
  const collect: FormulaHandler = ({ outputs }) => outputs["scan-fanout"]

  it("gives a fan-out's items to handlers as JSON, and their outputs in order to what waits for it", async () => {
    const items = [{ n: 12345678 }, "{index} {{x}}", null, [1]]
    const run = await play(fanOut(), {
      scan: () => ({ items }),
      work: ({ vars }) => `${vars["index"]}:${vars["item"]}`,
      review: relay,
      sum: collect,
    })
    expect((await run.result())["sum"]).toEqual(['0:{"n":12345678}', "1:{index} {{x}}", "2:null", "3:[1]"])
  })

  it("fans out over more items than a worker keeps in view", async () => {
    const items = Array.from({ length: 400 }, (_, i) => i)
    const run = await play(
      fanOut(),
      { scan: () => ({ items }), work: ({ vars }) => Number(vars["item"]), review: relay, sum: collect },
      50,
    )
    expect((await run.result())["sum"]).toEqual(items)
  })

  it("skips the rest of a sequential fan-out, and its dependents, after an item fails", async () => {
    const work: FormulaHandler = ({ vars }) => (vars["item"] === "b" ? no() : 1)
    const run = await play(fanOut(", sequential = true"), {
      scan: () => ({ items: ["a", "b", "c"] }),
      work,
      review: relay,
      sum: collect,
    })
    await expect(run.result()).rejects.toMatchObject({ step: "scan.item.2.work" })
    expect(await states(run)).toMatchObject({
      "scan.item.1.review": "passed",
      "scan.item.3.work": "skipped",
      "scan-fanout": "failed",
      sum: "skipped",
    })
  })

  it("fails a fan-out over something that is not a list, and makes no items", async () => {
    const run = await play(fanOut(), { scan: () => ({ items: 3 }), sum: collect })
    await expect(run.result()).rejects.toThrow('Step "scan" has no list at output.items')
    expect(await states(run)).toEqual({ scan: "passed", "scan-fanout": "failed", sum: "skipped" })
  })

  it("aborts a scope when an item of its fan-out fails", async () => {
    const handlers = { scan: () => ({ items: [1, 2, 3] }), work: no, review: relay, sum: collect, tidy: () => 1 }
    const run = await play(`${scope('"scan"')}, ${fanOut("", `${MEMBER},`)}`, handlers, 1)
    await expect(run.result()).rejects.toThrow("no")
    const seen = await states(run)
    expect(seen).toMatchObject({ box: "failed", "scan-fanout": "failed", tidy: "passed" })
    expect([1, 2, 3].map((n) => seen[`scan.item.${n}.work`]!).sort()).toEqual(["failed", "skipped", "skipped"])
  })

  it("waits for a running member of an aborted scope, but starts no new attempt of it, before teardown", async () => {
    const [started, finish] = [latch(), latch()]
    const run = await play(
      `${scope('"fast", "slow"')},
      { id = "fast", title = "F", ${MEMBER} },
      { id = "slow", title = "S", retry = { max_attempts = 5 }, ${MEMBER} },
      { id = "publish", title = "P", needs = ["tidy"] }`,
      {
        fast: () => started.opened.then(no),
        slow: () => (started.open(), finish.opened.then(no)),
        tidy: () => 1,
        publish: () => 1,
      },
    )
    await eventually(async () =>
      expect(await states(run)).toMatchObject({ fast: "failed", "slow.attempt.1": "running", tidy: "waiting" }),
    )
    finish.open()
    await expect(run.result()).rejects.toMatchObject({ step: "fast" })
    expect(await states(run)).toEqual({
      box: "failed",
      fast: "failed",
      slow: "failed",
      "slow.attempt.1": "failed",
      tidy: "passed",
      publish: "skipped",
    })
  })

  it("fails the run when only its teardown fails", async () => {
    const run = await play(`${scope('"a"')}, { id = "a", title = "A", ${MEMBER} }`, { a: () => 1, tidy: no })
    await expect(run.result()).rejects.toMatchObject({ step: "tidy" })
  })

  it("gives every iteration the same graph and full budgets, and counts only the last", async () => {
    const calls: Array<string> = []
    const run = await play(
      `{ id = "cycle", title = "C", check = { max_attempts = 4, check = { mode = "exec", path = "DIR/ok.sh" } }, children = [
        { id = "ask", title = "Ask", retry = { max_attempts = 2, backoff = "1ms" } },
        { id = "apply", title = "Apply", depends_on = ["ask"] }] }`,
      {
        ask: ({ iteration, attempt }) => (calls.push(`ask ${iteration}.${attempt}`), attempt === 1 ? no() : iteration),
        apply: ({ outputs }) => {
          calls.push(`apply ${String(outputs["ask"])}`)
          if (outputs["ask"] === 2) throw new HardFailure("not this one")
          return outputs["ask"]
        },
      },
    )
    expect(await run.result()).toEqual({ cycle: 3 })
    expect(calls).toEqual([1, 2, 3].flatMap((n) => [`ask ${n}.1`, `ask ${n}.2`, `apply ${n}`]))
  })

  it("skips a gate, and a long chain, behind a failed step", async () => {
    const run = await play(
      `{ id = "build", title = "B" },
      { id = "ship", title = "S", needs = ["build"], gate = { type = "human" } },
      { id = "all", title = "A", needs = ["ship"], loop = { count = 3000, body = [{ id = "turn", title = "T" }] } }`,
      { build: no },
    )
    await expect(run.result()).rejects.toMatchObject({ step: "build" })
    expect(Object.values(await states(run)).filter((state) => state === "skipped")).toHaveLength(3002)
  })

  it("refuses a handler for a step that does not exist", async () => {
    await expect(play(`{ id = "build", title = "B" }`, { biuld: no })).rejects.toThrow('Did you mean "build"?')
  })
})

it("counts attempts rightly when a later one is made by a process whose clock is behind", async () => {
  const city = makeCity({
    "formulas/f.toml": workflow("f", step("a", "retry.max_attempts = 2")),
    "behind.cjs": "const { now } = Date; Date.now = () => now() - 3_600_000",
  })
  const { root_id } = await city.json<{ root_id: string }>("formula", "cook", "f")
  const behind = city.with({ env: { NODE_OPTIONS: "--require ./behind.cjs" } })
  await behind.ok("bd", "close", `${root_id}.2`)
  await behind.ok("bd", "update", `${root_id}.3`, "--set-metadata", "gc.outcome=pass", "--status", "closed")
  expect((await show(city, root_id)).metadata).toMatchObject({ "gc.outcome": "pass" })
})
