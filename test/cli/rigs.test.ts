import { existsSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { makeWorld, packFiles } from "../packs/world.ts"
import { makeCity } from "../support/city.ts"
import { breaches } from "../support/contract.ts"
import { NO_SHARED, hasShared } from "../support/shared.ts"
import { snapshot } from "../support/snapshot.ts"

const REVIEW = { ...packFiles("review", "", "packs/review"), "packs/review/agents/critic/prompt.md": "Hi" }

describe("rigs", () => {
  it("finds the city from a rig outside it, from its worktree and by name, and writes nothing in the rig", async () => {
    const city = makeWorld()
    const shop = city.repository("shop")
    shop.commit({ "src/a": "" })
    shop.git("worktree", "add", "-qb", "fix", join(city.path, "tree"))
    expect(await city.json("rig", "add", shop.path, "--name", "shop")).toMatchObject({ default_branch: "main" })
    expect(city.read("city.toml")).not.toContain(shop.path)
    const [inRig, inTree, byName] = await Promise.all([
      city.with({ cwd: "remote/shop.git/src" }).ok("bd", "create", "A", "--silent"),
      city.with({ cwd: "tree/src" }).json("rig", "status"),
      city.with({ cwd: "" }).json("rig", "list", "--city", "town"),
    ])
    expect(inRig).toMatch(/^sh-/)
    expect(inTree).toMatchObject({ city_name: "town", rig: { name: "shop" } })
    expect(byName).toMatchObject({ summary: { total: 2 } })
    expect(shop.git("status", "--porcelain", "--ignored")).toBe("")

    city.write({ "other/city.toml": "" })
    await city.with({ cwd: "other" }).ok("rig", "add", shop.path)
    expect((await city.with({ cwd: "tree" }).gc("rig", "status")).stderr).toContain("a rig of several cities")
  })

  it("adopts the prefix of a ledger, and keeps it and the rig's beads when the rig is removed", async () => {
    const ledger = { "config.yaml": '# issue-prefix: no\r\nissue-prefix: "old" # ours\r\n', "metadata.json": "{}" }
    const city = makeCity(
      Object.fromEntries(Object.entries(ledger).map(([name, text]) => [`web/.beads/${name}`, text])),
    )
    const before = snapshot(city.path)["city.toml"]
    expect((await city.gc("rig", "add", "web")).stderr).toContain("--adopt")
    await city.ok("rig", "add", "web", "--adopt")
    const id = (await city.ok("bd", "create", "Kept", "--rig", "web", "--silent")).trim()
    expect(id).toMatch(/^old-/)
    city.write({ "city.toml": `${snapshot(city.path)["city.toml"]}\n[[patches.agent]]\ndir = "web"\nname = "a"\n` })
    await city.ok("rig", "remove", "web")
    expect(snapshot(city.path)["city.toml"]).toBe(before)
    expect(snapshot(join(city.path, "web/.beads"))).toEqual(ledger)
    expect(await city.ok("bd", "show", id)).toContain("Kept")
  })

  it("gives a rig the default imports or those it includes, and is not added if one fails", async () => {
    const config = '[defaults.rig.imports.review]\nsource = "packs/review"'
    const city = makeWorld({ "city.toml": config, ...REVIEW })
    const tools = city.repository("acme/tools")
    tools.commit({ ...packFiles("tools"), "agents/smith/prompt.md": "Hi" }, "v1.0.0")
    expect((await city.gc("rig", "add", "../api", "--include", "packs/review", "--include", "nope")).code).toBe(1)
    expect(city.read("city.toml")?.trim()).toBe(config)
    expect(existsSync(join(city.path, "api"))).toBe(false)
    await city.ok("rig", "add", "../web", "--start-suspended")
    await city.ok("rig", "add", "../api", "--include", tools.url)
    expect(await city.ok("agent", "list")).toMatch(
      /STATE\napi\/tools.smith .* active\nweb\/review.critic .* suspended\n$/,
    )
  })

  it("binds a rig that the config has, and refuses a name or prefix that is taken", async () => {
    const config = '[[rigs]]\nname = "web"\n'
    const city = makeCity({ "city.toml": config })
    await city.ok("rig", "add", "web")
    const [name, prefix] = await Promise.all([
      city.gc("rig", "add", "b/web"),
      city.gc("rig", "add", "c", "--prefix", "WEB"),
    ])
    expect(name.stderr).toContain(`rig web is at ${join(city.path, "web")}`)
    expect(prefix.stderr).toContain("rig web has the prefix")
    expect(snapshot(city.path)["city.toml"]).toBe(config)
  })

  it("loses no edit when commands run at once, nor waits for one that died", async () => {
    const city = makeCity({ ".gc/config.2147483646.lock": "" })
    const names = ["aa", "bb", "cc", "dd", "ee"]
    await Promise.all(names.map((name) => city.ok("rig", "add", name)))
    await Promise.all([city.ok("suspend"), ...names.map((name) => city.ok("rig", "suspend", name))])
    const listed = await city.ok("rig", "list")
    for (const name of names) expect(listed).toContain(`suspended  ${join(city.path, name)}`)
    expect(listed).not.toContain("active")
  })
})

describe("editing a city's config", () => {
  const COMMENTED = [
    "\uFEFF# Our café",
    "[workspace]   # spaced",
    "name='town'",
    "",
    "[[agent]]",
    'name = "clerk"',
    "suspended   =  false # until May",
    "",
    "[imports.review]",
    'source = "packs/review"',
    "",
    "[[rigs]]",
    'name = "web"',
    "",
  ].join("\r\n")

  it("changes one key and no other byte", async () => {
    const city = makeCity({ "city.toml": COMMENTED, ...REVIEW })
    await city.ok("agent", "suspend", "clerk")
    expect(snapshot(city.path)).toEqual({ ...REVIEW, "city.toml": COMMENTED.replace("false", "true") })
  })

  it.for([
    ["agent", "suspend", "clerk"],
    ["agent", "add", "--name", "web/new", "--suspended"],
    ["rig", "add", "api"],
    ["rig", "remove", "web"],
    ["suspend"],
  ])("lists each file that %s %s writes, and in a dry run writes none", async (args) => {
    const root = makeCity({ "city.toml": COMMENTED, ...REVIEW })
    const city = root.with({ env: { GC_HOME: join(root.path, "home") } })
    const before = snapshot(city.path)
    const listed = (await city.ok(...args, "--dry-run")).trim().split("\n")
    expect(snapshot(city.path)).toEqual(before)
    await city.ok(...args)
    const changed = Object.entries(snapshot(city.path)).filter(([name, text]) => before[name] !== text)
    expect(listed.toSorted()).toEqual(changed.map(([name]) => `Would write ${join(city.path, name)}`).toSorted())
  })

  it("suspends one rig's copy of a pack's agent by a patch, which resuming takes away", async () => {
    const files = { "city.toml": COMMENTED, ...REVIEW }
    const city = makeCity(files)
    await city.ok("agent", "suspend", "web/critic")
    expect(await city.ok("agent", "list")).toMatch(/\nreview.critic .* active\nweb\/review.critic .* suspended/)
    await city.ok("agent", "resume", "web/critic")
    expect(snapshot(city.path)).toEqual(files)
  })

  it("adds an agent, but never over one that exists or outside agents/", async () => {
    const city = makeCity({ "city.toml": COMMENTED, "p.md": "Be {{.AgentName}}", ...REVIEW })
    await city.ok("agent", "add", "--name", "new", "--dir", "web", "--prompt-template", "p.md")
    const before = snapshot(city.path)
    const refused = await Promise.all(["new", "clerk", "../x"].map((name) => city.gc("agent", "add", "--name", name)))
    expect(refused.map(({ code }) => code)).toEqual([1, 1, 1])
    expect(snapshot(city.path)).toEqual(before)
    expect(await city.ok("prime", "web/new")).toContain("Be web/new")
  })

  it("prints the JSON that upstream's schemas describe", async (context) => {
    context.skip(!hasShared, NO_SHARED)
    const city = makeCity()
    const rounds = [
      ["rig/add web"],
      ["agent/add --name web/a", "rig/suspend web", "suspend"],
      ["agent/suspend a", "rig/list", "rig/status web", "agent/list"],
      ["agent/resume a", "rig/resume web", "resume"],
      ["rig/remove web"],
    ]
    const check = async (line: string): Promise<void> => {
      const [schema = "", ...rest] = line.split(" ")
      expect(breaches(schema, await city.json(...schema.split("/"), ...rest)), line).toEqual([])
    }
    for (const round of rounds) await Promise.all(round.map(check))
  })
})
