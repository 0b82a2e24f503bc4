// What happens to work, and to those who had it, when it is taken away or cancelled.
import { describe, expect, it } from "vitest"
import { makeCity } from "../support/city.ts"
import { create, expectRefusal, session, show, step, titles, workflow } from "../support/ledger.ts"

const SCOPED = workflow(
  "scoped",
  step("box", 'metadata = { "gc.kind" = "scope", "gc.scope_name" = "b", "gc.scope_role" = "body" }') +
    step("work", 'metadata = { "gc.scope_ref" = "box", "gc.scope_role" = "member" }') +
    step("tidy", 'metadata = { "gc.kind" = "cleanup", "gc.scope_ref" = "box", "gc.scope_role" = "teardown" }'),
)

const FILES = {
  "agents/pool/agent.toml": "",
  "formulas/scoped.toml": SCOPED,
  "formulas/two.toml": workflow("two", step("a") + step("b", 'needs = ["a"]')),
  "formulas/shell.toml": workflow("shell", step("a", 'exec.command = "false"')),
}

type Cooked = { root_id: string; id_mapping: Record<string, string> }

describe("taking work over", () => {
  it("starts a forced workflow only after the teardown of the one that it cancels", async () => {
    const city = makeCity(FILES)
    const bead = await create(city, "task")
    await city.ok("sling", "pool", bead, "--on", "scoped")
    await city.ok("sling", "pool", bead, "--on", "scoped", "--force")
    expect(await titles(city, "ready")).toEqual(["task", "tidy"])
    await city.ok("bd", "close", (await city.ok("hook", "pool", "--claim")).trim())
    expect(await titles(city, "ready")).toEqual(["task", "work"])
  })

  it("refuses any result from a session that lost its claim, until it claims again", async () => {
    const city = makeCity(FILES)
    const [first, second] = [session(city, "pool", "one"), session(city, "pool", "two")]
    await city.ok("sling", "pool", "two", "--formula")
    const id = (await first.ok("hook", "--claim")).trim()
    await city.ok("sling", "pool", id, "--reassign")
    await expectRefusal(first, ["bd", "close", id], "taken from this session")
    await second.ok("hook", "--claim")
    await expectRefusal(first, ["bd", "update", id, "--set-metadata", "gc.output_json=1"], "taken from this session")
    await city.ok("sling", "pool", id, "--reassign")
    await first.ok("hook", "--claim")
    await first.ok("bd", "update", id, "--set-metadata", "gc.output_json=2", "--status", "closed")
    await expectRefusal(
      second,
      ["bd", "update", id, "--set-metadata", "gc.failure_reason=late"],
      "taken from this session",
    )
  })

  it("lets a session that hands a bead on write to it afterwards", async () => {
    const city = makeCity(FILES)
    const agent = session(city, "pool", "one")
    const id = await create(city, "task")
    await city.ok("sling", "pool", id)
    await agent.ok("hook", "--claim")
    await agent.ok("bd", "update", id, "--status", "open", "--assignee", "")
    await agent.ok("bd", "close", id)
    expect((await show(city, id)).status).toBe("closed")
  })
})

describe("a step's result", () => {
  it("cannot be changed once its run has gone on, though it can be confirmed", async () => {
    const city = makeCity(FILES)
    const id = (await city.json<Cooked>("formula", "cook", "two")).id_mapping["two.a"]!
    await city.ok("bd", "close", id)
    await expectRefusal(city, ["bd", "update", id, "--set-metadata", "gc.outcome=fail"], "has acted on its result")
    await expectRefusal(city, ["bd", "update", id, "--set-metadata", "gc.output_json=1"], "has acted on its result")
    await city.ok("bd", "update", id, "--set-metadata", "gc.outcome=pass", "--notes", "done")
  })

  it("is not given by hand for a command, without --force", async () => {
    const city = makeCity(FILES)
    const { root_id, id_mapping } = await city.json<Cooked>("formula", "cook", "shell")
    await expectRefusal(city, ["bd", "close", id_mapping["shell.a"]!], "done by a queue worker")
    await city.ok("bd", "close", id_mapping["shell.a"]!, "--force")
    expect((await show(city, root_id)).status).toBe("closed")
  })
})

describe("cancelling", () => {
  it("ends a scope that waits for an outside bead, and a workflow attached to a step", async () => {
    const city = makeCity(FILES)
    const { root_id, id_mapping } = await city.json<Cooked>("formula", "cook", "scoped")
    await city.ok("bd", "dep", "add", id_mapping["scoped.box"]!, await create(city, "outside"))
    const attached = await city.json<Cooked>("formula", "cook", "two", "--attach", id_mapping["scoped.work"]!)
    await city.ok("bd", "close", "--force", root_id)
    await city.ok("bd", "close", id_mapping["scoped.tidy"]!)
    for (const id of [root_id, attached.root_id])
      expect((await show(city, id)).metadata).toMatchObject({ "gc.outcome": "canceled" })
  })
})

it("shows a watched bead again when someone takes it", async () => {
  const city = makeCity()
  const id = await create(city, "task")
  const watching = city.start("bd", "show", id, "--watch", "--json")
  await watching.printed("task")
  await city.ok("bd", "update", id, "--assignee", "someone")
  await expect(watching.printed("someone")).resolves.toBeUndefined()
})
