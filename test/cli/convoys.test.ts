import { expect, it } from "vitest"
import { makeCity, type Sandbox } from "../support/city.ts"

type Json = Record<string, never>
const create = (city: Sandbox, id: string, ...more: Array<string>) => city.ok("bd", "create", id, "--id", id, ...more)
const gather = async (city: Sandbox, ...args: Array<string>) =>
  (await city.json<{ convoy_id: string }>("convoy", "create", "Sprint", ...args)).convoy_id

it("closes a convoy with its last member, tracked or child, but leaves an owned one to be landed", async () => {
  const city = makeCity()
  await create(city, "tc-a")
  const [plain, owned] = await Promise.all([gather(city, "tc-a"), gather(city, "tc-a", "--owned")])
  await create(city, "tc-b", "--parent", plain)
  await city.ok("convoy", "add", owned, "tc-b")
  await city.ok("bd", "close", "tc-a")
  const [listed, stranded, early] = await Promise.all([
    city.json<Json>("convoy", "list"),
    city.json("convoy", "stranded"),
    city.gc("convoy", "land", owned),
  ])
  expect(listed["convoys"]).toMatchObject([
    { progress: { closed: 1, total: 2 } },
    { progress: { closed: 1, total: 2 } },
  ])
  expect([stranded["stranded"], early.stderr]).toEqual([2, expect.stringContaining("1 open member(s): tc-b")])
  await city.ok("bd", "close", "tc-b")
  expect(await city.json("convoy", "status", plain)).toMatchObject({
    convoy: { status: "closed" },
    children: [{ id: "tc-a" }, { id: "tc-b" }],
  })
  expect(await city.json("convoy", "land", owned)).toMatchObject({ already_closed: false, open_children: 0 })
  await gather(city, "tc-a")
  expect(await city.json("convoy", "check")).toMatchObject({ closed: 1 })
  expect((await city.ok("events", "--type", "convoy.closed")).trim().split("\n")).toHaveLength(3)
})

it("takes a workflow off its bead, and gives the bead back to its pool", async () => {
  const city = makeCity({
    "agents/worker/agent.toml": "",
    "formulas/fix.toml":
      'formula = "fix"\nrequires = { formula_compiler = ">=2.0.0" }\n[[steps]]\nid = "do"\ntitle = "Do {{convoy_id}}"\n[[steps]]\nid = "tidy"\ntitle = "Tidy"\nneeds = ["do"]\nwhen = "finally"',
  })
  await create(city, "tc-a", "--metadata", '{"gc.run_target":"worker"}')
  await city.ok("sling", "worker", "tc-a", "--on", "fix")
  expect(await city.ok("workflow", "delete-source", "tc-a")).toContain("result=preview")
  expect((await city.gc("workflow", "reopen-source", "tc-a")).stderr).toContain("is still worked on")
  expect(await city.ok("workflow", "delete-source", "tc-a", "--apply", "--delete")).toContain("closed=3 deleted=3")
  await city.ok("workflow", "reopen-source", "tc-a")
  expect(JSON.parse(await city.ok("beads", "list", "--format", "json"))).toMatchObject([
    { id: "tc-a", metadata: { "gc.routed_to": "worker" } },
  ])
})

it("gives a metadata key to one of several who swap it at once", async () => {
  const city = makeCity()
  await create(city, "tc-a")
  const swap = (next: string, ref = "city:test-city") => [
    "beads",
    "metadata-cas",
    "tc-a",
    "--store-ref",
    ref,
    "--key",
    "lock",
    "--expected=",
    "--next",
    next,
  ]
  const outcomes = (await Promise.all(["ada", "bob", "cy"].map((name) => city.json(...swap(name))))).map(
    ({ outcome }) => String(outcome),
  )
  expect(outcomes.toSorted()).toEqual(["conflict", "conflict", "swapped"])
  expect(await city.json(...swap(["ada", "bob", "cy"][outcomes.indexOf("swapped")]!))).toMatchObject({
    outcome: "already_next",
  })
  expect((await city.gc(...swap("x", "rig:shop"))).stderr).toContain("is not in rig:shop")
})

it("offers nothing below a blocked parent, unless that waits only for its own children", async () => {
  const city = makeCity()
  const bead = (id: string, ...needs: Array<[string, string]>) =>
    JSON.stringify({
      id,
      title: id,
      dependencies: needs.map(([type, to]) => ({ issue_id: id, depends_on_id: to, type })),
    })
  const lines = [
    bead("tc-first"),
    bead("tc-epic", ["blocks", "tc-first"]),
    bead("tc-part", ["parent-child", "tc-epic"]),
    bead("tc-bit", ["parent-child", "tc-part"]),
    bead("tc-sum", ["blocks", "tc-term"]),
    bead("tc-term", ["parent-child", "tc-sum"]),
  ]
  await city.with({ stdin: lines.join("\n") }).ok("bd", "import", "-")
  const ready = async () => (await city.json<Array<{ id: string }>>("bd", "ready")).map(({ id }) => id).sort()
  expect(await ready()).toEqual(["tc-first", "tc-term"])
  await city.ok("bd", "close", "tc-first")
  expect(await ready()).toEqual(["tc-bit", "tc-epic", "tc-part", "tc-term"])
})
