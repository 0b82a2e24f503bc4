import { describe, expect, it } from "vitest"
import { makeCity } from "../support/city.ts"
import { create, expectRefusal, show, step, workflow } from "../support/ledger.ts"

const drains = (name: string, item: string) => ({
  [`formulas/${name}.toml`]: workflow(name, step("each", `drain.formula = "${item}"`)),
})
const LEAF = { "formulas/leaf.toml": workflow("leaf", step("work", 'exec.command = "true"')) }

describe("a drain", () => {
  it("ends when it is nested, on a lone bead or on members that block one another", async () => {
    const city = makeCity({ ...drains("outer", "inner"), ...drains("inner", "leaf"), ...LEAF })
    const [first, second] = [await create(city, "first"), await create(city, "second")]
    expect(await city.ok("formula", "run", "outer", "--bead", first)).toContain("outer passed")
    await city.ok("bd", "dep", "add", second, first)
    const { convoy_id } = await city.json<{ convoy_id: string }>("convoy", "create", "both", first, second)
    expect(await city.ok("formula", "run", "outer", "--bead", convoy_id)).toContain("outer passed")
  })

  it("fails when it reaches itself", async () => {
    const city = makeCity(drains("self", "self"))
    const { root_id } = await city.json<{ root_id: string }>(
      "formula",
      "cook",
      "self",
      "--attach",
      await create(city, "task"),
    )
    expect((await show(city, root_id)).metadata).toMatchObject({
      "gc.outcome": "fail",
      "gc.failure_reason": expect.stringContaining("nested more than 8 deep"),
    })
  })

  it("is refused before anything runs if its items are routed to nobody", async () => {
    const city = makeCity({
      "formulas/outer.toml": workflow(
        "outer",
        step("first") + step("each", 'needs = ["first"]', 'drain.formula = "lost"'),
      ),
      "formulas/lost.toml": workflow("lost", step("work", 'metadata = { "gc.run_target" = "ghost" }')),
    })
    await expectRefusal(city, ["formula", "cook", "outer", "--attach", await create(city, "task")], '"ghost"')
  })
})

it("looks for required artifacts in the work directory of the bead that the run is on", async () => {
  const lines = ['exec.command = "true"', "retry.max_attempts = 1", 'metadata = { "gc.required_artifact" = "out.md" }']
  const city = makeCity({ "formulas/report.toml": workflow("report", step("write", ...lines)), "tree/out.md": "text" })
  const bead = await create(city, "task", "--metadata", '{"work_dir":"tree"}')
  expect(await city.ok("formula", "run", "report", "--bead", bead)).toContain("report passed")
})
