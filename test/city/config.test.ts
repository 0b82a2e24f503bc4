import { existsSync, readdirSync } from "node:fs"
import { join, relative } from "node:path"
import { describe, expect, it } from "vitest"
import { findAgent, readRoster } from "../../src/city/config/agents.ts"
import { findPlace, placeOfBead, readCity } from "../../src/city/config/city.ts"
import { formulaLayers } from "../../src/city/config/formula-layers.ts"
import { corePackPath } from "../../src/city/config/packs.ts"
import { derivePrefix } from "../../src/city/config/rigs.ts"
import { type Files, makeCity } from "../support/city.ts"
import { NO_SHARED, hasShared, sharedPath } from "../support/shared.ts"

const pack = (name: string, rest = ""): string => `[pack]\nname = "${name}"\nschema = 2\n${rest}`

const TOWN: Files = {
  "city.toml": `
[workspace]
name = "town"
[providers.claude]
[[agent]]
name = "clerk"
max_active_sessions = 1
[[patches.agent]]
name = "crew.boss"
suspended = true
[[rigs]]
name = "web-app"
formula_vars = { branch = "trunk" }
imports.qa.source = "packs/qa"
[[rigs]]
name = "docs"
prefix = "wa-docs"`,
  ".gc/site.toml": '[[rig]]\nname = "web-app"\npath = "projects/web"\n',
  "projects/web/src/.keep": "",
  "pack.toml": pack("town", '[imports.crew]\nsource = "packs/crew"\n'),
  "packs/crew/pack.toml": pack("crew", '[imports.base]\nsource = "../base"\n'),
  "packs/crew/agents/boss/agent.toml": 'scope = "city"\n',
  "packs/base/pack.toml": pack("base"),
  "packs/base/agents/hand/agent.toml": 'scope = "rig"\n',
  "packs/qa/pack.toml": pack("qa"),
  "packs/qa/agents/tester/prompt.template.md": "",
}

describe("finding the city and rig", () => {
  it("goes by flags, then the environment, then the directory", () => {
    const [town, other] = [makeCity(TOWN).path, makeCity().path]
    const inside = { city: undefined, rig: undefined, cwd: join(town, "projects/web/src"), env: {} }
    expect(findPlace(inside)).toMatchObject({ city: { path: town }, rig: { name: "web-app" } })
    expect(findPlace({ ...inside, env: { GC_RIG: "docs" } })?.rig?.name).toBe("docs")
    expect(findPlace({ ...inside, env: { GC_CITY_PATH: other } })?.city.path).toBe(other)
    expect(findPlace({ ...inside, city: town, env: { GC_CITY: other } })).toMatchObject({ rig: undefined })
    expect(() => findPlace({ ...inside, rig: "doc" })).toThrow('no rig "doc". Did you mean "docs"?')
    expect(() => findPlace({ ...inside, env: { GC_CITY: "/nowhere" } })).toThrow("GC_CITY names /nowhere")
  })

  it("finds a bead's rig by the longest prefix", () => {
    const city = readCity(makeCity(TOWN).path)
    const rigs = ["wa-1x", "wa-docs-1x", "to-1x"].map((id) => placeOfBead(city, id).rig?.name)
    expect(rigs).toEqual(["web-app", "docs", undefined])
  })

  it("derives prefixes as existing cities have them", () => {
    const names = ["my-city", "tower", "api", "myFrontend", "parser-go", "a_b_c", "été", "!"]
    expect(names.map(derivePrefix)).toEqual(["mc", "to", "api", "mf", "pa", "abc", "t", "gc"])
  })
})

describe("bad config", () => {
  it.each([
    ["[workspace]\nname = 3", /city\.toml:2: workspace\.name must be a string/],
    ["[workspace\n", /city\.toml:1: invalid TOML/],
    ['\ninclude = ["gone.toml"]', /city\.toml:2: include names "gone.toml"/],
    ['[[rigs]]\nname = "a"\n[[rigs]]\nname = "b"\nprefix = "a"', /city\.toml:5: .* also the prefix of a/],
    ['[[rigs]]\nprefix = "a"', /city\.toml:1: rigs\.name is required/],
  ])("names the line in %j", (text, message) => {
    expect(() => readCity(makeCity({ "city.toml": text }).path)).toThrow(message)
  })

  it("refuses imports that form a cycle", () => {
    const { path } = makeCity({ ...TOWN, "packs/base/pack.toml": pack("base", '[imports.up]\nsource = "../crew"') })
    expect(() => readRoster(readCity(path))).toThrow(/base\/pack\.toml:5: imports form a cycle/)
  })
})

describe("packs", () => {
  it("layers formulas: imports, the city, then the rig's imports", () => {
    const city = readCity(makeCity(TOWN).path)
    const { layers, rigVars } = formulaLayers({ city, rig: city.rigs[0] })
    const names = layers.map((layer) => relative(city.path, layer))
    expect(names).toEqual(["packs/base/formulas", "packs/crew/formulas", "formulas", "packs/qa/formulas"])
    expect(rigVars).toEqual({ branch: "trunk" })
  })

  it.each([
    "https://github.com/gastownhall/gascity.git//internal/bootstrap/packs/core",
    "https://github.com/gastownhall/gascity/tree/main/internal/bootstrap/packs/core",
    ".gc/system/packs/core",
  ])("takes %s for the built-in pack", (source) => {
    const city = readCity(makeCity({ "pack.toml": pack("c", `[imports.core]\nsource = "${source}"`) }).path)
    expect(formulaLayers({ city, rig: undefined }).layers[0]).toBe(join(corePackPath(), "formulas"))
  })

  it("mentions an import that is not here only when something is not found", () => {
    const imports = '[imports.far]\nsource = "https://example.invalid/far.git"'
    const roster = readRoster(readCity(makeCity({ "pack.toml": pack("c", imports), "agents/near/x": "" }).path))
    expect(findAgent(roster, "near", undefined).address).toBe("near")
    expect(() => findAgent(roster, "far.away", undefined)).toThrow(/pack\.toml:5: warning: cannot import/)
  })

  it("reads every real city, offline", (context) => {
    context.skip(!hasShared, NO_SHARED)
    const root = sharedPath("conformance/cities")
    const cities = readdirSync(root).filter((name) => existsSync(join(root, name, "city.toml")))
    expect(cities.length).toBeGreaterThan(0)
    for (const name of cities) expect(readRoster(readCity(join(root, name))).unavailable, name).toEqual([])
  })
})

describe("agents", () => {
  it("come from directories, tables and providers, by scope, under their import's name", () => {
    const { agents } = readRoster(readCity(makeCity(TOWN).path))
    expect(agents.map(({ address }) => address).toSorted()).toEqual([
      "claude",
      "clerk",
      "crew.boss",
      "docs/claude",
      "docs/crew.hand",
      "web-app/claude",
      "web-app/crew.hand",
      "web-app/qa.tester",
    ])
  })

  it("are found by a short name, preferring the current rig's", () => {
    const roster = readRoster(readCity(makeCity(TOWN).path))
    expect(findAgent(roster, "claude", "docs")).toMatchObject({ address: "docs/claude", defaultFormula: "mol-do-work" })
    expect(findAgent(roster, "boss", "docs")).toMatchObject({ address: "crew.boss", suspended: true })
    expect(findAgent(roster, "docs/hand-2", undefined).address).toBe("docs/crew.hand")
    expect(findAgent(roster, "clerk", undefined).isPool).toBe(false)
    expect(() => findAgent(roster, "hand", undefined)).toThrow("could be web-app/crew.hand or docs/crew.hand")
    expect(() => findAgent(roster, "clerc", undefined)).toThrow('Did you mean "clerk"?')
  })
})
