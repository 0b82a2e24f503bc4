import { existsSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { type Sandbox, makeCity } from "../support/city.ts"
import { create, expectRefusal, session, show, step, titles, workflow } from "../support/ledger.ts"

const FILES = {
  "city.toml": `
[workspace]
name = "test-city"
[providers.claude]
[[rigs]]
name = "web"
default_sling_target = "web/claude"
default_branch = "trunk"
formula_vars = { tone = "kind" }`,
  "agents/pool/agent.toml": "",
  "agents/other/agent.toml": "",
  "agents/solo/agent.toml": "max_active_sessions = 1",
  "formulas/review.toml": workflow("review", step("read", 'description = "See {{convoy_id}}"')),
  "formulas/chore.toml": workflow("chore", step("sweep") + step("dust", 'metadata = { "gc.run_target" = "solo" }')),
  "formulas/list.toml": `formula = "list"\n${step("one")}${step("two", 'needs = ["one"]')}`,
}

type Result = Record<"bead_id" | "workflow_id" | "molecule_id" | "convoy_id", string>

const sling = (city: Sandbox, ...args: ReadonlyArray<string>): Promise<Result> => city.json<Result>("sling", ...args)
const claim = async (city: Sandbox, agent: string): Promise<string> => (await city.ok("hook", agent, "--claim")).trim()

describe("slinging a bead", () => {
  it("routes it and tracks it in a convoy, once", async () => {
    const city = makeCity(FILES)
    const id = await create(city, "Task")
    const { convoy_id } = await sling(city, "pool", id, "--merge", "mr", "--owned")
    expect((await show(city, id)).metadata).toEqual({ "gc.routed_to": "pool", merge_strategy: "mr" })
    expect(await show(city, convoy_id)).toMatchObject({
      title: `sling-${id}`,
      labels: ["owned"],
      dependencies: [{ id }],
    })
    expect(await sling(city, "other", id)).toMatchObject({ routed: true, convoy_id })
  })

  it("makes one from text or from standard input", async () => {
    const city = makeCity(FILES)
    expect(await city.gc("sling", "pool", "fix-login", "--no-convoy")).toMatchObject({
      code: 0,
      stderr: 'warning: the work is kept, but the city is not running. Start it with "gc start".\n',
    })
    const { bead_id } = await sling(city.with({ stdin: "Title\n\nThe\nbody\n" }), "pool", "--stdin", "--no-convoy")
    expect(await show(city, bead_id)).toMatchObject({ title: "Title", description: "The\nbody" })
    expect(await titles(city, "list")).toEqual(["fix-login", "Title"])
  })

  it("takes no unknown id, empty id or part of a real id for text", async () => {
    const city = makeCity(FILES)
    await create(city, "Task", "--id", "tc-qwertz")
    for (const wrong of ["tc-nothing", "zz-4k2", "c-qwert", "wert"]) {
      await expectRefusal(city, ["sling", "pool", wrong], `no bead has the id "${wrong}"`)
    }
    await expectRefusal(city, ["sling", "pool", ""], "empty")
    await expectRefusal(city, ["sling", "pool", "tc-qwertz\ntc-qwertz"], "several lines")
  })

  it("refuses what cannot be routed", async () => {
    const city = makeCity(FILES)
    const id = await create(city, "Task")
    await expectRefusal(city, ["sling", "poool", id], 'Did you mean "pool"?')
    await expectRefusal(city, ["sling", id], "name an agent")
    await expectRefusal(city, ["sling", "web/claude", id], "cross-rig")
    await expectRefusal(city, ["sling", "pool", await create(city, "Epic", "-t", "epic")], "is an epic")
    await expectRefusal(city, ["sling", "pool", "chore", "-f", "--on", "review"], "cannot be used together")
    await expectRefusal(city, ["sling", "pool", "some text", "--on", "reveiw"], 'Did you mean "review"?')
    await expectRefusal(city, ["sling", "pool", "review", "-f"], "requires a target convoy")
    await expectRefusal(city, ["sling", "pool", "list", "-f"], "never ready")
    await expectRefusal(city, ["sling", "pool", "--stdin"], "empty")
  })

  it("goes to the rig's default target, with that agent's default formula, once", async () => {
    const city = makeCity(FILES)
    const id = await create(city, "Task", "--rig", "web")
    const first = await sling(city, id)
    expect(first).toMatchObject({ target: "web/claude", formula: "mol-do-work", method: "default-on-formula" })
    expect(await sling(city, id)).toMatchObject({ routed: false, workflow_id: first.workflow_id })
  })

  it("routes a convoy's open members", async () => {
    const city = makeCity(FILES)
    const ids = [await create(city, "A"), await create(city, "B"), await create(city, "C")]
    const { convoy_id } = await city.json<Result>("convoy", "create", "All", ...ids)
    await city.ok("bd", "close", ids[0]!)
    await sling(city, "pool", ids[1]!)
    expect(await sling(city, "pool", convoy_id)).toMatchObject({
      batch: { total: 3, routed: 1, idempotent: 1, skipped: 1 },
    })
    expect(await titles(city, "ready", "--metadata-field", "gc.routed_to=pool")).toEqual(["B", "C"])
  })

  it("writes nothing in a dry run", async () => {
    const city = makeCity(FILES)
    expect(await city.ok("sling", "-n", "pool", "some text", "--on", "review")).toContain("Would sling")
    expect(existsSync(join(city.path, ".gc"))).toBe(false)
    const id = await create(city, "Task")
    const before = await city.ok("events")
    expect(await sling(city, "pool", id, "--on", "review", "-n")).toMatchObject({ dry_run: true, routed: false })
    expect(await city.ok("events")).toBe(before)
  })
})

describe("slinging a formula", () => {
  it("routes each step to its own target, or else to the sling's", async () => {
    const city = makeCity(FILES)
    await sling(city, "pool", "chore", "--formula")
    expect(await city.json("bd", "ready")).toMatchObject([
      { title: "sweep", metadata: { "gc.routed_to": "pool" } },
      { title: "dust", assignee: "solo", metadata: { "gc.routed_to": "solo" } },
    ])
  })

  it("routes the steps of a workflow that was cooked earlier", async () => {
    const city = makeCity(FILES)
    await sling(city, "pool", (await city.json<{ root_id: string }>("formula", "cook", "chore")).root_id)
    expect((await show(city, await claim(city, "pool"))).title).toBe("sweep")
  })

  it("gives the formula the rig's variables and branch", async () => {
    const title = "{{tone}} {{base_branch}} {{rig_name}} {{issue}}"
    const vars = '[vars]\ntone = "plain"\nbase_branch = "main"\nrig_name = ""\n'
    const city = makeCity({
      ...FILES,
      "formulas/mol-polecat-x.toml": workflow("mol-polecat-x", `${vars}[[steps]]\nid = "a"\ntitle = "${title}"`),
    })
    const { bead_id } = await sling(city, "web/claude", "some text", "--on", "mol-polecat-x")
    expect((await show(city, await claim(city, "web/claude"))).title).toBe(`kind trunk web ${bead_id}`)
  })

  it("closes a bead made from text when its workflow passes, unless it was written to", async () => {
    const city = makeCity(FILES)
    for (const [writes, status] of [
      [false, "closed"],
      [true, "open"],
    ] as const) {
      const { bead_id } = await sling(city, "pool", "some text", "--on", "review")
      if (writes) await city.ok("bd", "update", bead_id, "--notes", "Not yet")
      await city.ok("bd", "close", await claim(city, "pool"))
      expect((await show(city, bead_id)).status).toBe(status)
    }
  })

  it("attaches a v1 formula as a molecule, and hands a lone one to a single session", async () => {
    const city = makeCity(FILES)
    const { bead_id, molecule_id } = await sling(city, "pool", "some text", "--on", "list")
    expect(await show(city, await claim(city, "pool"))).toMatchObject({ id: bead_id, metadata: { molecule_id } })
    const alone = await sling(city, "solo", "list", "-f")
    expect([await claim(city, "solo"), await claim(city, "solo")]).toEqual([alone.molecule_id, alone.molecule_id])
  })

  it("names a variable that a title or a route lacks, and writes nothing", async () => {
    const city = makeCity({
      ...FILES,
      "formulas/titled.toml": workflow("titled", '[[steps]]\nid = "a"\ntitle = "Ship {{tag}}"'),
      "formulas/routed.toml": workflow("routed", step("a", 'metadata = { "gc.run_target" = "{{who}}" }')),
    })
    await expectRefusal(city, ["sling", "pool", "some text", "--on", "titled"], "tag")
    await expectRefusal(city, ["sling", "pool", "some text", "--on", "routed"], "who")
    await expectRefusal(city, ["sling", "pool", "some text", "--on", "routed", "--var", "who=nobody"], "nobody")
    expect(existsSync(join(city.path, ".gc"))).toBe(false)
  })
})

describe("one live execution", () => {
  it("makes slinging a claimed bead again a no-op, or a refusal that names its holder", async () => {
    const city = makeCity(FILES)
    const { bead_id } = await sling(city, "pool", "some text")
    await session(city, "pool", "pool-1").ok("hook", "--claim")
    expect(await sling(city, "pool", bead_id)).toMatchObject({ routed: false })
    for (const rest of [
      ["other", bead_id],
      ["pool", bead_id, "--on", "review"],
      ["pool", bead_id, "--on", "list"],
    ]) {
      await expectRefusal(city, ["sling", ...rest], "pool-1")
    }
    await sling(city, "other", bead_id, "--reassign")
    expect(await claim(city, "other")).toBe(bead_id)
  })

  it("refuses a bead that a workflow has, until --force replaces that", async () => {
    const city = makeCity(FILES)
    const { bead_id, convoy_id } = await sling(city, "pool", "some text")
    const { workflow_id } = await sling(city, "pool", bead_id, "--on", "review")
    expect((await show(city, await claim(city, "pool"))).title).toBe("read")
    for (const rest of [[bead_id], [bead_id, "--on", "review"], [convoy_id], [convoy_id, "--on", "review"]]) {
      await expectRefusal(city, ["sling", "pool", ...rest], workflow_id)
    }
    await sling(city, "pool", bead_id, "--on", "review", "--force")
    expect((await show(city, workflow_id)).metadata["gc.outcome"]).toBe("canceled")
  })

  it("lets one of many slings at once start a workflow", async () => {
    const city = makeCity(FILES)
    const id = await create(city, "Task")
    const slings = await Promise.all(Array.from({ length: 8 }, () => city.gc("sling", "pool", id, "--on", "review")))
    expect(slings.filter(({ code }) => code === 0)).toHaveLength(1)
    expect(await titles(city, "ready", "--metadata-field", "gc.routed_to")).toEqual(["read"])
  })
})
