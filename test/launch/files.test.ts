import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import fc from "fast-check"
import { parse } from "smol-toml"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { lacking, merged, without } from "../../src/city/launch/files/merge.ts"
import { fingerprintOf } from "../../src/city/launch/index.ts"
import type { Files } from "../support/city.ts"
import { snapshot } from "../support/snapshot.ts"
import { argvOf, seated } from "./seats.ts"

const SERVER = { "mcp/db.toml": 'name = "db"\ncommand = "serve"\nenv = { DB_TOKEN = "canary" }' }
const SKILL = { "skills/glaze/SKILL.md": "Thinly." }

/** An agent whose work directory, `work`, is a repository with the `tracked` files. */
const working = (provider: string, files: Files = {}, tracked: Files = {}, keys = "") => {
  const inWork = Object.fromEntries(Object.entries(tracked).map(([name, text]) => [`work/${name}`, text]))
  const agent = seated(`provider = "${provider}"\nwork_dir = "work"\n${keys}`, "", { ...inWork, "work/README": "" })
  const path = (name: string): string => join(agent.city.path, "work", name)
  const git = (...args: ReadonlyArray<string>): string =>
    execFileSync("git", ["-c", "user.name=A", "-c", "user.email=a@example.com", ...args], {
      cwd: path(""),
      env: agent.env,
      encoding: "utf8",
    })
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "Start"],
  ])
    git(...args)
  agent.city.write(files)
  const text = (name: string): string => fs.readFileSync(path(name), "utf8")
  return {
    ...agent,
    path,
    git,
    text,
    json: (name: string): { hooks: Record<string, unknown> } => JSON.parse(text(name)),
    furnish: () => agent.plan().spec.prepare!({ mayCreate: true }),
  }
}

describe("files in a work directory", () => {
  it.each(["codex", "gemini", "copilot", "opencode", "pi"])(
    "of %s leave git nothing to see, and are written once",
    async (provider) => {
      const { furnish, git, path, city } = working(provider, { ...SKILL, "overlay/notes [1].md": "Notes" })
      expect(await furnish()).toEqual([])
      expect(git("status", "--porcelain")).toBe("")
      expect(git("status", "--porcelain", "--ignored")).toMatch(/^!! \.\w+\/\n/)
      const [before, { ino }] = [git("status", "--ignored", "-uall"), fs.statSync(path("notes [1].md"))]
      const excluded = snapshot(join(city.path, "work/.git/info"))
      await furnish()
      expect([git("status", "--ignored", "-uall"), fs.statSync(path("notes [1].md")).ino]).toEqual([before, ino])
      expect(snapshot(join(city.path, "work/.git/info"))).toEqual(excluded)
    },
  )

  it("keep a linked worktree clean, from a folder within it", async () => {
    const { city, git, furnish, path } = working("gemini", SERVER)
    git("worktree", "add", "-q", "--detach", "../tree é")
    city.write({ "agents/a/agent.toml": 'provider = "gemini"\nwork_dir = "tree é/sub"' })
    await furnish()
    expect(fs.statSync(path("../tree é/sub/.gemini/settings.json")).mode & 0o777).toBe(0o600)
    expect(git("-C", "../tree é", "status", "--porcelain")).toBe("")
    git("worktree", "remove", "../tree é")
  })

  it("add to the user's JSON, and later take out only what gc added", async () => {
    const theirs = {
      theme: "dark",
      hooks: { SessionStart: [{ hooks: [{ command: "mine" }] }] },
      mcpServers: { own: { command: "x", args: ["1"] } },
    }
    const { furnish, json, city } = working(
      "gemini",
      {
        ...SERVER,
        "mcp/own.toml": 'name = "own"\ncommand = "y"\nargs = ["2"]',
        "work/.gemini/settings.json": `\ufeff${JSON.stringify(theirs)}\r\n`,
      },
      { ".gitignore": ".gemini\n" },
    )
    await furnish()
    const both = json(".gemini/settings.json")
    expect(both).toMatchObject({ theme: "dark", mcpServers: { own: theirs.mcpServers.own, db: { command: "serve" } } })
    expect(JSON.stringify(both.hooks["SessionStart"])).toMatch(/"mine".*gc prime --hook/)
    city.write({ "agents/a/agent.toml": 'start_command = "x"\nwork_dir = "work"' })
    await furnish()
    expect(json(".gemini/settings.json")).toEqual(theirs)
  })

  it("add to the user's TOML, keeping each of its bytes", async () => {
    const theirs = '# mine\r\nmodel = "m"  # café\r\n[mcp_servers.own]\r\ncommand = "x"'
    const { furnish, text, city } = working(
      "codex",
      { ...SERVER, "work/.codex/config.toml": theirs },
      { ".gitignore": ".codex\n" },
    )
    await furnish()
    await furnish()
    expect(parse(text(".codex/config.toml"))).toMatchObject({
      model: "m",
      mcp_servers: { own: {}, db: { env: { DB_TOKEN: "canary" } } },
    })
    fs.rmSync(join(city.path, "mcp/db.toml"))
    await furnish()
    expect(text(".codex/config.toml")).toBe(theirs)
  })

  it.each([
    ["git tracks it", {}, { ".gemini/settings.json": "{}" }],
    ["it would hold a secret", { "work/.gemini/settings.json": "{}" }, {}],
    ["it is not a plain JSON object", { "work/.gemini/settings.json": "{ // mine\n}" }, {}],
  ])("leave a file alone, and say so, when %s", async (reason, files, tracked) => {
    const { furnish, text, git } = working("gemini", { ...SERVER, ...files }, tracked)
    const before = [text(".gemini/settings.json"), git("status", "--porcelain", "-uall")]
    expect(await furnish()).toEqual([expect.stringMatching(`settings.json was left as it is: .*${reason}`)])
    expect([text(".gemini/settings.json"), git("status", "--porcelain", "-uall")]).toEqual(before)
  })

  it("follow no link out of it", async () => {
    const { furnish, path, city } = working("gemini", {
      ...SKILL,
      "overlay/a": "A",
      "overlay/b": "B",
      "outside/kept": "kept",
    })
    for (const [name, target] of [
      [".gemini", "outside"],
      ["a", "outside/new"],
      ["b", "outside/kept"],
    ] as const)
      fs.symlinkSync(join(city.path, target), path(name))
    expect(await furnish()).toHaveLength(5)
    expect(snapshot(join(city.path, "outside"))).toEqual({ kept: "kept" })
  })

  it("come from overlays by precedence and provider, and are updated until someone edits them", async () => {
    const { furnish, text, path, city } = working("codex", {
      "overlay/a": "city",
      "overlay/b": "city",
      "overlay/README": "theirs stays",
      "overlay/run.sh": "#!/bin/sh",
      "overlay/per-provider/codex/c": "codex",
      "overlay/per-provider/claude/d": "claude",
      "agents/a/overlay/b": "agent",
    })
    await furnish()
    expect(["a", "b", "c", "README"].map(text)).toEqual(["city", "agent", "codex", ""])
    expect(["d", "per-provider"].filter((name) => fs.existsSync(path(name)))).toEqual([])
    expect(fs.statSync(path("run.sh")).mode & 0o100).toBeTruthy()
    city.write({ "overlay/a": "new", "agents/a/overlay/b": "new", "work/b": "edited" })
    await furnish()
    expect(["a", "b"].map(text)).toEqual(["new", "edited"])
  })

  it("link skills, name them in the prompt, and drop those that have gone", async () => {
    const { furnish, text, plan, path, city } = working("claude", {
      ...SKILL,
      "agents/a/skills/glaze/SKILL.md": "Thickly.",
      "skills/fire/SKILL.md": "Hot.",
      "work/.claude/skills/fire/SKILL.md": "Mine.",
    })
    await furnish()
    expect([".claude/skills/glaze/SKILL.md", ".claude/skills/fire/SKILL.md"].map(text)).toEqual(["Thickly.", "Mine."])
    expect(argvOf(plan()).at(-1)).toContain("- glaze (your own)")
    for (const folder of ["skills", "agents/a/skills"]) fs.rmSync(join(city.path, folder), { recursive: true })
    await furnish()
    expect(fs.readdirSync(path(".claude/skills"))).toEqual(["fire"])
  })

  it("include other programs' hooks on request, and the provider's own unless they are installed", async () => {
    const { furnish, json, path } = working(
      "copilot",
      {},
      {},
      'install_agent_hooks = ["codex"]\nhooks_installed = true',
    )
    await furnish()
    expect(Object.keys(json(".codex/hooks.json").hooks)).toEqual(["SessionStart", "PreCompact", "UserPromptSubmit"])
    expect(fs.existsSync(path(".github"))).toBe(false)
  })

  it("change the fingerprint, as a skill's text does not", () => {
    const { city, read } = seated('provider = "claude"', "", SKILL)
    const changes: Array<Files> = [
      {},
      { "skills/glaze/SKILL.md": "More." },
      { "overlay/a": "1" },
      { "overlay/a": "2" },
      SERVER,
    ]
    const prints = changes.map((files) => (city.write(files), fingerprintOf(...read())))
    expect([prints[1] === prints[0], new Set(prints).size]).toEqual([true, 4])
  })
})

describe("Claude Code", () => {
  it("gets its settings and servers from private files, with those of the city and its overlays", async () => {
    const { furnish, plan, git } = working("claude", {
      ...SERVER,
      ".claude/settings.json": '{"editorMode": "vim"}',
      "overlay/.claude/settings.json": '{"hooks": {"Stop": [{"type": "command", "command": "bare"}]}}',
    })
    await furnish()
    const argv = argvOf(plan())
    const [settings, servers, ...others] = argv
      .filter((word) => /^--(settings|mcp-config)/.test(word))
      .map((word) => word.split("=")[1]!)
    const read: { permissions: { allow: Array<string> } } = JSON.parse(fs.readFileSync(settings!, "utf8"))
    expect(read).toMatchObject({ editorMode: "vim", hooks: { Stop: [{ hooks: [{ command: "bare" }] }] } })
    expect(read.permissions.allow).toContain("Bash(bd *)")
    expect(read.permissions.allow).not.toContain("Bash(gc *)")
    expect([fs.readFileSync(servers!, "utf8").includes("canary"), fs.statSync(servers!).mode & 0o777, others]).toEqual([
      true,
      0o600,
      [],
    ])
    expect(argv.join(" ")).not.toContain("canary")
    git("-C", "..", "init", "-q")
    expect(git("-C", "..", "status", "--porcelain", "-uall", ".gc")).toBe("")
    expect(git("status", "--porcelain", "--ignored")).toBe("")
  })

  it("keeps a --settings of the user's own, and finds its hooks in the work directory", async () => {
    const { furnish, plan, json } = working("claude", {}, {}, 'args = ["--settings", "mine.json"]')
    await furnish()
    expect(argvOf(plan()).filter((word) => word.startsWith("--settings"))).toEqual(["--settings"])
    expect(json(".claude/settings.local.json").hooks).toHaveProperty("SessionStart")
  })
})

it("a plugin hands the conversation to gc, and what gc prints to the model", async () => {
  const { furnish, path, env, city } = working("pi", { "bin/gc": '#!/bin/sh\necho "$1 $(cat)" | tee -a "$HOME.log"' })
  await furnish()
  for (const [name, value] of Object.entries({ ...env, GC_SESSION_ID: "tc-1" })) vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
  const handlers = new Map<string, (...args: Array<unknown>) => unknown>()
  const plugin: { default: (pi: unknown) => void } = await import(
    pathToFileURL(path(".pi/extensions/gc-hooks.js")).href
  )
  plugin.default({ on: handlers.set.bind(handlers) })
  await handlers.get("session_start")!({}, { sessionManager: { getSessionId: () => "c1" } })
  expect(fs.readFileSync(join(city.path, "home.log"), "utf8")).toBe('prime {"session_id":"c1"}\n')
  expect(await handlers.get("before_agent_start")!({ systemPrompt: "Be." })).toEqual({
    systemPrompt: "Be.\n\nhook {}\n\nhook {}",
  })
})

it("taking an addition out of a document gives the document back", () => {
  const key = fc.constantFrom("a", "b", "mcp", "constructor")
  const { table } = fc.letrec<{ table: Record<string, unknown>; value: unknown }>((tie) => ({
    table: fc.dictionary(key, tie("value"), { noNullPrototype: true, minKeys: 1 }),
    value: fc.oneof({ maxDepth: 3 }, fc.nat(2), fc.array(fc.nat(3), { minLength: 1 }), tie("table")),
  }))
  fc.assert(
    fc.property(table, table, (base, more) => {
      const both = merged(base, more)
      expect(merged(both, more)).toEqual(both)
      expect(without(both, lacking(base, more))).toEqual(base)
    }),
    { seed: 6, numRuns: 500 },
  )
})
