import { symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { withoutCredentials } from "../../src/city/credentials.ts"
import { makeWorld, packFiles } from "./world.ts"

it("reads no file of the machine or the city for a fetched pack", async () => {
  const world = makeWorld()
  const pack = world.repository("acme/p")
  world.write({ "secret.md": "s3cret", "café town/pack.toml": '[pack]\nname = "town"\nschema = 2\n' })
  symlinkSync("x", join(pack.path, "formulas"))
  pack.commit({
    "pack.toml": packFiles("p")["pack.toml"]!,
    "x/f.toml": `formula = "f"\n[[steps]]\nid = "a"\ntitle = "A"\ndescription_file = "${world.path}/secret.md"\n`,
    "agents/a/agent.toml": 'prompt_template = "town//city.toml"\n',
  })
  await world.ok("import", "add", pack.url)
  const [shown, primed] = await Promise.all([
    world.gc("formula", "show", "f", "--json"),
    world.gc("prime", "p.a", "--strict"),
  ])
  expect(shown.stdout + shown.stderr).toContain("leads out of the pack's repository")
  expect(shown.stdout).not.toContain("s3cret")
  expect(primed.stderr).toContain("may name only fetched or built-in packs")
})

it("removes the patches of an import's agents with it", async () => {
  const world = makeWorld()
  const pack = world.repository("acme/p")
  pack.commit({
    ...packFiles("p"),
    "orders/o.toml": '[order]\ntrigger = "manual"\nexec = "true"\n',
    "agents/x/prompt.md": "one\rtwo\r",
  })
  await world.ok("import", "add", pack.url)
  expect(await world.ok("prime", "p.x")).toContain("one\ntwo")
  const overrides = ["o", "prune-branches"].map((name) => `[[orders.overrides]]\nname = "${name}"\nenabled = true\n`)
  world.write({ "café town/city.toml": world.read("city.toml") + overrides.join("") })
  await world.ok("agent", "suspend", "p.x")
  expect(world.read("city.toml")).toContain("suspended")
  await world.ok("import", "remove", "p")
  expect(world.read("city.toml")).not.toContain("suspended")
  expect(world.read("city.toml")).not.toContain('"o"')
  await world.ok("config", "show", "--validate")
  expect((await world.gc("order", "list")).stderr).toContain('"prune-branches" never fires here')
})

it.each([
  [["postgres://u:pw123@h/db"], ["postgres://u:[redacted]@h/db"]],
  [
    ["--api-key", "sk 1", "--token=sk 2", "-v"],
    ["--api-key", "[redacted]", "--token=[redacted]", "-v"],
  ],
  [["export GH_TOKEN='a b'; x --token sk-1 y"], ["export GH_TOKEN=[redacted]; x --token [redacted] y"]],
  [
    ["-H", "Authorization: Bearer sk-1"],
    ["-H", "Authorization: [redacted]"],
  ],
  [
    ["--max-tokens", "9", "--token", "$T", "A_TOKEN=$(cat f)"],
    ["--max-tokens", "9", "--token", "$T", "A_TOKEN=$(cat f)"],
  ],
])("shows the arguments %j as %j", (written, shown) => {
  expect(withoutCredentials(written)).toEqual(shown)
})
