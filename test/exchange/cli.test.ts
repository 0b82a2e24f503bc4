import { execSync } from "node:child_process"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { cleanEnv, GC, makeCity, makeCityOn } from "../support/city.ts"
import { create, show, step, titles, workflow } from "../support/ledger.ts"
import { SERVERS, sql, STORES } from "../support/stores.ts"
import { issue, jsonl, load, needs, parsed, THEN } from "./records.ts"

const RICH = issue("tc-a.1", {
  description: "Café ☕\r\nsecond line",
  status: "review",
  created_at: "2025-10-14T14:43:06.123456789-07:00",
  labels: ["b", "a"],
  metadata: { text: "1", count: 1, nested: { on: [true, null] } },
  sender: "mayor",
  novel: { field: 1 },
  comments: [{ id: 7, issue_id: "tc-a.1", author: "ann", text: "Hi", created_at: "2026-01-01T00:00:00.5+01:00" }],
  dependencies: ["tc-b", "external:other:thing", "far-1"].map((to) => ({
    issue_id: "tc-a.1",
    depends_on_id: to,
    type: "blocks",
    created_at: THEN,
    created_by: "bob",
    metadata: "{}",
  })),
})

describe.each(STORES)("on $name", ({ fresh }) => {
  it("gives back what it took, and takes it again without a change", async () => {
    const store = await fresh()
    const lines = [
      RICH,
      issue("tc-b", { issue_type: "message", ephemeral: true }),
      { _type: "memory", key: "k", value: "v" },
    ]
    const city = makeCityOn(store)
    expect(await load(city, ...lines, issue("tc-gone", { status: "tombstone" }))).toMatchObject({
      created: 2,
      memories: 1,
      tombstones: 1,
    })
    expect(parsed(await city.ok("bd", "export", "--all"))).toEqual(parsed(jsonl(...lines)))
    const state = () =>
      Promise.all(
        ["rev FROM gc_beads ORDER BY id", "count(*) FROM gc_events"].map((what) => sql(store, `SELECT ${what}`)),
      )
    const before = await state()
    expect(await load(city, ...lines)).toMatchObject({ created: 0, updated: 0, unchanged: 2, memories: 0 })
    expect(await state()).toEqual(before)
  })
})

it("reads files as Windows saves them, and keeps every digit of a number", async () => {
  const text = `\uFEFF{"id":"tc-1","title":"é","wisp":true,"metadata":{"n":12345678901234567891}}\r\n\r\n`
  for (const encoding of ["utf8", "utf16le"] as const) {
    const city = makeCity()
    writeFileSync(join(city.path, "mes tâches.jsonl"), text, encoding)
    await city.ok("bd", "import", "mes tâches.jsonl")
    expect(await city.ok("bd", "export", "--all")).toMatch(
      /"title":"é".*"priority":0.*\{"n":12345678901234567891\},"ephemeral":true/,
    )
  }
})

it("names a bad line, and makes no store", async () => {
  const city = makeCity({ "in.jsonl": `${jsonl(issue("tc-1"))}\n${jsonl(issue("tc-2", { priority: 9 }))}` })
  const stderr = expect.stringContaining("in.jsonl:3: tc-2: Priority must be from 0 to 4")
  expect(await city.gc("bd", "import", "in.jsonl")).toEqual({ code: 1, stdout: "", stderr })
  expect(existsSync(join(city.path, ".gc/store"))).toBe(false)
})

it("takes newer records, and keeps newer work and what was added here", async () => {
  const city = makeCity()
  await load(city, issue("tc-1"), issue("tc-2", needs("tc-2", "tc-1")), issue("tc-3"))
  await city.ok("bd", "comment", "tc-3", "Mine")
  const closed = issue("tc-1", { status: "closed", updated_at: "2026-02-01T00:00:00Z" })
  const report = await load(
    city,
    closed,
    issue("tc-2", { ...needs("tc-2", "tc-1"), labels: ["new"] }),
    issue("tc-3", { title: "Old" }),
  )
  expect(report).toMatchObject({ updated: 2, kept: 1 })
  expect(await titles(city, "ready")).toEqual(["tc-2", "tc-3"])
  await load(city, issue("tc-3", { title: "New", updated_at: "2100-01-01T00:00:00Z" }))
  expect(await show(city, "tc-3")).toMatchObject({ title: "New", comments: [{ text: "Mine" }] })
  expect((await city.ok("events")).match(/"type":"bead[^"]*"/g)).not.toContain('"type":"bead.created"')
})

it("exports a run as beads, which another ledger holds back and gives back the same", async () => {
  const city = makeCity({ "formulas/two.toml": workflow("two", step("a") + step("b", 'needs = ["a"]')) })
  await city.ok("formula", "cook", "two")
  const id = await create(city, "é".repeat(300), "--metadata", '{"k":"v"}')
  await city.ok("bd", "comment", id, "Noted")
  await city.ok("bd", "export", "-o", "out.jsonl")
  const text = readFileSync(join(city.path, "out.jsonl"), "utf8")
  const lines = parsed(text)
  expect(lines.find((line) => line["id"] === id)).toMatchObject({
    title: `${"é".repeat(248)}…`,
    description: "é".repeat(300),
  })
  const first = lines.find(({ title }) => title === "a")!["id"] as string
  const root = first.split(".")[0]!

  const other = makeCity()
  expect(await load(other, ...lines)).toMatchObject({
    warnings: [expect.stringContaining(`unfinished workflows: 3 (${root})`)],
  })
  expect(await other.ok("bd", "export")).toBe(text)
  expect(await titles(other, "ready")).toHaveLength(1)
  await other.ok("bd", "update", first, "--status", "open")
  expect(await titles(other, "ready")).toContain("a")

  expect(await load(city, issue(first, { updated_at: "2100-01-01T00:00:00Z" }))).toMatchObject({ kept: 1 })
  await expect(load(city, issue(`${root}.99`))).rejects.toThrow(`stdin:1: ${root}.99: ids that start with`)
})

it("says that there is Beads data until it is imported or dismissed", async () => {
  const city = makeCity({
    "city.toml": '[workspace]\nname = "test-city"\n[[rigs]]\nname = "web"\nprefix = "wb"\npath = "web"\n',
    ".beads/issues.jsonl": jsonl(issue("tc-1")),
    "web/.beads/dolt/data": "",
  })
  const stderr = expect.stringMatching(/Run: gc bd import \(.*\n.*Run: gc bd import --rig web /)
  expect(await city.gc("bd", "list", "--json")).toEqual({ code: 0, stdout: "[]\n", stderr })
  expect(
    execSync(`"${process.execPath}" "${GC}" bd list --json 2>&1`, { cwd: city.path, env: cleanEnv }).toString(),
  ).toBe("[]\n")
  expect(await city.gc("bd", "import")).toMatchObject({ code: 0, stderr: "" })
  await expect(city.ok("bd", "import", "--rig", "web")).rejects.toThrow("bd export --all | gc bd import -")
  await city.ok("bd", "import", "--rig", "web", "--dismiss")
  expect(await city.gc("bd", "list")).toMatchObject({ stdout: expect.stringContaining("tc-1"), stderr: "" })
})

const BEAD_COLUMNS = `id VARCHAR(255) PRIMARY KEY, content_hash VARCHAR(64) DEFAULT 'abc', title VARCHAR(500), notes TEXT DEFAULT '',
  status VARCHAR(32) DEFAULT 'open', priority INT DEFAULT 2, issue_type VARCHAR(32) DEFAULT 'task', assignee VARCHAR(255),
  created_at DATETIME DEFAULT '2026-01-02 03:04:05', updated_at DATETIME DEFAULT '2026-01-02 03:04:05', closed_at DATETIME,
  sender VARCHAR(255) DEFAULT '', ephemeral TINYINT(1) DEFAULT 0, pinned TINYINT(1) DEFAULT 0, compaction_level INT DEFAULT 0,
  metadata JSON DEFAULT '{}', timeout_ns BIGINT DEFAULT 0, waiters TEXT DEFAULT '', is_blocked TINYINT(1) DEFAULT 1`

/** Edges had one column for their target, and now have three. One table here has each form. */
const tables = (beads: string, prefix: string, targets: ReadonlyArray<string>): Array<string> => [
  `CREATE TABLE ${beads} (${BEAD_COLUMNS}) CHARACTER SET utf8mb4`,
  `CREATE TABLE ${prefix}labels (issue_id VARCHAR(255), label VARCHAR(255))`,
  `CREATE TABLE ${prefix}comments (id CHAR(36), issue_id VARCHAR(255), author VARCHAR(255), text TEXT, created_at DATETIME)`,
  `CREATE TABLE ${prefix}dependencies (issue_id VARCHAR(255), ${targets.map((name) => `depends_on_${name} VARCHAR(255)`).join()},
    type VARCHAR(32) DEFAULT 'blocks', created_at DATETIME DEFAULT '2026-01-02 03:04:05', thread_id VARCHAR(255) DEFAULT '')`,
]

it.each(SERVERS.filter(({ name }) => name === "MySQL"))(
  "reads the database that .beads names, as a user who cannot write",
  async ({ fresh }) => {
    const url = await fresh()
    const { hostname, port, pathname } = new URL(url)
    const name = pathname.slice(1)
    for (const statement of [
      ...tables("issues", "", ["issue_id", "wisp_id", "external"]),
      ...tables("wisps", "wisp_", ["id"]),
      "CREATE TABLE config (`key` VARCHAR(255), value TEXT)",
      `INSERT INTO config VALUES ('kv.memory.tip', 'Test first'), ('issue_prefix', 'tc')`,
      `INSERT INTO issues (id, title) VALUES ${Array.from({ length: 600 }, (_, at) => `('tc-${at}', 'Filler')`).join()}`,
      `INSERT INTO issues (id, title, priority, metadata, timeout_ns, waiters) VALUES ('tc-z', 'Café ☕', 0, '{"n":1}', 5000000000, '["ann"]')`,
      `INSERT INTO wisps (id, title, issue_type, sender, ephemeral) VALUES ('tc-zw', 'tc-zw', 'message', 'mayor', 1)`,
      `INSERT INTO labels VALUES ('tc-z', 'web')`,
      `INSERT INTO comments VALUES ('c1', 'tc-z', 'ann', 'Hi', '2026-01-02 03:04:05')`,
      `INSERT INTO dependencies (issue_id, depends_on_wisp_id) VALUES ('tc-z', 'tc-zw')`,
      `INSERT INTO wisp_dependencies (issue_id, depends_on_id) VALUES ('tc-zw', 'tc-1')`,
      `CREATE USER ${name}@'${hostname}' IDENTIFIED BY 'p@ss/word'`,
      `GRANT SELECT ON ${name}.* TO ${name}@'${hostname}'`,
    ])
      await sql(url, statement)
    const city = makeCity({
      ".beads/metadata.json": JSON.stringify({ dolt_mode: "server", dolt_database: name, dolt_server_user: name }),
      ".beads/config.yaml": `dolt:\r\n  host: ${hostname}\r\n  port: ${port}\r\n`,
    })
    const refused = await city.with({ env: { BEADS_DOLT_PASSWORD: "mistaken" } }).gc("bd", "import")
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("Access denied") })
    expect(refused.stderr).not.toContain("mistaken")
    expect(await city.with({ env: { BEADS_DOLT_PASSWORD: "p@ss/word" } }).json("bd", "import")).toMatchObject({
      created: 602,
    })
    expect(parsed(await city.ok("bd", "export", "--all")).slice(600)).toEqual([
      issue("tc-z", {
        title: "Café ☕",
        priority: 0,
        metadata: { n: 1 },
        timeout: 5e9,
        waiters: ["ann"],
        labels: ["web"],
        comments: [{ id: "c1", issue_id: "tc-z", author: "ann", text: "Hi", created_at: THEN }],
        ...needs("tc-z", "tc-zw"),
      }),
      issue("tc-zw", { issue_type: "message", sender: "mayor", ephemeral: true, ...needs("tc-zw", "tc-1") }),
      { key: "tip", value: "Test first" },
    ])
  },
)
