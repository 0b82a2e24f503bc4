import { spawnSync } from "node:child_process"
import { describe, expect, it } from "vitest"
import { cleanEnv, GC, makeCity, makeDirectory } from "../support/city.ts"
import { breaches } from "../support/contract.ts"
import { hasShared, NO_SHARED, sharedPath } from "../support/shared.ts"

const RELEASE = `formula = "release"
contract = "graph.v2"
vars.tag = { required = true, description = "What to ship" }
steps = [{ id = "build", title = "Build {{tag}}" }, { id = "ship", title = "Ship", needs = ["build"], owner = "me" }]
`

describe("gc formula show", () => {
  it("prints the steps of a file, with no city", async () => {
    const { stdout, stderr } = await makeDirectory({ "r.toml": RELEASE }).gc(
      "formula",
      "show",
      "r.toml",
      "--var=tag=v1",
    )
    expect(stderr).toContain('r.toml:4: warning: step "ship": owner')
    expect(stdout.split("\n")).toEqual([
      "Formula: release",
      "",
      "Required vars:",
      "  {{tag}}: What to ship",
      "",
      "Steps (3):",
      "  ├── release.build: Build v1",
      "  ├── release.ship: Ship [needs: release.build]",
      "  └── release.workflow-finalize: Finalize workflow [needs: release.ship]",
      "",
    ])
  })

  it("fails on a warning with --strict", async () => {
    const outcome = await makeCity({ "formulas/release.toml": RELEASE }).gc("formula", "show", "release", "--strict")
    expect(outcome).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("owner") })
  })

  it("gives upstream's graph for every formula of the conformance suite", (context) => {
    context.skip(!hasShared, NO_SHARED)
    const gc = `"${process.execPath}" "${GC}"`
    const args = [sharedPath("conformance/formulas/compare.mjs"), "--gc", gc, "--skip-tag", "quirk"]
    const { stdout } = spawnSync(process.execPath, args, { env: cleanEnv, encoding: "utf8" })
    expect(stdout).toMatch(/^\d+ passed, 0 failed$/m)
  })
})

describe("gc formula list", () => {
  it("prints one name a line, and warns of a file that it cannot read", async () => {
    const city = makeCity({ "formulas/release.toml": RELEASE, "formulas/broken.toml": "[" })
    const { stdout, stderr } = await city.gc("formula", "list")
    expect(stdout.split("\n")).toEqual(expect.arrayContaining(["broken", "release"]))
    expect(stderr).toContain("broken.toml:1")
  })

  it("keeps upstream's JSON contract, as does show", async (context) => {
    context.skip(!hasShared, NO_SHARED)
    const city = makeCity({ "formulas/release.toml": RELEASE, "formulas/broken.toml": "[" })
    expect(breaches("formula/list", await city.json("formula", "list"))).toEqual([])
    expect(breaches("formula/show", await city.json("formula", "show", "release"))).toEqual([])
  })
})
