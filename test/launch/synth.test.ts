import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { makeCity } from "../support/city.ts"

const FILES = {
  "pack.toml": '[pack]\nname = "p"\nschema = 2\n[imports.core]\nsource = "builtin:core"',
  "city.toml": `[workspace]\nprovider = "oracle"\n[[rigs]]\nname = "shop"\npath = "."\ndefault_branch = "trunk"
[providers.oracle]\ncommand = "./oracle"\nprint_args = ["--once"]
[providers.mute]\nbase = "builtin:claude"\ncommand = "./oracle"\nprint_args = []`,
  oracle: `#!/bin/sh\nprintf '%s\\n' "$@" >asked\nprintf '\`\`\`md\\n%s\\n\`\`\`\\n' "\${ANSWER-You review as {{.AgentName\\}\\}.}"`,
  "agents/scribe/agent.toml": "",
}
const SYNTH = ["prompt", "synth", "--role", "critic"]
const PROMPT = "agents/critic/prompt.template.md"

it("asks the provider once, saves a prompt that renders, and refines that the next time", async () => {
  const city = makeCity({
    ...FILES,
    "brief.md": "[[.Role]] $(x) {{.Kept}} [[if .HasOwnBaseline]][[.BaselineSource]][[end]]",
  })
  const read = (file: string): string => readFileSync(join(city.path, file), "utf8")
  await city.ok(...SYNTH, "--rig", "shop", "--write")
  expect(read("asked")).toMatch(
    /^--once\n.*"critic"[^]*default branch is trunk[^]*\{\{\.AgentName\}\}[^]*general worker/,
  )
  const [primed, again, printed] = await Promise.all([
    city.ok("prime", "critic", "--strict"),
    city.gc(...SYNTH, "--write"),
    city.ok(...SYNTH, "--meta-prompt", "brief.md"),
  ])
  expect([primed, printed]).toEqual(["You review as critic.\n", "You review as {{.AgentName}}.\n"])
  expect(again.stderr).toContain("--force")
  expect(read("asked")).toBe(`--once\ncritic $(x) {{.Kept}} ${PROMPT}\n`)

  const before = read(PROMPT)
  const broken = await city.with({ env: { ANSWER: "Use {{if" } }).gc(...SYNTH, "--write", "--force")
  expect([broken.code, broken.stdout, read(PROMPT)]).toEqual([1, "Use {{if\n", before])
})

it("calls nothing for a provider whose print_args are empty, or a role that is a path", async () => {
  const city = makeCity(FILES)
  const [mute, path] = await Promise.all([
    city.gc(...SYNTH, "--provider", "mute"),
    city.gc("prompt", "synth", "--role", "../x"),
  ])
  expect([mute.stderr, path.stderr]).toEqual([
    expect.stringContaining("no print_args"),
    expect.stringContaining("--role must be"),
  ])
  expect(existsSync(join(city.path, "asked"))).toBe(false)
})

it("slings the work to a writer, and waits for it", async () => {
  const city = makeCity(FILES)
  const waiting = city.start(...SYNTH, "--writer-agent", "scribe", "--wait")
  await waiting.printed("gc run show")
  const [first] = await city.json<Array<{ description: string }>>("ready")
  expect(readFileSync(first!.description.split(" describes")[0]!, "utf8")).toContain('"critic"')
  for (let steps = 3; steps > 0; steps--)
    await city.ok("bd", "close", (await city.ok("hook", "scribe", "--claim")).trim())
  expect(await waiting.finished).toMatchObject({ code: 0, stdout: expect.stringMatching(/Wrote .*critic/) })
})
