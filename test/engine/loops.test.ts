import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { type FormulaHandler, loadFormula, type RunHandle } from "../../src/index.ts"
import { makeDirectory } from "../support/city.ts"
import { eventually, formulaWith, latch, states, working } from "../support/engine.ts"
import { STORES } from "../support/stores.ts"

type Handlers = Record<string, FormulaHandler>

const EACH = `formula = "each"
type = "expansion"
vars = { item = "" }
template = [{ id = "{target}.work", title = "W" }, { id = "{target}.review", title = "R", needs = ["{target}.work"] }]`

const step = (id: string, more = ""): string => `{ id = "${id}", title = "${id}"${more && `, ${more}`} }`
const loop = (until: string, body: string, max = 5, id = "poll", name = "n"): string =>
  step(id, `loop = { until = "${until}", max = ${max}, var = "${name}", body = [${body}] }`)
const SCAN = step("scan", `on_complete = { for_each = "output.items", bond = "each", vars = { item = "{item}" } }`)

const no = (): never => {
  throw new Error("not yet")
}
const nothing = (): null => null
const round: FormulaHandler = ({ vars }) => ({ n: Number(vars["n"]) })
const passesFrom =
  (first: number): FormulaHandler =>
  ({ vars }) =>
    Number(vars["n"]) < first ? no() : null

const player = (store: () => Promise<string> | string) => async (steps: string, handlers: Handlers) => {
  const { flow } = await formulaWith(`steps = [${steps}]`, { "each.toml": EACH })
  const handled = flow.handle(handlers)
  return (await working(await store(), [handled], { concurrency: 10 })).start(handled)
}

/** How many iterations of `poll` a run that passes has made. */
const iterations = async (run: RunHandle<unknown>): Promise<number> => {
  await run.result()
  return Math.max(...Object.keys(await states(run)).map((id) => Number(/^poll\.iter(\d+)/.exec(id)?.[1] ?? 0)))
}

describe.each(STORES)("on $name", ({ fresh }) => {
  const play = player(fresh)

  it("an until loop repeats until its condition holds, and hands on its last outputs", async () => {
    const body = `${step("probe", 'needs = ["first"]')}, ${step("log", 'needs = ["probe"]')}`
    const run = await play(`${step("first")}, ${loop("probe.output.n >= 3", body)}, ${step("z", 'needs = ["poll"]')}`, {
      first: () => "seed",
      probe: round,
      log: ({ outputs }) => outputs,
      z: ({ outputs }) => outputs["poll"],
    })
    expect((await run.result())["z"]).toEqual({ probe: { n: 3 }, log: { first: "seed", probe: { n: 3 } } })
    expect(await iterations(run)).toBe(3)
  })

  it("an until loop tries a failing step again, and fails at max with the cause", async () => {
    const steps = (max: number) =>
      `${loop("probe.status == 'complete'", step("probe"), max)}, ${step("z", 'needs = ["poll"]')}`
    expect(await iterations(await play(steps(3), { probe: passesFrom(3), z: nothing }))).toBe(3)
    const run = await play(steps(2), { probe: passesFrom(3), z: nothing })
    await expect(run.result()).rejects.toThrow(/did not reach probe.status == 'complete' in 2 iterations.*not yet/)
    expect(await states(run)).toEqual({
      poll: "failed",
      z: "skipped",
      "poll.iter1.probe": "failed",
      "poll.iter2.probe": "failed",
    })
  })

  it("an until loop in a v1 molecule waits for a file", async () => {
    const { path } = makeDirectory({
      "v1.toml": `formula = "v1"\nsteps = [${loop("file.exists('{{dir}}/é {n}.done')", step("probe"))}]`,
    })
    const flow = (await loadFormula(join(path, "v1.toml"))).handle({
      probe: () => writeFileSync(join(path, "é 2.done"), ""),
    })
    expect(await iterations(await (await working(await fresh(), [flow])).start(flow, { dir: path }))).toBe(2)
  })

  it("a cancel ends an until loop in its iteration", async () => {
    const run = await play(loop("status == failed", step("probe")), {})
    await run.cancel()
    expect(await states(run)).toEqual({ poll: "canceled", "poll.iter1.probe": "canceled" })
  })

  it.each([
    ["any-children", "passed"],
    ["all-children", "waiting"],
  ])("with one whole item of two done, a step that waits for %s is %s", async (mode, state) => {
    const [fast, slow] = [latch(), latch()]
    const run = await play(`${SCAN}, ${step("z", `needs = ["scan"], waits_for = "${mode}"`)}`, {
      scan: () => ({ items: ["slow", "fast"] }),
      work: nothing,
      review: ({ vars }) => (vars["item"] === "fast" ? fast : slow).opened,
      z: nothing,
    })
    const reviewing = { "scan.item.1.review": "running", "scan.item.2.review": "running", z: "waiting" }
    await eventually(async () => expect(await states(run)).toMatchObject(reviewing))
    fast.open()
    await eventually(async () => expect(await states(run)).toMatchObject({ "scan.item.2.review": "passed", z: state }))
    slow.open()
    await run.result()
    expect((await states(run))["z"]).toBe("passed")
  })

  it("any-children goes on at the first listed child", async () => {
    const slow = latch()
    const spawn = step("spawn", `children = [${step("a")}, ${step("b")}]`)
    const run = await play(`${spawn}, ${step("z", 'needs = ["spawn"], waits_for = "any-children"')}`, {
      spawn: nothing,
      a: () => slow.opened,
      b: nothing,
      z: () => slow.open(),
    })
    await run.result()
    expect(await states(run)).toMatchObject({ "spawn.a": "passed", z: "passed" })
  })
})

describe("an until condition", () => {
  const play = player(() => ":memory:")
  const family = step("p", `children = [${step("a")}, ${step("b", `children = [${step("c")}]`)}]`)

  it.each([
    ["output.n == 2", 2],
    ["step.output.n != 1", 2],
    ["probe.output.n > 9", 10],
    ["probe.output.n == 3.0", 3],
    ["probe.output.left <= 8", 4],
    ["probe.output.left < {n}", 7],
    ["probe.output.deep.list.0 == true", 3],
    ["probe.output.word >= 'aaa'", 3],
    ["probe.output.error == ''", 2],
    ["probe.output.error == null", 2],
    ["first.output == 'a == b'", 1],
  ])("%s first holds in iteration %i", async (until, expected) => {
    const probe: FormulaHandler = ({ vars }) => {
      const n = Number(vars["n"])
      return { n, left: 12 - n, deep: { list: [n > 2] }, word: "a".repeat(n), error: n < 2 ? "down" : undefined }
    }
    const run = await play(`${loop(until, step("probe"), 11)}, ${step("first")}`, { probe, first: () => "a == b" })
    expect(await iterations(run)).toBe(expected)
  })

  it.each([
    ["children(p).all(status == 'complete')", 4],
    ["descendants(p).all(status == 'complete')", 4],
    ["descendants(p).any(status == 'complete')", 2],
    ["descendants(p).count(status == 'failed') <= 1", 3],
    ["steps(step).count(status != 'failed') == 3", 3],
    ["steps.complete >= 2", 2],
    ["steps.failed == 3", 1],
  ])("%s first holds in iteration %i of steps that recover one by one", async (until, expected) => {
    const run = await play(loop(until, family), { p: nothing, a: passesFrom(2), b: passesFrom(3), c: passesFrom(4) })
    expect(await iterations(run)).toBe(expected)
  })

  it("counts a fan-out's items as children, and is not met by none", async () => {
    const run = await play(loop("children(scan).any(status == 'complete')", SCAN), {
      scan: ({ vars }) => ({ items: [[], ["bad"], ["bad", "good"]][Number(vars["n"]) - 1] }),
      work: nothing,
      review: ({ vars }) => (vars["item"] === "bad" ? no() : null),
    })
    expect(await iterations(run)).toBe(3)
  })

  it("does not end the loop over a failure that it does not ask about", async () => {
    const run = await play(loop("a.output.n >= 1", `${step("a")}, ${step("b")}`), { a: round, b: passesFrom(2) })
    expect(await iterations(run)).toBe(2)
  })

  it("reads the worker's environment", async () => {
    onTestFinished(() => void vi.unstubAllEnvs())
    const probe: FormulaHandler = ({ vars }) => void vi.stubEnv("LOOP_LEVEL", vars["n"])
    expect(await iterations(await play(loop("env.LOOP_LEVEL >= 2", step("probe")), { probe }))).toBe(2)
  })

  it("can test an inner loop, whose steps are retried and see both numbers", async () => {
    const inner = loop("output.m == {n}", step("probe", "retry = { max_attempts = 2 }"), 5, "inner", "m")
    const run = await play(loop("inner.output.probe.m == 2", inner), {
      probe: ({ vars, attempt }) => (attempt === 1 ? no() : { m: Number(vars["m"]), n: Number(vars["n"]) }),
    })
    expect(await run.result()).toEqual({ poll: { inner: { probe: { m: 2, n: 2 } } } })
    expect(await states(run)).toMatchObject({ "poll.iter2.inner.iter2.probe.attempt.2": "passed" })
  })
})

describe("waits_for", () => {
  const play = player(() => ":memory:")

  it.each(["any-children", "all-children", "children-of(scan)"])("%s does not wait if there are none", async (mode) => {
    const z = step("z", `needs = ["scan"], waits_for = "${mode}"`)
    const run = await play(`${SCAN}, ${z}`, { scan: () => ({ items: [] }), z: () => 1 })
    expect((await run.result())["z"]).toBe(1)
  })

  it("skips the step if the spawner fails", async () => {
    const run = await play(`${SCAN}, ${step("z", 'needs = ["scan"], waits_for = "any-children"')}`, { scan: no })
    await expect(run.result()).rejects.toThrow("not yet")
    expect((await states(run))["z"]).toBe("skipped")
  })
})

it("the library refuses a variable of the wrong type", async () => {
  const { flow } = await formulaWith(`vars.n = { type = "int", default = 1 }\nsteps = [${step("a")}]`)
  await expect((await working(":memory:", [flow])).start(flow, { n: 1.5 })).rejects.toThrow("must be an integer")
})
