import { execFileSync, spawnSync } from "node:child_process"
import { createHash } from "node:crypto"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { NAMED_PACKS } from "../../src/city/packs/source.ts"
import { makeWorld, packFiles } from "../packs/world.ts"
import { GC, type Sandbox, cleanEnv, makeDirectory } from "../support/city.ts"
import { snapshot } from "../support/snapshot.ts"

const SCRIPT = "/usr/bin/script"
const hasScript = String(spawnSync(SCRIPT, ["--version"]).stdout).includes("util-linux")

/** Runs `gc init town` on a terminal, with only the sandbox's `bin` on the PATH. */
const onTerminal = ({ path }: Sandbox, typed: string, flags = ""): string => {
  const line = `PATH="$PWD/bin" "$NODE" "$GC" init town --no-start ${flags}`
  const env = { ...cleanEnv, SHELL: "/bin/sh", NODE: process.execPath, GC, GC_HOME: join(path, "home") }
  return execFileSync(SCRIPT, ["-qec", line, "/dev/null"], { cwd: path, env, input: typed, encoding: "utf8" })
}

describe("gc init", () => {
  it("makes a city in which the suggested formula runs", async () => {
    const directory = makeDirectory()
    expect(await directory.ok("init", "--no-start", "my city")).toContain("gc formula run hello")
    expect(await directory.with({ cwd: "my city" }).ok("formula", "run", "hello")).toContain("Hello, world")
  })

  it("makes each provider an agent that gets the built-in formula", async () => {
    const city = makeDirectory()
    await city.ok("init", "--default-provider", "claude", "--prefix", "shop", "--no-start")
    expect(await city.json("sling", "claude", "fix the bug")).toMatchObject({
      formula: "mol-do-work",
      workflow_id: expect.stringMatching(/^shop-/),
    })
  })

  it("refuses an existing city, and never changes a file", async () => {
    const files = { "city.toml": "# mine\n", "formulas/hello.toml": "# also mine\n" }
    const city = makeDirectory(files)
    expect(await city.gc("init")).toMatchObject({ code: 1, stderr: expect.stringContaining("already a city") })
    expect(existsSync(join(city.path, "pack.toml"))).toBe(false)

    await city.ok("init", "--no-start", "--preserve-existing")
    expect(existsSync(join(city.path, "pack.toml"))).toBe(true)
    for (const [name, text] of Object.entries(files)) expect(readFileSync(join(city.path, name), "utf8")).toBe(text)
  })

  it("writes nothing for a bad prefix, and explains a path that is a file", async () => {
    const directory = makeDirectory({ file: "" })
    expect((await directory.gc("init", "--no-start", "new", "--prefix", "a b")).code).toBe(1)
    expect(existsSync(join(directory.path, "new"))).toBe(false)
    expect(await directory.gc("init", "--no-start", "file")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("cannot make"),
    })
  })

  it("asks on a terminal, again after a wrong answer, and not with --yes", (context) => {
    context.skip(!hasScript, "util-linux's script is not there")
    const [asked, unasked] = [makeDirectory({ "bin/codex": "#!/bin/sh\n" }), makeDirectory()]
    const screen = onTerminal(asked, "9\nempty\n\n2\n")
    expect(screen).toContain("Type a number from 1 to 4")
    expect(screen).not.toContain("claude")
    expect(snapshot(asked.path)["town/city.toml"]).toMatch(/provider = "codex"[^]*permission_mode = "unrestricted"/)
    expect(existsSync(join(asked.path, "town/agents"))).toBe(false)
    expect(onTerminal(unasked, "", "--yes")).not.toContain("Which")
  })

  it("restricts providers unless told otherwise, and warns of one that is not installed", async () => {
    const city = makeDirectory({ "bin/claude": "#!/bin/sh\n" })
    const { stderr } = await city
      .with({ env: { PATH: join(city.path, "bin") } })
      .gc("init", "--no-start", "--providers", "claude,codex")
    expect(stderr).toBe('warning: provider codex is not ready: "codex" is not on the PATH\n')
    expect(snapshot(city.path)["city.toml"]).toContain('permission_mode = "auto-edit"')
    expect(snapshot(city.path)["city.toml"]).not.toContain("unrestricted")
  })

  it("copies a city or a file byte for byte, without local state", async () => {
    const config = '\uFEFF# Ours\r\n[workspace]\r\nname = "old"\r\n'
    const root = makeDirectory({
      "old/city.toml": config,
      "old/.gc/x": "",
      "old/.beads/x": "",
      "old/agents/a/prompt.md": "Hi",
    })
    expect(await root.json("init", "--no-start", "new", "--from", "old")).toMatchObject({
      city_name: "new",
      mode: "from",
    })
    expect(snapshot(join(root.path, "new"))).toEqual({
      "city.toml": config,
      "agents/a/prompt.md": "Hi",
      ".gc/.gitignore": "*\n",
      ".gc/site.toml": 'workspace_name = "new"\n',
    })
    expect(await root.json("init", "--no-start", "other", "--file", "old/city.toml")).toMatchObject({
      city_name: "old",
    })
    expect(snapshot(root.path)["other/city.toml"]).toBe(config)
  })

  it("imports a template's pack at its pin, or else leaves nothing", async () => {
    // Here git looks for GitHub's repositories in a local directory, which lacks this one.
    const world = makeWorld()
    expect((await world.gc("init", "--no-start", "../a/b", "--template", "gastown")).stderr).toContain("cannot import")
    expect(existsSync(join(world.path, "a"))).toBe(false)

    const commit = NAMED_PACKS.get("gastown")!.version.replace("sha:", "")
    const key = createHash("sha256").update(`https://github.com/gastownhall/gascity-packs.git${commit}`).digest("hex")
    const cached = `home/cache/repos/${key}/gastown`
    world.write({ ...packFiles("gastown", "", cached), [`${cached}/agents/mayor/prompt.md`]: "Hi" })
    expect((await world.json("init", "--no-start", "../a", "--template", "gastown"))["written"]).toContain("packs.lock")
    expect(await world.ok("agent", "list", "--city", "a")).toContain("gastown.mayor")
  })

  it("writes nothing in a dry run, for Dolt, or for a config that is wrong", async () => {
    const root = makeDirectory({ "bad.toml": "[workspace]\nprefix = 3\n" })
    const [dry, dolt, bad] = await Promise.all([
      root.ok("init", "--no-start", "new", "--dry-run"),
      root.gc("init", "--no-start", "new", "--dolt-port", "1"),
      root.gc("init", "--no-start", "other", "--file", "bad.toml"),
    ])
    expect(dry).toContain(`Would write ${join(root.path, "new/city.toml")}`)
    expect(dolt).toMatchObject({ code: 1, stderr: expect.stringContaining("not kept in Dolt") })
    expect(bad).toMatchObject({ code: 1, stderr: expect.stringContaining(".toml:2") })
    expect(Object.keys(snapshot(root.path))).toEqual(["bad.toml"])
  })
})
