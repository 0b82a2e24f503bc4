import { execFileSync } from "node:child_process"
import { readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { Ajv } from "ajv"
import { describe, expect, it } from "vitest"
import { compilePlan, listFormulas, loadBundle } from "../../src/formula/index.ts"
import { makeDirectory } from "../support/city.ts"
import { errorsOf, load, step, V2, V2_TOML } from "./build.ts"

const toml = (...lines: ReadonlyArray<string>) => ['formula = "f"', ...lines, ""].join("\n")
const ONE_STEP = ["[[steps]]", 'id = "a"', 'title = "A"']

describe("a formula file", () => {
  it("has all of its errors reported at once, each with its line and a suggestion", () => {
    const text = toml(
      '[[steps]]\nid = "build"\ntitle = "Build"\npriority = 7\ndependson = ["x"]',
      '[[steps]]\nid = "ship"\nneeds = [\n  "biuld",\n]\nwhen = "allways"\nexpand = "ff"',
    )
    expect(errorsOf(() => load({ "formulas/f.toml": text }))).toEqual([
      '5: step "build": priority must be an integer from 0 to 4, not 7.',
      '6: step "build": dependson is not a known key. Did you mean "depends_on"?',
      '10: step "ship" needs "biuld", which does not exist. Did you mean "build"?',
      '12: step "ship": when must be "passed", "failed", "always", or "finally", not "allways". Did you mean "always"?',
      '13: formula "ff" does not exist.',
    ])
  })

  it("has lines in JSON too", () => {
    const text = JSON.stringify({ formula: "f", steps: [step("a"), step("b", { needs: ["a", "c"] })] }, null, 2)
    expect(errorsOf(() => load({ "formulas/f.formula.json": text }))).toEqual([expect.stringMatching(/^13: .*"c"/)])
  })

  it("gets a warning for a key that does nothing, which strict mode makes an error", () => {
    const files = { "formulas/f.toml": toml("version = 2", ...ONE_STEP, 'acceptance = "x"') }
    expect(load(files).warnings).toMatchObject([{ line: 6, message: expect.stringContaining("acceptance") }])
    expect(errorsOf(() => load(files, { strict: true }))).toHaveLength(1)
  })

  it("gets a warning for a timer with no timeout, which would never end", () => {
    const files = { "formulas/f.toml": toml(...ONE_STEP, 'gate = { type = "timer" }') }
    expect(load(files).warnings).toMatchObject([{ line: 5, message: expect.stringContaining("no timeout") }])
  })

  it.each([
    ["a command in v1", [...ONE_STEP, 'exec = { command = "true" }'], "needs formula v2"],
    [
      "a handler as judge",
      [V2_TOML, ...ONE_STEP, 'check = { max_attempts = 1, check = { mode = "handler" } }'],
      '"exec"',
    ],
    ["a kind of the engine's", [V2_TOML, ...ONE_STEP, 'metadata = { "gc.kind" = "retry" }'], "only the engine"],
    ["a command with an assignee", [V2_TOML, ...ONE_STEP, 'assignee = "b"', 'exec = { command = "true" }'], "combined"],
    ["bad syntax", ["[[steps]"], "f.toml:2: invalid TOML"],
  ])("may not have %s", (_, lines, message) => {
    expect(() => load({ "formulas/f.toml": toml(...lines) })).toThrow(message)
  })

  it("reads the same with a byte order mark and Windows line ends", () => {
    const text = toml(...ONE_STEP, 'description = """', "one", 'two"""')
    const { bundle } = load({ "formulas/f.toml": `\uFEFF${text.replaceAll("\n", "\r\n")}` })
    expect(compilePlan(bundle).steps[0]!.description).toBe("one\ntwo")
  })

  it("must be UTF-8", () => {
    const path = join(makeDirectory().path, "f.toml")
    writeFileSync(path, toml('description = "café"'), "latin1")
    expect(() => loadBundle({ path }, { layers: [] })).toThrow("not valid UTF-8")
  })
})

describe("layers", () => {
  it("give a bundle that needs no file afterwards, with the top layer's assets", () => {
    const check = 'check = { max_attempts = 1, check = { mode = "exec", path = "../assets/{{judge}}.sh" } }'
    const { path } = makeDirectory({
      "low/formulas/base.toml": toml(V2_TOML, ...ONE_STEP, 'description_file = "../assets/a.md"', check),
      "low/assets/a.md": "low",
      "low/assets/strict.sh": "",
      "top/assets/a.md": "top {{judge}}",
      "top/formulas/f.toml": toml('extends = ["base"]'),
    })
    const { bundle } = loadBundle({ path: join(path, "top/formulas/f.toml") }, { layers: [join(path, "low/formulas")] })
    rmSync(path, { recursive: true })
    expect(compilePlan(JSON.parse(JSON.stringify(bundle)), { vars: { judge: "strict" } }).steps).toMatchObject([
      { description: "top strict", action: { path: join(path, "low/assets/strict.sh") } },
    ])
  })

  it("are listed past a broken file", () => {
    const { path } = makeDirectory({ "a.toml": 'description = "Fine"', "b.formula.toml": "[", "notes.md": "" })
    expect(listFormulas([path, join(path, "absent")])).toMatchObject([
      { name: "a", description: "Fine" },
      { name: "b", problem: expect.stringContaining("invalid TOML") },
    ])
  })

  it("suggest a name for one that they lack", () => {
    const { path } = makeDirectory({ "release.toml": toml() })
    expect(() => loadBundle({ name: "relaese" }, { layers: [path] })).toThrow(
      expect.objectContaining({ code: "not_found", message: expect.stringContaining('Did you mean "release"?') }),
    )
  })
})

describe("the JSON Schema for editors", () => {
  const shipped = readFileSync("schemas/formula.schema.json", "utf8")

  it("is what scripts/formula-schema.mjs writes", () => {
    const fresh = join(makeDirectory().path, "schema.json")
    execFileSync(process.execPath, ["scripts/formula-schema.mjs", fresh])
    expect(shipped).toBe(readFileSync(fresh, "utf8"))
  })

  it("accepts a formula, and refuses a misspelt key at any depth", () => {
    const validate = new Ajv({ strict: false }).compile(JSON.parse(shipped))
    const formula = (child: object) => ({
      formula: "f",
      ...V2,
      vars: { a: "1" },
      steps: [step("p", { children: [child] })],
    })
    expect(validate(formula(step("x", { exec: { command: ["ls"] } })))).toBe(true)
    expect(validate(formula(step("x", { neds: [] })))).toBe(false)
  })
})
