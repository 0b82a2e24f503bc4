import { mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it } from "vitest"
import { makeCity, type Sandbox } from "../support/city.ts"
import { show } from "../support/ledger.ts"
import { issue, jsonl, load, needs, parsed, THEN } from "./records.ts"

const put = (city: Sandbox, name: string, text: string): string => {
  const file = join(city.path, name)
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, text)
  return file
}

it("never exports over the only copy of some beads", async () => {
  const [city, text] = [makeCity(), jsonl(issue("tc-1"))]
  const [file, backup] = [put(city, ".beads/issues.jsonl", text), put(city, "backup.jsonl", text)]
  await expect(load(city)).rejects.toThrow("it has no beads")
  await expect(city.ok("bd", "export", "-o", backup)).rejects.toThrow("nothing to export")
  await city.ok("bd", "import", "--dismiss")
  await expect(city.ok("bd", "export", "-o", file)).rejects.toThrow("never imported")
  expect([file, backup].map((each) => readFileSync(each, "utf8"))).toEqual([text, text])
  await city.ok("bd", "import")
  await city.ok("bd", "export", "-o", file)
})

it("notices and imports the beads of the file provider", async () => {
  const city = makeCity()
  const bead = (id: string, more = {}) => ({ id, title: id, status: "open", created_at: THEN, ...more })
  const deps = [{ issue_id: "gc-2", depends_on_id: "gc-3", type: "blocks" }]
  const beads = [bead("gc-1"), bead("gc-2", { parent: "gc-1" }), bead("gc-3")]
  put(city, ".gc/beads.json", JSON.stringify({ seq: 3, beads, deps }, null, 2))
  await expect(city.ok("bd", "show", "gc-1")).rejects.toThrow("beads.json has Beads data")
  expect(await city.json("bd", "import")).toMatchObject({ created: 3 })
  expect(parsed(await city.ok("bd", "export"))[1]).toMatchObject({
    priority: 2,
    dependencies: [deps[0], { depends_on_id: "gc-1", type: "parent-child" }],
  })
  const rigs = put(
    city,
    "web/beads.json",
    JSON.stringify({ beads: [bead("gc-1", { created_at: "2026-05-01T00:00:00Z" })] }),
  )
  await expect(city.ok("bd", "import", rigs)).rejects.toThrow("another bead here has this id")
})

it("changes nothing for records that it has had, and names cycles", async () => {
  const city = makeCity()
  const lines = [
    issue("tc-1", { updated_at: "2099-01-01T00:00:00Z" }),
    issue("tc-2", { title: "one", labels: ["a"] }),
    issue("tc-2", { title: "two", labels: ["b"] }),
    issue("tc-3", needs("tc-3", "tc-4")),
    issue("tc-4", needs("tc-4", "tc-3")),
  ]
  expect(await load(city, ...lines)).toMatchObject({ warnings: [expect.stringContaining("tc-3 → tc-4 → tc-3")] })
  await city.ok("bd", "close", "tc-1")
  expect(await load(city, ...lines)).toMatchObject({ updated: 0 })
  expect(await show(city, "tc-1")).toMatchObject({ status: "closed" })
  expect(await city.json("graph", "tc-3")).toMatchObject({ nodes: [{ ready: false, open_blockers: ["tc-4"] }] })
})

it("keeps every digit of a number", async () => {
  const [city, n] = [makeCity(), "12345678901234567890"]
  await city.with({ stdin: `{"id":"tc-1","title":"t","novel":[${n}],"metadata":{"m":${n}}}` }).ok("bd", "import", "-")
  await city.ok("bd", "update", "tc-1", "--metadata", `{"n":${n}}`)
  const line = await city.ok("bd", "export")
  for (const part of [`"novel":[${n}]`, `"m":${n}`, `"n":"${n}"`]) expect(line).toContain(part)
})

it.each([
  ["delete", "tc-2", "--force"],
  ["dep", "remove", "tc-c", "tc-2"],
])("closes a convoy that loses its last open member to %s", async (...args) => {
  const city = makeCity()
  const dependencies = ["tc-1", "tc-2"].map((to) => ({ depends_on_id: to, type: "tracks" }))
  await load(
    city,
    issue("tc-c", { issue_type: "convoy", dependencies }),
    issue("tc-1", { status: "closed" }),
    issue("tc-2"),
  )
  await city.ok("bd", ...args)
  expect(await show(city, "tc-c")).toMatchObject({ status: "closed" })
})
