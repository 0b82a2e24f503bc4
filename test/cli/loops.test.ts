import { describe, expect, it } from "vitest"
import { makeCity, makeDirectory } from "../support/city.ts"
import { create, step, titles, workflow } from "../support/ledger.ts"

describe("gc", () => {
  it("runs an until loop of commands", async () => {
    const body = `body = [{ id = "probe", title = "Try {n}", exec.command = 'test $GC_VAR_N = 2 && echo 7' }]`
    const poll = step("poll", "[steps.loop]", `until = "probe.status == 'complete'"`, "max = 3", 'var = "n"', body)
    const after = step("after", 'needs = ["poll"]', `exec.command = 'cat "$GC_OUTPUTS"'`)
    const printed = await makeDirectory({ "f.toml": workflow("f", poll + after) }).ok("formula", "run", "f.toml")
    expect(printed).toMatch(/✗ poll.iter1.probe {2}Try 1[^]*✓ poll.iter2.probe {2}Try 2[^]*{"poll":{"probe":7}}/)
    expect(printed).not.toContain("iter3")
  })

  it("holds steps for the beads that were created under another", async () => {
    const steps =
      step("spawn", "retry = { max_attempts = 2 }") +
      step("any", 'needs = ["spawn"]', 'waits_for = "any-children"') +
      step("all", 'waits_for = "children-of(spawn)"')
    const city = makeCity({ "formulas/f.toml": workflow("f", steps) })
    await city.ok("formula", "cook", "f")
    const [{ id: attempt }] = await city.json<[{ id: string }]>("bd", "ready")
    const [one, two] = [await create(city, "one", "--parent", attempt), await create(city, "two", "--parent", attempt)]
    const readyAfter = async (id: string): Promise<Array<string>> => {
      await city.ok("bd", "update", id, "--set-metadata", "gc.outcome=pass", "--status", "closed")
      return (await titles(city, "ready")).sort()
    }
    expect(await readyAfter(attempt)).toEqual(["one", "two"])
    expect(await readyAfter(two)).toEqual(["any", "one"])
    expect(await readyAfter(one)).toEqual(["all", "any"])
  })
})
