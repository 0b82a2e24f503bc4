import { cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs"
import { execFileSync } from "node:child_process"
import { dirname, join } from "node:path"
import { describe, expect, it } from "vitest"
import { toolPath } from "../../src/engine/tools.ts"
import { cleanEnv, GC, makeCity, makeCityOn, makeDirectory, type Sandbox } from "../support/city.ts"
import { create, session, show, step, titles, workflow } from "../support/ledger.ts"
import { STORES } from "../support/stores.ts"

const refused = async (city: Sandbox, message: string, ...args: ReadonlyArray<string>): Promise<void> =>
  expect(await city.gc("bd", ...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) })

const RIGS = '[workspace]\nname = "test-city"\n[[rigs]]\nname = "web"\npath = "web"\nprefix = "tc-web"\n'
const PATROL = `formula = "patrol"\ndescription = "Watch {{rig}}"\n[vars.rig]\ndefault = "all"\n${step("look", 'description = "Look around"')}${step("report", 'needs = ["look"]')}`

describe("the ledger", () => {
  it("keeps comments, notes, labels and states, under the name given with --actor", async () => {
    const city = makeCity()
    const id = await create(city, "Fix", "--acceptance", "Green", "--due", "2030-01-02", "-e", "5", "-l", "hold:x")
    expect(await city.ok("bd", "--actor", "ada", "-q", "comment", id, "Seen", "again")).toBe("")
    await city.with({ stdin: "Tried" }).ok("bd", "note", id, "--stdin")
    await city.ok("bd", "label", "add", id, "web")
    expect(await city.json("bd", "set-state", id, "hold=mayor", "--reason", "Stuck")).toMatchObject({ old_value: "x" })
    expect(await show(city, id)).toMatchObject({
      acceptance_criteria: "Green",
      due_at: "2030-01-02T00:00:00Z",
      estimated_minutes: 5,
      notes: "Tried",
      labels: ["web", "hold:mayor"],
      comments: [{ issue_id: id, author: "ada", text: "Seen again" }],
      dependents: [{ issue_type: "event", status: "closed", description: expect.stringContaining("Stuck") }],
    })
    await refused(city.with({ stdin: "x".repeat(2 ** 20) }), "1 MiB in all", "comment", id, "--stdin")
    await refused(city, "--due needs a date", "update", id, "--due", "2030-02-30")
  })

  it("follows dependencies, and frees what a deleted bead blocked", async () => {
    const city = makeCity()
    await create(city, "A", "--id", "tc-a", "-l", "x")
    await create(city, "B", "--id", "tc-b", "--deps", "tc-a")
    await create(city, "C", "--id", "tc-c", "--deps", "tc-b", "--parent", "tc-a")
    expect(await city.json("bd", "dep", "tree", "tc-a", "--direction=up")).toMatchObject([
      { id: "tc-a", depth: 0 },
      { id: "tc-b", depth: 1, edge_from_parent: "blocks" },
      { id: "tc-c", depth: 1, parent_id: "tc-a", labels: ["x"] },
    ])
    await refused(city, "cycle", "update", "tc-a", "--parent", "tc-c")
    expect(await city.json("bd", "delete", "tc-a", "--cascade")).toMatchObject({
      would_delete: ["tc-a", "tc-b", "tc-c"],
    })
    await refused(city, "tc-none", "delete", "tc-a", "tc-none", "--force")
    await city.ok("bd", "delete", "tc-a", "--force")
    expect(await titles(city, "ready")).toEqual(["B"])
    expect(await city.json("bd", "blocked")).toMatchObject([{ id: "tc-c", blocked_by: ["tc-b"] }])
  })

  it("deletes nothing that a run needs, and a run only whole", async () => {
    const city = makeCity({ "formulas/job.toml": workflow("job", step("a")) })
    const id = await create(city, "Work")
    const { root_id: root } = await city.json<{ root_id: string }>("formula", "cook", "job", "--attach", id)
    await Promise.all([
      refused(city, "is working on it", "delete", id, "--force"),
      refused(city, "gc run cancel", "delete", root, "--force"),
      refused(city, "deleted whole", "mol", "burn", `${root}.1`, "--force"),
      refused(city, "type cannot be changed", "update", `${root}.1`, "--type", "gate"),
      refused(city, "Only the engine", "release-if-current", root, ""),
    ])
    expect(await city.json("bd", "mol", "burn", root)).toMatchObject({ deleted_count: 2 })
    expect(await titles(city, "list", "--all", "--exclude-type", "convoy")).toEqual(["Work"])
    expect(await titles(city, "ready")).toEqual(["Work"])
  })

  it("defers, reopens, and releases a claim only from its holder", async () => {
    const city = makeCity()
    const [id, one] = [await create(city, "Work"), session(city, "pool", "one")]
    await city.ok("bd", "defer", id, "--until", "+1h")
    expect(await titles(city, "ready")).toEqual([])
    await city.ok("bd", "undefer", id)
    await one.ok("bd", "update", id, "--claim")
    expect(await one.json("bd", "heartbeat", id)).toMatchObject([
      { started_at: expect.any(String), metadata: { "gc.last_heartbeat_at": expect.stringMatching(/Z$/) } },
    ])
    expect(await city.ok("bd", "release-if-current", id, "two")).toBe("skipped\n")
    expect(await city.ok("bd", "release-if-current", id, "one")).toBe("released\n")
    await refused(one, "taken from this session", "heartbeat", id)
    await city.ok("bd", "done", id)
    expect(await city.json("bd", "reopen", id, "-r", "Back")).toMatchObject([{ status: "open", comment_count: 1 }])
  })

  it("pours, follows, promotes and clears wisps", async () => {
    const city = makeCity({ "formulas/patrol.toml": PATROL })
    const pour = async (...flags: ReadonlyArray<string>): Promise<string> =>
      (await city.json<{ new_epic_id: string }>("bd", "mol", "wisp", "patrol", ...flags)).new_epic_id
    expect(await city.ok("bd", "formula", "show", "patrol")).toMatch(/## look: look\n\nLook around\n\n## report.*look/)
    const [lone, whole] = [await pour("--root-only", "--var", "rig=web"), await pour()]
    await city.ok("bd", "close", `${whole}.1`)
    expect(await city.json("bd", "mol", "current", whole)).toMatchObject([
      { completed: 1, total: 2, next_step: { title: "report" } },
    ])
    expect(await city.json("bd", "promote", lone)).toMatchObject([{ description: "Watch web", issue_type: "molecule" }])
    await city.ok("bd", "close", lone, await pour("--root-only"))
    expect(await city.json("bd", "purge", "--force")).toEqual({ purged_count: 1 })
    await refused(city.with({ stdin: "n\n" }), "nothing was deleted", "mol", "burn", whole)
    const waiting = await create(city, "Waits", "--ephemeral")
    const blocker = await create(city, "Blocks", "--ephemeral", "--deps", `blocks:${waiting}`)
    expect(await city.json("bd", "mol", "wisp", "gc")).toMatchObject({ cleaned_ids: [] })
    expect(await city.json("bd", "mol", "wisp", "gc", "--age", "1ms")).toMatchObject({
      cleaned_ids: [whole, waiting, blocker],
    })
    expect(await city.json("bd", "list", "--all", "--include-infra")).toMatchObject([{ id: lone }])
  })

  it("keeps settings and memories for each rig, and leaves .beads alone", async () => {
    const city = makeCity({ "city.toml": RIGS, "web/.beads/config.yaml": "" })
    await city.ok("bd", "-C", "web", "init", "-p", "tc-web", "--stealth")
    await city.ok("bd", "--db", "web/.beads", "remember", "Tests need Docker")
    await city.ok("bd", "config", "set", "types.custom", "incident, review")
    const [inRig, inCity, types] = await Promise.all([
      city.with({ env: { BEADS_DIR: join(city.path, "web/.beads") } }).ok("bd", "prime"),
      city.ok("bd", "prime"),
      city.json("bd", "types"),
      refused(city, 'start with "tc-"', "config", "set", "issue_prefix", "zz"),
      refused(city, "neither the city", "-C", "..", "list"),
    ])
    expect(inRig).toContain("### tests-need-docker\n\nTests need Docker")
    expect(inCity).not.toContain("Docker")
    expect(types).toMatchObject({ custom_types: ["incident", "review"] })
    expect(readdirSync(join(city.path, "web/.beads"))).toEqual(["config.yaml"])
  })
})

describe.each(STORES)("on $name", ({ fresh }) => {
  it("searches and counts the beads of one rig", async () => {
    const city = makeCityOn(await fresh(), { "city.toml": `${RIGS}[storage]\nurl = "$STORE"\n`, "web/x": "" })
    await create(city, "ÉTÉ 100% Login", "--id", "tc-a")
    await create(city, "100 logins", "--deps", "tc-a", "--parent", "tc-a", "-p0", "--metadata", '{"gc.routed_to":"x"}')
    await create(city, "Login in the rig", "--prefix", "tc-web-")
    const [both, one, children, status] = await Promise.all([
      titles(city, "search", "LOGIN"),
      titles(city, "search", "été 100%"),
      titles(city, "list", "--parent", "tc-a"),
      city.json("bd", "stats"),
    ])
    expect([both, one, children]).toEqual([["100 logins", "ÉTÉ 100% Login"], ["ÉTÉ 100% Login"], ["100 logins"]])
    expect(status).toMatchObject({ summary: { total_issues: 2, blocked_issues: 1, ready_issues: 1 } })
  })
})

describe("bare bd", () => {
  it("is found by a step, with no Node on PATH and spaces in the install path", async () => {
    const home = makeDirectory({
      "job.toml": workflow("job", step("a", `exec = { command = 'bd --version; bd q "From a step" && gc bd list' }`)),
    })
    const install = join(home.path, "my tools é")
    mkdirSync(install)
    cpSync(dirname(GC), join(install, "dist"), { recursive: true })
    for (const name of ["node_modules", "packs"])
      symlinkSync(join(import.meta.dirname, "../..", name), join(install, name))
    const options = { cwd: home.path, env: { ...cleanEnv, PATH: "/nowhere" }, encoding: "utf8" } as const
    const output = execFileSync(
      process.execPath,
      [join(install, "dist/gc.js"), "formula", "run", "./job.toml"],
      options,
    )
    expect(output).toContain("bd version")
    expect(await titles(home, "list")).toEqual(["From a step"])
  })

  it("is left out where the build's launchers are not beside the code, as in a bundled application", () => {
    expect(toolPath("/a:/b")).toBe("/a:/b")
  })
})
