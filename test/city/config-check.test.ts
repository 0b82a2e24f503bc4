import { existsSync, readFileSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { Ajv } from "ajv"
import fc from "fast-check"
import { parse, stringify } from "smol-toml"
import { describe, expect, it } from "vitest"
import { type Diagnostic, formatDiagnostic } from "../../src/base/diagnostic.ts"
import { checkCity } from "../../src/city/config/check/city.ts"
import { CITY } from "../../src/city/config/keys/city.ts"
import { CONFIG_SCHEMAS } from "../../src/city/config/keys/json-schema.ts"
import { corePackPath } from "../../src/city/config/packs.ts"
import { filesUnder, findPacks } from "../../src/city/lint/find.ts"
import { lintPack } from "../../src/city/lint/pack.ts"
import { type Files, makeCity, makeDirectory } from "../support/city.ts"
import { breaches } from "../support/contract.ts"
import { NO_SHARED, hasShared, sharedPath } from "../support/shared.ts"

const pack = (name: string, rest = ""): string => `[pack]\nname = "${name}"\nschema = 2\n${rest}`
const linesOf = (found: ReadonlyArray<Diagnostic>, path: string): Array<string> =>
  found.map((one) => formatDiagnostic(one).replaceAll(`${path}/`, ""))
const errorsIn = (found: ReadonlyArray<Diagnostic>): Array<Diagnostic> =>
  found.filter(({ severity }) => severity === "error")

const problems = (files: Files | string): Array<string> => {
  const { path } = makeCity(typeof files === "string" ? { "city.toml": files } : files)
  return linesOf(checkCity(path).diagnostics, path)
}

describe("checking a city", () => {
  it.each<[Files | string, string]>([
    [
      '[daemon]\npatrol_intervall = "1s"',
      'city.toml:2: daemon.patrol_intervall is not a setting. Did you mean "patrol_interval"?',
    ],
    ["[daemon]\ncolour = 1", "city.toml:2: warning: daemon.colour is not a setting."],
    ["constructor = 1", "city.toml:1: warning: constructor is not a setting."],
    [{ "pack.toml": pack("c", "colour = 1") }, "pack.toml:4: pack.colour is not a setting."],
    [{ "pack.toml": '[pack]\nname = "c"' }, "pack.toml:1: pack.schema is required"],
    [{ "pack.toml": '[pack]\nname = "c"\nschema = 3' }, "pack.toml:3: pack.schema is not allowed"],
    ["[daemon]\npatrol_interval = 30", "city.toml:2: daemon.patrol_interval must be a duration"],
    [
      { "agents/a/agent.toml": '\nwake_mode = "frsh"' },
      'agents/a/agent.toml:2: wake_mode must be "resume" or "fresh", not "frsh". Did you mean "fresh"?',
    ],
    [{ ".gc/site.toml": 'workspace_nam = "a"' }, ".gc/site.toml:1: workspace_nam is not a setting. Did"],
    [
      '[beads]\nprovider = "file"',
      'city.toml:2: warning: beads.provider has no effect: gc does not use the "file" provider',
    ],
    [
      '[beads]\nprovider = "exec:x"',
      'city.toml:2: warning: beads.provider has no effect: gc does not use the "exec:x"',
    ],
    ['[session]\nprovider = "k8s"', "city.toml:2: warning: session.provider has no effect"],
    [
      { "city.toml": 'include = ["a.toml"]', "a.toml": 'include = ["b.toml"]' },
      "a.toml:1: include is only for city.toml",
    ],
    [
      { "city.toml": '[[patches.agent]]\nname = "bos"', "agents/boss/x": "" },
      'city.toml:2: patches.agent.name "bos" matches no agent. Did you mean "boss"?',
    ],
    [
      { "pack.toml": pack("c", '[[patches.agent]]\nname = "x"') },
      'pack.toml:5: patches.agent.name "x" matches no agent.',
    ],
    [
      '[[rigs]]\nname = "a"\n[[rigs.overrides]]\nagent = "x"',
      'city.toml:4: rigs.overrides.agent "x" matches no agent.',
    ],
    ['[[patches.rigs]]\nname = "x"', 'city.toml:2: patches.rigs.name "x" matches no rig.'],
    ['[[patches.providers]]\nname = "x"', 'city.toml:2: patches.providers.name "x" is not in [providers].'],
    ['[[patches.named_session]]\nname = "x"', 'city.toml:2: patches.named_session.name "x" matches no named session'],
    ['[[agent]]\nname = "a"\n[[agent]]\nname = "a"', 'city.toml:4: agent "a" is also defined at city.toml:2'],
    [
      '[[named_session]]\ntemplate = "a"\n[[named_session]]\ntemplate = "a"',
      'city.toml:4: named session "a" is also defined at city.toml:2',
    ],
    [
      '[[agent]]\nname = "a"\ndepends_on = ["b"]\n[[agent]]\nname = "b"\ndepends_on = ["a"]',
      "city.toml:3: agent.depends_on leads back to a",
    ],
    [
      '[[agent]]\nname = "a"\nmin_active_sessions = 2\nmax_active_sessions = 1',
      "city.toml:3: agent.min_active_sessions is over the limit of 1",
    ],
    [
      { "pack.toml": pack("c", '[[pack.requires]]\nscope = "city"\nagent = "x"') },
      'pack.toml:6: pack.requires.agent "x" is not an agent of the city',
    ],
    ['[imports.a]\nsource = "gone"', 'city.toml:2: cannot import "gone"'],
    [
      '[workspace]\nprovider = "codex"',
      'city.toml:2: workspace.provider "codex" is not in [providers]. Add [providers.codex]',
    ],
    [
      '[providers.a]\nbase = "builtin:claud"',
      'city.toml:2: providers.a.base names "builtin:claud", which is no provider. Did you mean "claude"?',
    ],
    [
      '[providers.a]\nbase = "b"\n[providers.b]\nbase = "a"',
      "city.toml:4: providers.b.base forms a cycle: a -> b -> a",
    ],
    [
      '[providers.codex]\noption_defaults.permission_mode = "plan"',
      'city.toml:2: warning: providers.codex.option_defaults.permission_mode has no effect: codex has no permission_mode "plan".',
    ],
    ["[providers.codex]", "city.toml:1: warning: provider codex chooses no permission mode"],
  ])("reports %j", (files, expected) => {
    expect(problems(files)).toContainEqual(expect.stringContaining(expected))
  })

  it("reports every bad key at once, and says each other thing once", () => {
    const text = '[daemon]\nmax_restarts = "x"\nrestart_window = 1\n[dolt]\nport = 1\nhost = "h"'
    expect(problems(text)).toEqual([
      expect.stringMatching(/^city.toml:2: daemon.max_restarts must/),
      expect.stringMatching(/^city.toml:3: daemon.restart_window must/),
      "city.toml:4: warning: dolt has no effect: gc uses no Dolt server",
    ])
  })

  it("finds nothing to say of our own keys", () => {
    expect(problems('[storage]\nurl = "x.db"\n[retention]\nruns = "30d"\nbeads = "forever"')).toEqual([])
  })

  it("gives the same result for a file saved on Windows, under any path", () => {
    const text = '[workspace]\nname = "été"\n\n[daemon]\nwisp_tll = "1h"\n'
    const path = join(makeDirectory({ "ma cité/city.toml": `\ufeff${text.replaceAll("\n", "\r\n")}` }).path, "ma cité")
    expect(linesOf(checkCity(path).diagnostics, path)).toEqual(problems(text))
  })

  it("answers any value under any key with diagnostics, never a crash", () => {
    const city = makeCity()
    const word = fc.constantFrom(
      "name",
      "agent",
      "env",
      "base",
      "rig",
      "provider",
      "imports",
      "source",
      "patches",
      "url",
    )
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(word, fc.integer(), fc.boolean()),
        fc.array(tie("value"), { maxLength: 2 }),
        fc.dictionary(word, tie("value"), { maxKeys: 3 }),
      ),
    }))
    const property = fc.property(fc.constantFrom(...Object.keys(CITY)), value, (key, written) => {
      city.write({ "city.toml": stringify({ [key]: written }) })
      const { roster, diagnostics } = checkCity(city.path)
      return roster !== undefined || errorsIn(diagnostics).length > 0
    })
    fc.assert(property, { seed: 5, numRuns: 300 })
  })
})

describe("linting a pack", () => {
  const BROKEN: Files = {
    "pack.toml": pack("p", '[imports.far]\nsource = "gone"'),
    "agents/a/agent.toml": 'scope = "rig"\nprompt_template = "gone.md"',
    "agents/b/prompt.template.md": "Hello\n{{ shout .AgentName }}",
    "template-fragments/f.template.md": '{{ define "f" }}',
    "formulas/bad.toml": "formula =",
    "orders/o.toml": '[order]\nexec = "true"\ntrigger = "cooldown"',
    "orders/p.toml": '[order]\nexec = "true"\ntriger = "manual"',
  }

  it("finds what is wrong in each kind of file", () => {
    const { path } = makeDirectory(BROKEN)
    const places = linesOf(errorsIn(lintPack(path).diagnostics), path).map((line) => line.split(": ")[0])
    expect(new Set(places)).toEqual(
      new Set([
        "pack.toml:5",
        "agents/a/agent.toml:2",
        "agents/b/prompt.template.md:2",
        "template-fragments/f.template.md:1",
        "formulas/bad.toml:1",
        "orders/o.toml:1",
        "orders/p.toml:3",
      ]),
    )
  })

  it("fails on a formula that cannot start only when strict", () => {
    const formula =
      'formula = "f"\n[requires]\nformula_compiler = ">=2.0.0"\n[[steps]]\nid = "a"\ntitle = "{{bead_id}}"'
    const { path } = makeDirectory({ "pack.toml": pack("p"), "formulas/f.toml": formula })
    const severities = (strict: boolean) => lintPack(path, { strict }).diagnostics.map(({ severity }) => severity)
    expect([severities(false), severities(true)]).toEqual([["warning"], ["error"]])
  })

  it("passes our own", () => expect(errorsIn(lintPack(corePackPath()).diagnostics)).toEqual([]))
})

describe("real cities and packs", () => {
  const root = sharedPath("conformance/cities")
  const schema = (name: string) => new Ajv({ allowUnionTypes: true }).compile(CONFIG_SCHEMAS[name]!)

  it("are valid, offline and unedited", (context) => {
    context.skip(!hasShared, NO_SHARED)
    const cities = readdirSync(root).filter((name) => existsSync(join(root, name, "city.toml")))
    expect(cities).toHaveLength(6)
    for (const name of cities) {
      const { diagnostics } = checkCity(join(root, name))
      expect(errorsIn(diagnostics), name).toEqual([])
      expect(linesOf(diagnostics, root).filter((line) => line.includes("is not a setting"))).toEqual([])
    }
  })

  it("pass lint, but for a prompt that was left out of the copy", (context) => {
    context.skip(!hasShared, NO_SHARED)
    const packs = findPacks(".", root)
    expect(packs).toHaveLength(10)
    const errors = linesOf(
      packs.flatMap((path) => errorsIn(lintPack(path).diagnostics)),
      root,
    )
    expect(errors).toEqual([
      expect.stringContaining("dev-pack/agents/bug-worker-a/prompt.template.md, which does not exist"),
    ])
  })

  it("fit the JSON Schemas", (context) => {
    context.skip(!hasShared, NO_SHARED)
    const kinds = {
      city: /\/city\.toml$/,
      pack: /\/pack\.toml$/,
      agent: /\/agent\.toml$/,
      order: /\/orders\/[^/]+\.toml$/,
    }
    for (const [kind, pattern] of Object.entries(kinds)) {
      const [validate, files] = [schema(kind), filesUnder(root).filter((file) => pattern.test(file))]
      expect(files.length).toBeGreaterThan(0)
      expect(files.filter((file) => !validate(parse(readFileSync(file, "utf8"))))).toEqual([])
      expect(validate({ colour: 1 })).toBe(false)
    }
  })
})

it.each(Object.entries(CONFIG_SCHEMAS))(
  "ships the %s schema that scripts/config-schemas.mjs writes",
  (name, schema) => {
    expect(JSON.parse(readFileSync(`schemas/${name}.schema.json`, "utf8"))).toEqual(schema)
  },
)

describe("the commands", () => {
  const FILES: Files = {
    "city.toml": `[workspace]\nprovider = "claude"\nenv = { GH_PAT = "hunter2a", HOME_DIR = "$HOME" }
[providers.claude]\nbase = "builtin:claude"\nprint_args = []\nenv.KEY = "hunter2b"
[storage]\nurl = "postgres://u:hunter2c@db/x"\n[upstreams.u]\napi_key = "hunter2d"`,
    "pack.toml": pack("c"),
    "agents/a/agent.toml": 'nudge = """\nGo "on"\n"""\nenv.X = "hunter2e"',
    "over.toml": '[[patches.agent]]\nname = "a"\nmax_active_sessions = 3',
    "bad.toml": '[[patches.agent]]\nname = "b"',
  }

  it("show TOML with lines, and secrets only when asked", async () => {
    const city = makeCity(FILES)
    const [shown, open, explained] = await Promise.all([
      city.ok("config", "show", "--provenance", "-f", "over.toml"),
      city.ok("config", "show", "--show-secrets"),
      city.ok("config", "explain", "--agent", "a"),
    ])
    expect(parse(shown)).toMatchObject({
      workspace: { env: { HOME_DIR: "$HOME" } },
      agent: [{ name: "claude" }, { nudge: 'Go "on"\n' }],
    })
    expect(shown).toContain("max_active_sessions = 3  # over.toml:3")
    expect(explained).toMatch(/^Agent: a\nRuns: claude .*X = "\[redacted\]" {2}# agents\/a\/agent.toml:4/s)
    expect(shown + explained).not.toContain("hunter2")
    expect(open.match(/hunter2/g)).toHaveLength(5)
  })

  it("print JSON as Gas City does", async () => {
    const city = makeCity(FILES)
    const [shown, explained, linted] = await Promise.all([
      city.gc("config", "show", "--json", "--provenance"),
      city.json("config", "explain", "--provider", "claude"),
      city.json("lint", "."),
    ])
    const result: unknown = JSON.parse(shown.stdout)
    expect(shown.stderr).toBe("")
    expect(result).toMatchObject({
      validation: { ok: true },
      config: { Providers: { claude: { Base: "builtin:claude", Command: "", PrintArgs: [], Args: null } } },
    })
    expect(explained).toMatchObject({
      provenance: { field_layer: { command: "builtin:claude", print_args: "providers.claude" } },
    })
    expect(JSON.stringify([result, explained])).not.toContain("hunter2")
    if (hasShared)
      expect(
        [breaches("config/show", result), breaches("config/explain", explained), breaches("lint", linted)].flat(),
      ).toEqual([])
  })

  it("exit with 1 on an error", async () => {
    const city = makeCity({ ...FILES, "p/pack.toml": "[pack]" })
    const [valid, invalid, linted] = await Promise.all([
      city.gc("config", "show", "--validate"),
      city.gc("config", "show", "--validate", "-f", "bad.toml"),
      city.gc("lint", "p"),
    ])
    expect(valid).toMatchObject({ code: 0, stdout: "Config valid.\n" })
    expect(invalid).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining('bad.toml:2: patches.agent.name "b"'),
    })
    expect(linted).toMatchObject({ code: 1, stdout: expect.stringContaining("2 errors") })
  })
})
