// Spellings that scripts written for Beads use.
import { expect, it } from "vitest"
import { makeCity } from "../support/city.ts"
import { create, step, titles, workflow } from "../support/ledger.ts"

it("has nothing to sync, and says its version", async () => {
  const city = makeCity()
  const said = await Promise.all([city.ok("bd", "sync"), city.ok("bd", "dolt", "push"), city.ok("bd", "--version")])
  expect(said.join("")).toMatch(/^Nothing to do.*\nNothing to do.*\nbd version \d/)
})

it("takes --format, a wisp's type, and the ids of blocked beads", async () => {
  const city = makeCity()
  const wisp = (await city.ok("bd", "create", "W", "--ephemeral", "--wisp-type", "patrol", "--format", "id")).trim()
  const [a] = await Promise.all(["A", "B"].map((title) => create(city, title, "--deps", wisp)))
  const [shown, blocked] = await Promise.all([
    city.ok("bd", "show", wisp, "--format", "json"),
    titles(city, "blocked", a!),
  ])
  expect(JSON.parse(shown)).toMatchObject([{ wisp_type: "patrol" }])
  expect(blocked).toEqual(["A"])
})

it("lists a molecule as gated from when its gate opens until its step is taken", async () => {
  const city = makeCity({ "formulas/f.toml": workflow("f", step("a", 'gate = { type = "human" }')) })
  const gated = () => city.json<{ molecules: Array<{ ready_step: { id: string } }> }>("bd", "ready", "--gated")
  const { root_id } = await city.json("formula", "cook", "f")
  const [[gate], before] = await Promise.all([city.json<[{ id: string }]>("bd", "gate", "list"), gated()])
  expect(before).toEqual({ molecules: [], count: 0 })
  await city.ok("bd", "gate", "resolve", gate.id)
  const { molecules } = await gated()
  expect(molecules).toMatchObject([{ molecule_id: root_id, closed_gate: { id: gate.id }, ready_step: { title: "a" } }])
  await city.ok("bd", "update", molecules[0]!.ready_step.id, "--claim")
  expect((await gated()).molecules).toEqual([])
})
