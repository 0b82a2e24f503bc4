import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { type Sandbox, makeCity } from "../support/city.ts"
import { breaches } from "../support/contract.ts"
import { hasShared } from "../support/shared.ts"
import { importing, packFiles } from "./world.ts"

describe("pack commands", () => {
  const makeOps = (): Sandbox =>
    makeCity({
      "pack.toml": importing("ops", "tools") + importing("version", "tools"),
      ...packFiles("toolbox", "", "tools"),
      "tools/commands/db/dump/run.sh":
        '#!/bin/sh\nprintf "%s\\n" "$@" "$GC_PACK_NAME $GC_CITY_NAME $GC_PACK_DIR"\ncat\nbd --help >/dev/null && exit 7\n',
      "tools/commands/db/dump/help.md": "Writes every table.\n",
      "tools/commands/db/dump/command.toml": 'description = "Dump the database"\n',
      "tools/commands/w/command.toml": 'command = ["wait"]\nrun = "../../wait.sh"\n',
      "tools/wait.sh": "#!/bin/sh\ntrap 'exit 9' TERM\necho waiting\nwhile :; do sleep 0.05; done\n",
    })

  it("gives the script its arguments, streams, variables and our bd, and ends with its code", async () => {
    const city = makeOps()
    const elsewhere = city.with({ cwd: "..", stdin: "input" })
    expect(await elsewhere.gc("--city", city.path, "ops", "db", "dump", "a b", "--json", "--", "-h")).toEqual({
      code: 7,
      stdout: `a b\n--json\n--\n-h\ntoolbox test-city ${join(city.path, "tools")}\ninput`,
      stderr: "",
    })
  })

  it("shows help, suggests names, and never shadows a built-in command", async () => {
    const city = makeOps()
    expect(await city.ok("help", "ops", "db")).toMatch(/dump +Dump the database/)
    expect(await city.ok("ops", "db", "dump", "x", "-h")).toContain("Writes every table.")
    expect((await city.gc("ops", "db", "dumb")).stderr).toContain('Did you mean "gc ops db dump"?')
    expect((await city.gc("version", "db", "dump")).stderr).toContain('unexpected argument "db"')
  })

  it("leaves a signal to the script", async () => {
    const running = makeOps().start("ops", "wait")
    await running.printed("waiting")
    running.child.kill("SIGTERM")
    expect((await running.finished).code).toBe(9)
  })

  it("refuses a script outside its pack", async () => {
    const city = makeOps()
    city.write({ "tools/commands/w/command.toml": 'run = "../../../x.sh"\n', "x.sh": "#!/bin/sh\n" })
    expect((await city.gc("ops", "w")).stderr).toContain("command.toml:1: run leads out of the pack")
  })
})

describe("catalogs", () => {
  const makeStocked = (): Sandbox =>
    makeCity({
      "city.toml": '[workspace]\nprovider = "mine"\n[providers.mine]\nbase = "builtin:codex"\n',
      "pack.toml": importing("ops", "tools"),
      ...packFiles("toolbox", "", "tools"),
      "skills/plan/SKILL.md": "",
      "skills/empty/notes.md": "",
      "tools/skills/review/SKILL.md": "",
      "agents/dev/skills/code/SKILL.md": "",
      "agents/dev/agent.toml": 'work_dir = "work/{{.AgentBase}}"\n',
      "tools/mcp/docs.toml": 'name = "docs"\ncommand = "old"\n',
      "mcp/docs.toml": 'name = "docs"\nurl = "https://docs.example"\nheaders = { Authorization = "s3cret" }\n',
      "agents/dev/mcp/notes.template.toml": 'name = "notes"\ncommand = "./serve"\nargs = ["{{.AgentName}}"]\n',
    })

  it("lists the skills of the city, its imports and an agent", async () => {
    const result = await makeStocked().json<{ entries: Array<{ source: string }> }>("skill", "list", "--agent", "dev")
    expect(result.entries.filter(({ source }) => source !== "core")).toEqual([
      { name: "code", source: "agent", path: "agents/dev/skills/code/SKILL.md" },
      { name: "ops.review", source: "ops", path: "tools/skills/review/SKILL.md" },
      { name: "plan", source: "city", path: "skills/plan/SKILL.md" },
    ])
    if (hasShared) expect(breaches("skill/list", result)).toEqual([])
  })

  it("lists an agent's MCP servers by precedence, without their secrets", async () => {
    const city = makeStocked()
    const result = await city.json("mcp", "list", "--agent", "dev")
    expect(result).toMatchObject({
      projection: { provider: "codex", target: join(city.path, "work/dev/.codex/config.toml") },
      servers: [
        { name: "docs", transport: "http", header_keys: ["Authorization"] },
        { name: "notes", transport: "stdio", command: join(city.path, "agents/dev/mcp/serve"), args: ["dev"] },
      ],
      shadows: [{ name: "docs", winner: "city", loser: "import:ops" }],
    })
    expect(JSON.stringify(result)).not.toContain("s3cret")
    if (hasShared) expect(breaches("mcp/list", result)).toEqual([])
  })
})
