import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { makeDirectory } from "../support/city.ts"

describe("gc init", () => {
  it("makes a city in which the suggested formula runs", async () => {
    const directory = makeDirectory()
    expect(await directory.ok("init", "my city")).toContain("gc formula run hello")
    expect(await directory.with({ cwd: "my city" }).ok("formula", "run", "hello")).toContain("Hello, world")
  })

  it("makes each provider an agent that gets the built-in formula", async () => {
    const city = makeDirectory()
    await city.ok("init", "--default-provider", "claude", "--prefix", "shop", "--no-start")
    expect(await city.json("sling", "claude", "fix the bug")).toMatchObject({
      formula: "mol-do-work",
      workflow_id: expect.stringMatching(/^shop-/),
    })
  })

  it("refuses an existing city, and never changes a file", async () => {
    const files = { "city.toml": "# mine\n", "formulas/hello.toml": "# also mine\n" }
    const city = makeDirectory(files)
    expect(await city.gc("init")).toMatchObject({ code: 1, stderr: expect.stringContaining("already a city") })
    expect(existsSync(join(city.path, "pack.toml"))).toBe(false)

    await city.ok("init", "--preserve-existing")
    expect(existsSync(join(city.path, "pack.toml"))).toBe(true)
    for (const [name, text] of Object.entries(files)) expect(readFileSync(join(city.path, name), "utf8")).toBe(text)
  })

  it("writes nothing for a bad prefix, and explains a path that is a file", async () => {
    const directory = makeDirectory({ file: "" })
    expect((await directory.gc("init", "new", "--prefix", "a b")).code).toBe(1)
    expect(existsSync(join(directory.path, "new"))).toBe(false)
    expect(await directory.gc("init", "file")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("cannot make"),
    })
  })
})
