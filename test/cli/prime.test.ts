import { execFileSync } from "node:child_process"
import { expect, it } from "vitest"
import { cleanEnv, GC, makeCity, makeDirectory } from "../support/city.ts"

const define = (name: string, text: string) => `{{ define "${name}" }}${text}{{ end }}\n`

const FILES = {
  "city.toml": `[workspace]\nname = "town"\nprovider = "claude"\nglobal_fragments = ["rules"]\n[providers.claude]
[[rigs]]\nname = "shop"\npath = "shop"\ndefault_branch = "trunk"\n[rigs.imports.dev]\nsource = "dev pâck"`,
  "dev pâck/pack.toml": '[pack]\nname = "dev"\nschema = 2',
  "dev pâck/agents/coder/agent.toml": 'work_dir = ".gc/worktrees/{{.Rig}}/{{.AgentBase}}"\nenv = { Tone = "{{kind}}" }',
  "dev pâck/agents/coder/prompt.template.md":
    '\uFEFF---\r\nversion: v2\r\n---\r\n{{ basename .AgentName }} of {{ .RigName }} on {{ .DefaultBranch }}, {{ .Tone }}\r\n{{ session .AgentName }} in {{ .WorkDir }}\r\n{{ templateFirst . (printf "for-%s" .ProviderKey) "rules" }}\r\n{{ .RoutedPoolQuery }}',
  "dev pâck/template-fragments/a.template.md":
    define("rules", "the pack's") + define("for-claude", "Read {{ .InstructionsFile }}"),
  "template-fragments/b.template.md": define("rules", "the city's"),
  "agents/broken/prompt.template.md": "---\nversion: v1\n---\n{{ if .Rig }}",
}

it("renders a prompt saved on Windows, with its variables, functions and fragments, and its query finds work", async () => {
  const city = makeCity(FILES)
  const lines = (await city.ok("prime", "shop/coder", "--strict")).trimEnd().split("\n")
  expect(lines).toEqual([
    "dev.coder of shop on trunk, {{kind}}",
    `shop--dev__coder in ${city.path}/.gc/worktrees/shop/dev.coder`,
    "Read CLAUDE.md",
    "gc hook shop/dev.coder --list routed",
    "",
    "the city's",
  ])
  const query = () =>
    execFileSync(process.execPath, [GC, ...lines[3]!.split(" ").slice(1)], { cwd: city.path, env: cleanEnv })
  expect(JSON.parse(String(query()))).toEqual([])
  await city.ok("sling", "shop/coder", "Fix the till")
  expect(JSON.parse(String(query()))).toMatchObject([{ title: "Fix the till" }])
})

it("speaks as the session that calls it, in its provider's envelope", async () => {
  const session = makeCity(FILES).with({
    env: { GC_TEMPLATE: "shop/dev.coder", GC_ALIAS: "shop/ada", GC_DIR: "/work" },
  })
  const { hookSpecificOutput }: { hookSpecificOutput: { additionalContext: string } } = JSON.parse(
    await session.ok("prime", "--hook", "--hook-format", "codex"),
  )
  expect(hookSpecificOutput.additionalContext).toMatch(
    /^\[town\] shop\/ada • [\d:T-]+\n\nada of shop.*\nshop--ada in \/work\n/,
  )
})

it("falls back to the worker's prompt and says why, unless it is strict", async () => {
  const city = makeCity(FILES)
  const cause = "agents/broken/prompt.template.md:4: this if has no {{end}}"
  expect(await city.gc("prime", "broken")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("gc hook --claim"),
    stderr: expect.stringContaining(cause),
  })
  expect(await city.gc("prime", "broken", "--strict")).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining(cause),
  })
  expect((await city.gc("prime", "brokn", "--strict")).stderr).toContain('Did you mean "broken"?')
  expect(await makeDirectory().gc("prime")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("gc hook --claim"),
    stderr: "",
  })
})
