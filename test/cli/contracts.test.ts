import { expect, it } from "vitest"
import { makeDirectory } from "../support/city.ts"
import { breaches } from "../support/contract.ts"
import { create, step, workflow } from "../support/ledger.ts"
import { NO_SHARED, hasShared } from "../support/shared.ts"

it("prints JSON that meets upstream's schemas, and nothing on stderr", async (context) => {
  context.skip(!hasShared, NO_SHARED)
  const city = makeDirectory({ "formulas/f.toml": workflow("f", step("a") + step("b", 'needs = ["a"]')) })
  const check = async (schema: string, ...args: ReadonlyArray<string>): Promise<Record<string, string>> => {
    const { stdout, stderr } = await city.gc(...args, "--json")
    const values: Array<Record<string, string>> = stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line))
    expect(
      values.flatMap((value) => breaches(schema, value)),
      args.join(" "),
    ).toEqual([])
    if (schema !== "failure") expect(stderr).toBe("")
    return values[0]!
  }

  await check("version", "version")
  await check("init", "init", "--default-provider", "claude")
  await check("formula/list", "formula", "list")
  await check("formula/show", "formula", "show", "mol-do-work")
  await check("hook", "hook", "worker", "--claim")
  const [a, b] = [await create(city, "A", "--notes", "n"), await create(city, "B")]
  await city.ok("bd", "dep", "add", a, b, "-t", "related")
  const { convoy_id = "" } = await check("convoy/create", "convoy", "create", "C", a)
  const { root_id = "" } = await check("formula/cook", "formula", "cook", "f", "--attach", b)
  await check("graph", "graph", root_id, convoy_id)
  for (const rest of [[convoy_id], ["some text"], ["f", "-f"], ["more text", "--on", "f", "-n"]]) {
    await check("sling", "sling", "worker", ...rest)
  }
  await check("hook", "hook", "worker", "--claim")
  await check("ready", "ready")
  await check("ready", "ready", "--status", "in_progress")
  await check("events", "events")
  await check("failure", "sling", "nobody", a)
  await check("failure", "bd", "show", "none")
})
