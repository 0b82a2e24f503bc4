import { join, relative } from "node:path"
import { describe, expect, it } from "vitest"
import { type Roster, findAgent, readRoster } from "../../src/city/config/agents.ts"
import { readCity, readCityFiles } from "../../src/city/config/city.ts"
import { readNamedSessions } from "../../src/city/config/named-sessions.ts"
import { isRestrictedByDefault } from "../../src/city/providers/permissions.ts"
import { PRESETS } from "../../src/city/providers/presets.ts"
import { type Provider, resolveProvider } from "../../src/city/providers/resolve.ts"
import { stringify } from "smol-toml"
import { type Files, makeCity } from "../support/city.ts"

const pack = (name: string, rest = ""): string => `[pack]\nname = "${name}"\nschema = 2\n${rest}`
const rosterOf = (files: Files): Roster => readRoster(readCity(makeCity(files).path))

const LAYERED: Files = {
  "city.toml": `include = ["more.toml"]
workspace = { provider = "claude", global_fragments = ["g1"] }
agent_defaults = { provider = "claude", default_sling_formula = "city-f", append_fragments = ["d", "g1"] }
[[patches.agent]]
dir = "shop"
name = "crew.hand"
pre_start_append = ["city"]
env_remove = ["GONE"]
nudge = "city"
[[patches.named_session]]
dir = "shop"
template = "crew.hand"
mode = "always"
[[rigs]]
name = "shop"
formula_vars = { a = "1", b = "1" }
imports.crew.source = "packs/crew"
[[rigs.patches]]
agent = "hand"
nudge = "rig"
env = { B = "rig" }
pool = { max = 1 }
[[rigs]]
name = "blog"
imports.crew.source = "packs/crew"`,
  "more.toml":
    'workspace.global_fragments = ["g2"]\n[[patches.rigs]]\nname = "shop"\nprefix = "sp"\nformula_vars.b = "2"',
  "agents/lead/agent.toml": 'scope = "rig"\nprompt_template = "base//shared.md"',
  "packs/crew/pack.toml": pack(
    "crew",
    `[imports.base]\nsource = "../base"\n[global]\nsession_live = ["{{.ConfigDir}}/theme {{.Session}}"]
[[patches.agent]]\nname = "hand"\npre_start_append = ["crew"]\ninject_fragments_append = ["i2"]\noverlay_dir = "over"`,
  ),
  "packs/base/pack.toml": pack(
    "base",
    '[agent_defaults]\nprovider = "codex"\nappend_fragments = ["p"]\n[[named_session]]\ntemplate = "hand"',
  ),
  "packs/base/agents/hand/agent.toml":
    'pre_start = ["own"]\ninject_fragments = ["i1"]\nenv = { A = "own", B = "own", GONE = "x" }',
  "packs/base/agents/hand/prompt.md": "",
  "packs/base/agents/hand/prompt.template.md": "",
}

describe("an agent's settings", () => {
  it("go from defaults, through its own table and the patches of packs, city and rig, to globals", () => {
    const roster = rosterOf(LAYERED)
    const [hand, other] = [
      findAgent(roster, "shop/crew.hand", undefined),
      findAgent(roster, "blog/crew.hand", undefined),
    ]
    expect(hand.settings.list("pre_start")).toEqual(["own", "crew", "city"])
    expect(hand.settings.text("nudge")).toBe("rig")
    expect(hand.env).toEqual({ A: "own", B: "rig" })
    expect(hand).toMatchObject({ isPool: false, provider: "codex", defaultFormula: "city-f" })
    expect(hand.fragments).toEqual(["g1", "g2", "i1", "i2", "p", "d"])
    expect(hand.settings.list("session_live")).toEqual([`${roster.city.path}/packs/crew/theme {{.Session}}`])
    expect(other.settings.list("pre_start")).toEqual(["own", "crew"])
    expect(other.isPool).toBe(true)
  })

  it("remember their files and lines", () => {
    const roster = rosterOf(LAYERED)
    const { settings } = findAgent(roster, "shop/crew.hand", undefined)
    const places = (key: string) =>
      settings.origins(key).map((at) => relative(roster.city.path, at.section.placeOf(at.key)))
    expect(places("pre_start")).toEqual([
      "packs/base/agents/hand/agent.toml:1",
      "packs/crew/pack.toml:10",
      "city.toml:7",
    ])
    expect(places("max_active_sessions")).toEqual(["city.toml:22"])
  })

  it("name files relative to the pack that wrote them", () => {
    const roster = rosterOf(LAYERED)
    const [hand, lead] = [findAgent(roster, "hand", "shop"), findAgent(roster, "lead", "blog")]
    const paths = [hand.configDir, hand.promptTemplate!, hand.path("overlay_dir")!, lead.promptTemplate!]
    expect(paths.map((path) => relative(roster.city.path, path))).toEqual([
      "packs/base",
      "packs/base/agents/hand/prompt.template.md",
      "packs/crew/over",
      "packs/base/shared.md",
    ])
    expect(lead.address).toBe("blog/lead")
  })

  it("are not patched by a pack that does not import the agent", () => {
    const roster = rosterOf({
      "pack.toml": pack("c", '[imports.a]\nsource = "a"\n[imports.b]\nsource = "b"'),
      "a/pack.toml": pack("a"),
      "a/agents/x/agent.toml": "",
      "b/pack.toml": pack("b", '[[patches.agent]]\nname = "x"\nsuspended = true'),
      "b/agents/x/agent.toml": "",
    })
    expect(roster.agents.map(({ address, suspended }) => [address, suspended])).toEqual([
      ["a.x", false],
      ["b.x", true],
    ])
  })
})

describe("a city", () => {
  it("patches rigs and named sessions", () => {
    const roster = rosterOf(LAYERED)
    expect(roster.city.rigs[0]).toMatchObject({ prefix: "sp", formulaVars: { a: "1", b: "2" } })
    const sessions = readNamedSessions(roster).map(({ template, settings }) => [template, settings.text("mode")])
    expect(sessions).toEqual([
      ["shop/crew.hand", "always"],
      ["blog/crew.hand", undefined],
    ])
  })

  it("applies overlays last", () => {
    const { path } = makeCity({ "city.toml": 'workspace.name = "a"', "over.toml": 'workspace.name = "b"' })
    expect(readCity(path, readCityFiles(path, [join(path, "over.toml")])).name).toBe("b")
  })

  it("is suspended as this machine last chose, else as its config starts", () => {
    const config = {
      "city.toml": '[[rigs]]\nname = "a"\nsuspended_on_start = true\n[[rigs]]\nname = "b"\nsuspended = true',
    }
    const states = (files: Files) => {
      const { city } = rosterOf(files)
      return [city, ...city.rigs].map(({ suspended }) => suspended)
    }
    const chosen = JSON.stringify({ city: { suspended: true }, rigs: { a: { suspended: false } } })
    expect(states(config)).toEqual([false, true, true])
    expect(states({ ...config, ".gc/runtime/suspension-state.json": chosen })).toEqual([true, false, true])
  })
})

describe("providers", () => {
  const provider = (text: string, key = "p"): Provider => resolveProvider(rosterOf({ "city.toml": text }), key)!
  const line = (text: string, key?: string): string => provider(text, key).commandLine.join(" ")
  const CLAUDE = '[providers.p]\nbase = "builtin:claude"\n'

  it.each([
    ["claude", "claude --permission-mode acceptEdits --effort max"],
    [
      "codex",
      "codex --ask-for-approval on-request -c sandbox_mode=workspace-write --model gpt-5.5 -c model_reasoning_effort=xhigh",
    ],
    ["gemini", "gemini --approval-mode auto_edit"],
    ["kimi", "kimi --no-thinking"],
    ["groq", "opencode --model groq/openai/gpt-oss-120b"],
  ])("start %s restricted", (key, expected) => expect(line("", key)).toBe(expected))

  it("inherit through custom providers, appending arguments", () => {
    const text = `${CLAUDE}args = ["-a"]\n[providers.q]\nbase = "provider:p"\nargs_append = ["-b"]\noption_defaults = { permission_mode = "plan", effort = "" }`
    expect(line(text, "q")).toBe("claude -a -b --permission-mode plan")
    expect(provider(text, "q")).toMatchObject({ displayName: "Claude Code", instructionsFile: "CLAUDE.md" })
  })

  it("take a preset by name or command, unless the base is empty", () => {
    expect(line("[providers.kimi]", "kimi")).toBe("kimi --no-thinking")
    expect(line('[providers.p]\ncommand = "kimi"')).toBe("kimi --no-thinking")
    expect(line('[providers.kimi]\nbase = ""\ncommand = "kimi"', "kimi")).toBe("kimi")
  })

  it("read a choice out of their arguments, and pass it once", () => {
    expect(line(`${CLAUDE}args = ["--permission-mode", "plan", "-v", "-m", "claude-opus-4-7"]`)).toBe(
      "claude -v --permission-mode plan --effort max --model claude-opus-4-7",
    )
  })

  it("drop a preset's default, but not a choice, for a value that only their arguments know", () => {
    const own = `${CLAUDE}args = ["--permission-mode", "auto", "--effort=some"]\n`
    expect(line(own)).toBe("claude --permission-mode auto --effort=some")
    expect(line(`${own}option_defaults = { permission_mode = "plan" }`)).toMatch(/--permission-mode plan$/)
  })

  it("add to options by key, or replace them", () => {
    const schema =
      'options_schema = [{ key = "model", default = "m", choices = [{ value = "m", flag_args = ["--m"] }] }, { key = "effort", omit = true }]'
    expect(line(`${CLAUDE}options_schema_merge = "by_key"\n${schema}`)).toBe("claude --permission-mode acceptEdits --m")
    expect(line(`${CLAUDE}${schema}`)).toBe("claude --m")
  })

  it("tell empty print_args from unset", () => {
    const printArgs = (text: string) => provider(text).settings.list("print_args")
    expect([CLAUDE, `${CLAUDE}print_args = []`, '[providers.p]\ncommand = "x"'].map(printArgs)).toEqual([
      ["-p"],
      [],
      undefined,
    ])
  })

  it("are patched, and then changed by each agent", () => {
    const roster = rosterOf({
      "city.toml": `${CLAUDE}[[patches.providers]]\nname = "p"\ncommand = "wrapped"`,
      "pack.toml": pack("c", '[providers.p]\nargs = ["hidden"]'),
      "agents/a/agent.toml": 'option_defaults = { effort = "low", permission_mode = "plan" }',
    })
    expect(resolveProvider(roster, "p", findAgent(roster, "a", undefined))?.commandLine.join(" ")).toBe(
      "wrapped --permission-mode plan --effort low",
    )
  })

  it.each(Object.entries(PRESETS).filter(([, preset]) => preset.permissions))(
    "restrict %s until the config chooses",
    (name, { permissions }) => {
      const choosing = (table: object): Provider =>
        provider(stringify({ providers: { p: { base: `builtin:${name}`, ...table } } }))
      const all = [{}, permissions!.unrestricted, permissions!.restricted].map(choosing)
      const launches = all.map(({ commandLine, settings }) => JSON.stringify([commandLine, settings.table("env")]))
      expect(all.map(isRestrictedByDefault)).toEqual([true, false, false])
      expect(launches[2]).toBe(launches[0])
      expect(launches[1]).not.toBe(launches[0])
    },
  )
})
