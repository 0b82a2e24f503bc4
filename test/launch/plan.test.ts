import { execFileSync } from "node:child_process"
import { join } from "node:path"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { fingerprintOf, runtimeOf, secretsOf } from "../../src/city/launch/index.ts"
import { fillForShell } from "../../src/city/launch/shell.ts"
import { permissionWarnings } from "../../src/city/providers/permissions.ts"
import { fillTemplate } from "../../src/template/index.ts"
import { argvOf, seated } from "./seats.ts"

const MINE = '[providers.p]\ncommand = "mine"\nargs = ["-x"]\n'
const USES = 'provider = "p"\n'
const PROMPT = { "agents/a/prompt.template.md": "You are {{.AgentName}}. {{.NOTE}}" }
const PRIMED = /^\[town\] a-1 • .*\n\nYou are a-1\./

describe("a session's command line", () => {
  it("takes the prompt as an argument, after a flag, or typed before the nudge", () => {
    const plan = (keys: string) => seated(`${USES}nudge = "Go."`, MINE + keys, PROMPT).plan()
    const [byArgument, byFlag, typed] = ["", 'prompt_mode = "flag"\nprompt_flag = "-i"', 'prompt_mode = "none"'].map(
      plan,
    )
    expect(argvOf(byArgument!)).toEqual(["mine", "-x", expect.stringMatching(PRIMED)])
    expect(argvOf(byFlag!)).toEqual(["mine", "-x", "-i", expect.stringMatching(PRIMED)])
    expect([byArgument!.opening, byFlag!.opening]).toEqual(["Go.", "Go."])
    expect(argvOf(typed!)).toEqual(["mine", "-x"])
    expect(typed!.opening).toMatch(/You are a-1\.\n\nGo\.$/)
  })

  it.each([
    ["is too long", `NOTE = "${"x".repeat(70_000)}"`],
    ["holds a secret", 'NOTE = "canary-1234"\nMY_TOKEN = "canary-1234"'],
  ])("has no prompt that %s", (_, env) => {
    const launch = seated(`${USES}[env]\n${env}`, MINE, PROMPT).plan()
    expect(argvOf(launch)).toEqual(["mine", "-x"])
    expect(launch.opening).toMatch(PRIMED)
  })

  it("is a start_command alone, the agent's before the workspace's, with nothing typed", () => {
    const workspace = '[workspace]\nstart_command = "theirs"'
    const own = seated('start_command = "run {{.AgentBase}}"', workspace, PROMPT).plan()
    expect([argvOf(own), own.opening, own.provider]).toEqual([["/bin/sh", "-c", "run a-1"], undefined, undefined])
    expect(argvOf(seated("", workspace).plan())).toEqual(["/bin/sh", "-c", "theirs"])
  })

  it("hands the prompt to a shell command as one word", () => {
    const files = { "agents/a/prompt.md": "it's $(so) `odd`" }
    const [program, ...args] = argvOf(seated('start_command = "printf %s"\nprompt_mode = "arg"', "", files).plan())
    expect(execFileSync(program!, args, { encoding: "utf8" })).toMatch(/\n\nit's \$\(so\) `odd`$/)
  })

  it("resumes by flag, subcommand or resume_command, without the prompt", () => {
    const resumed = (keys: string) => seated(USES, MINE + keys, PROMPT).plan({ conversation: "c1", origin: "named" })
    expect(argvOf(resumed('resume_flag = "-r"'))).toEqual(["mine", "-x", "-r", "c1"])
    expect(argvOf(resumed('resume_flag = "a b"\nresume_style = "subcommand"'))).toEqual(["mine", "a", "b", "c1", "-x"])
    expect(argvOf(resumed('resume_command = "back {{.SessionKey}}"'))).toEqual(["/bin/sh", "-c", "back c1"])
    expect(resumed('resume_flag = "-r"')).toMatchObject({ conversation: "c1", opening: undefined })
    const working = seated(USES, `${MINE}resume_flag = "-r"`).plan({ conversation: "c1" })
    expect(argvOf(working).slice(3)).toEqual(["c1", expect.stringContaining("Go on with your work")])
    const unable = resumed("")
    expect([unable.conversation, argvOf(unable).at(-1)]).toEqual([undefined, expect.stringMatching(PRIMED)])
  })

  it("names a new conversation where the provider lets it", () => {
    const launch = seated(USES, `${MINE}session_id_flag = "--id"`).plan()
    expect(launch.conversation).toMatch(/^[\da-f-]{36}$/)
    expect(argvOf(launch).slice(2, 4)).toEqual(["--id", launch.conversation])
  })

  it("is restricted, and said to be, until the config chooses", () => {
    const unchosen = seated('provider = "claude"', "[providers.claude]")
    expect(argvOf(unchosen.plan()).join(" ")).toMatch(/^claude --permission-mode acceptEdits/)
    expect(permissionWarnings(unchosen.read()[0])).toEqual([expect.stringContaining("provider claude chooses no")])
    unchosen.city.write({ "city.toml": '[providers.claude]\noption_defaults = { permission_mode = "unrestricted" }' })
    expect(argvOf(unchosen.plan())).toContain("--dangerously-skip-permissions")
    expect(permissionWarnings(unchosen.read()[0])).toEqual([])
  })

  it("speaks ACP with acp_args, and sends the prompt as a message", () => {
    const agent = seated(`${USES}session = "acp"`, `${MINE}supports_acp = true\nacp_args = ["acp"]`, PROMPT)
    expect(runtimeOf(...agent.read(), agent.env).kind).toBe("acp")
    expect(argvOf(agent.plan())).toEqual(["mine", "acp"])
    expect(agent.plan().opening).toMatch(PRIMED)
  })

  it("answers an ACP agent by its permissions, and hands it its MCP servers", () => {
    const files = { "mcp/db.toml": 'name = "db"\ncommand = "serve"\nenv = { A = "1" }' }
    const acpOf = (keys: string) => seated(`provider = "kimi"\nsession = "acp"\n${keys}`, "", files).plan().spec.acp!
    const permitted = ["bd close a-1 --reason 'all; done'", "gc hook --claim"]
    const refused = [
      "bd list; rm x",
      'bd show "$(rm x)"',
      "bd list >x",
      "bdx",
      "gc formula run x",
      "gc hook 'run' -- init",
    ]
    const answers = (keys: string) =>
      [...permitted, ...refused].filter((command) => acpOf(keys).permit!({ kind: "execute", rawInput: { command } }))
    expect(answers("")).toEqual(permitted)
    expect(answers('args = ["--yolo"]')).toEqual([...permitted, ...refused])
    expect(acpOf("").mcpServers).toEqual([{ name: "db", command: "serve", args: [], env: [{ name: "A", value: "1" }] }])
  })

  it.each([
    ["", "", "a has nothing to run"],
    ['provider = "nope"', "", /agent\.toml:1: .*"nope" is not in \[providers\]/],
    [USES, '[providers.p]\ncommand = "absent-program"', 'needs the program "absent-program"'],
    [USES, '[providers.p]\ncommand = "sh -c x"\npath_check = "absent"', 'needs the program "absent"'],
    [`${USES}session = "acp"`, MINE, "does not set supports_acp"],
    [`${USES}pre_start = ["{{.Oops"]`, MINE, /agent\.toml:2: /],
    [`${USES}busy_pattern = "("`, MINE, /agent\.toml:2: .*not a regular expression/],
    [`${USES}upstream = "lcal"`, `${MINE}[upstreams.local]`, 'Did you mean "local"'],
    [`${USES}upstream = "u"`, `${MINE}[upstreams.u]\napi_key = "k"`, "has no variable to go in"],
    [`${USES}upstream = "u"`, `${MINE}[upstreams.u]\napi_key = "$K"\napi_key_env = "X"`, "K, which is not set"],
  ])("says what is wrong with %j and %j", (agent, config, message) => {
    expect(() => seated(agent, config).plan()).toThrow(message)
  })
})

describe("a session's environment", () => {
  it("names the session, and keeps nothing of the one that started the supervisor", () => {
    const { plan, city } = seated('dir = "shop"\nstart_command = "x"', '[[rigs]]\nname = "shop"\npath = "shop"')
    const stale = {
      GC_TRIGGER_BEAD_ID: "old",
      GC_BEAD_ID: "old",
      GIT_DIR: "old",
      CLAUDECODE: "old",
      GC_STORE_URL: "old",
    }
    const { env, cwd } = plan({ alias: "shop/a-1" }, { ...stale, GC_HOME: "/h", EDITOR: "vi" }).spec
    expect(cwd).toBe(join(city.path, "shop"))
    expect(Object.values(env)).not.toContain("old")
    expect(env).toMatchObject({ GC_ALIAS: "shop/a-1", GC_TEMPLATE: "shop/a", GC_RIG: "shop", GC_DIR: cwd })
    expect(env).toMatchObject({ GC_SESSION_ID: "tc-1", GC_RUNTIME_EPOCH: "3", GC_HOME: "/h", EDITOR: "vi" })
    expect(plan({ store: "postgres://db/x" }).spec.env["GC_STORE_URL"]).toBe("postgres://db/x")
  })

  it("has the provider's own credentials, and other secrets only where the config names them", () => {
    const around = { ANTHROPIC_API_KEY: "key-1", OPENAI_API_KEY: "key-2", GH_TOKEN: "key-3", DB: "pg://u:key-4@h/d" }
    const keys = (agent: string) =>
      Object.values(seated(agent, "[providers.claude]").plan({}, around).spec.env).filter((value) =>
        value?.includes("key-"),
      )
    expect(keys('provider = "claude"')).toEqual(["key-1"])
    expect(keys('start_command = "codex --x"')).toEqual(["key-2"])
    expect(keys('start_command = "x"\nenv = { T = "${GH_TOKEN}" }')).toEqual(["key-3"])
  })

  it("lays the provider's over the workspace's, then the agent's, then the upstream's", () => {
    const agent = seated(
      'provider = "claude"\nupstream = "u"\nenv = { C = "agent", D = "agent", EDITOR = "", GC_ALIAS = "forged" }',
      `[workspace.env]\nA = "$WHO/$UNSET/$1"\nB = "w"\n[providers.claude]\nenv = { B = "provider", C = "provider" }
       [upstreams.u]\nbase_url = "http://127.0.0.1:1"\nauth_token = "$MINE"\nauth_token_env = "PLAIN"\nenv = { D = "up" }`,
    )
    const around = { WHO: "me", MINE: "canary", ANTHROPIC_API_KEY: "for-another-service", EDITOR: "vi" }
    const { env } = agent.plan({}, around).spec
    expect(env).toMatchObject({ A: "me//$1", B: "provider", C: "agent", D: "up", GC_ALIAS: "a-1", PLAIN: "canary" })
    expect(env["ANTHROPIC_BASE_URL"]).toBe("http://127.0.0.1:1")
    expect([env["ANTHROPIC_API_KEY"], env["EDITOR"]]).toEqual([undefined, undefined])
    expect(secretsOf(...agent.read(), around)).toEqual(["for-another-service", "canary"])
  })
})

describe("a value in a shell template", () => {
  const PLACES = [
    "{{.V}}",
    "'{{.V}}'",
    '"{{.V}}"',
    '"$(printf %s {{.V}})"',
    '"`printf %s {{.V}}`"',
    `\\\n"$(printf %s "{{.V}}")"`,
  ]

  it("stays text, however the pack quotes it", () => {
    const template = `# it's {{.V}}\nprintf '%s\\0' \\' ${PLACES.join(" ")}`
    const letters = fc.constantFrom(..."a '\"`$\\;(){}#*~é=!&|".split(""), "\nx", "$(echo no)")
    fc.assert(
      fc.property(fc.string({ unit: letters, minLength: 1 }), (V) => {
        const command = fillForShell((data) => fillTemplate(template, data, () => ({ file: "", line: 1 })), { V })
        const words = execFileSync("/bin/sh", ["-c", command], { encoding: "utf8" }).split("\0")
        expect(words).toEqual(["'", ...PLACES.map(() => V), ""])
      }),
      { seed: 6, numRuns: 60 },
    )
  })
})

describe("the fingerprint", () => {
  it.each([
    ['env = { A = "1" }', true],
    ['args = ["-y"]', true],
    ['pre_start = ["true"]', true],
    ['work_dir = "there"', true],
    ['session_live = ["true"]', false],
    ['nudge = "Hello"\nmax_active_sessions = 9\nidle_timeout = "1h"', false],
  ])("after %s has changed: %s", (line, hasChanged) => {
    const { city, read } = seated(USES, MINE)
    const before = fingerprintOf(...read())
    city.write({ "agents/a/agent.toml": USES + line })
    expect(fingerprintOf(...read()) !== before).toBe(hasChanged)
  })
})
