import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { makeCity, makeCityOn, makeDirectory } from "../support/city.ts"
import { create, expectRefusal, show, titles } from "../support/ledger.ts"
import { STORES } from "../support/stores.ts"

describe("gc bd create", () => {
  it("keeps every field, in a store that git ignores", async () => {
    const city = makeCity().with({ stdin: "From\nstdin", env: { BEADS_ACTOR: "ada" } })
    const parent = await create(city, "Parent")
    const flags = ["-tbug", "-p", "P1", "-l", "a,b", "--label=a", "-a", "bo", "--design", "d", "--body-file", "-"]
    const id = await create(city, "--title", "Fix", "--parent", parent, "--metadata", '{"k":"v","n":[1]}', ...flags)
    expect(id).toMatch(/^tc-/)
    expect(await show(city, id)).toMatchObject({
      title: "Fix",
      description: "From\nstdin",
      design: "d",
      status: "open",
      issue_type: "bug",
      priority: 1,
      labels: ["a", "b"],
      assignee: "bo",
      created_by: "ada",
      parent,
      metadata: { k: "v", n: "[1]" },
    })
    expect(await city.ok("bd", "show", id)).toMatch(/Fix {2}\[P1 · OPEN\][^]*DESCRIPTION\n {2}From\n {2}stdin/)
    expect(readFileSync(join(city.path, ".gc/.gitignore"), "utf8")).toBe("*\n")
  })

  it("leaves no file behind when it, or a read, comes first and finds nothing", async () => {
    const city = makeCity()
    expect(await city.json("bd", "list")).toEqual([])
    await expectRefusal(city, ["bd", "create", " "], "needs a title")
    await expectRefusal(city, ["bd", "create", "x", "--parent", "tc-none"], "tc-none")
    await expectRefusal(city, ["bd", "create", "x", "-p", "9"], "--priority needs a number from 0 to 4")
    await expectRefusal(city, ["bd", "create", "x", "--metadata", "[]"], "a JSON object")
    await expectRefusal(city, ["bd", "create", "x", "--body-file", "gone.md"], "gone.md")
    await expectRefusal(city, ["bd", "create", "two", "words"], 'unexpected argument "words"')
    expect(existsSync(join(city.path, ".gc"))).toBe(false)
  })

  it("works on a named store, with no city", async () => {
    const directory = makeDirectory()
    await create(directory, "Alone", "--id", "x-1", "--store", "runs.db")
    expect(await titles(directory.with({ env: { GC_STORE_URL: "runs.db" } }), "list")).toEqual(["Alone"])
    expect(existsSync(join(directory.path, ".gc"))).toBe(false)
  })
})

describe("gc bd list and ready", () => {
  it("filter by status, assignee, type, label, metadata, title and time", async () => {
    const city = makeCity()
    const first = await create(city, "Alpha", "-l", "x,y", "--metadata", '{"k":"v"}')
    await create(city, "Beta", "-p0", "-t", "bug", "-a", "bo", "-l", "x", "--parent", first, "--no-inherit-labels")
    await create(city, "Gate", "-t", "gate")
    await create(city, "Wisp", "--ephemeral")
    await city.ok("bd", "close", await create(city, "Done"))
    const cases: ReadonlyArray<readonly [string, string]> = [
      ["list", "Beta Alpha"],
      ["list -n1", "Beta"],
      ["list --all --include-gates --include-infra --sort oldest", "Alpha Beta Gate Wisp Done"],
      ["list -s closed,in_progress", "Done"],
      ["list -t gate", "Gate"],
      ["list -l x -l y", "Alpha"],
      ["list --no-assignee", "Alpha"],
      ["list --metadata-field k=v", "Alpha"],
      ["list --has-metadata-key k", "Alpha"],
      ["list --title-contains BET", "Beta"],
      [`list --parent ${first}`, "Beta"],
      ["list --closed-after 2001-01-01", "Done"],
      ["list --created-after 2999-01-01", ""],
      ["ready -a bo", "Beta"],
      ["ready --exclude-type bug --include-ephemeral", "Alpha Wisp"],
      ["ready --exclude-label y", "Beta"],
    ]
    for (const [args, expected] of cases)
      expect((await titles(city, ...args.split(" "))).join(" "), args).toBe(expected)
    await expectRefusal(city, ["bd", "list", "--status", "opn"], "--status needs some of open")
  })

  it("keep to one rig, while gc ready spans those that are not suspended", async () => {
    const city = makeCity({
      "city.toml": '[[rigs]]\nname = "web"\npath = "web"\n[[rigs]]\nname = "old"\nsuspended = true',
      "web/x": "",
    })
    await create(city, "City")
    await create(city, "Old", "--rig", "old")
    expect(await create(city.with({ cwd: "web" }), "Web")).toMatch(/^web-/)
    expect(await titles(city, "list")).toEqual(["City"])
    expect(await titles(city, "ready", "--rig", "web")).toEqual(["Web"])
    expect(JSON.parse(await city.ok("ready"))).toMatchObject([{ title: "City" }, { title: "Web" }])
  })
})

describe("gc bd update and close", () => {
  it("set, clear and close", async () => {
    const city = makeCity()
    const id = await create(city, "Task", "-a", "bo", "-l", "a", "--metadata", '{"old":"1"}')
    await city.ok("bd", "update", id, "--assignee=", "--set-labels=", "--unset-metadata=old", "--set-metadata=a=b=c")
    const cleared = await show(city, id)
    expect([cleared.assignee, cleared.labels, cleared.metadata]).toEqual([undefined, [], { a: "b=c" }])
    expect(await city.json("bd", "close", id, "-r", "--help")).toMatchObject([
      { status: "closed", close_reason: "--help" },
    ])
    await expectRefusal(city, ["bd", "update", id], "nothing to change")
  })

  it("let only one person claim", async () => {
    const city = makeCity()
    const id = await create(city, "Task")
    await city.with({ env: { BEADS_ACTOR: "ada" } }).ok("bd", "update", id, "--claim")
    await expectRefusal(city.with({ env: { BEADS_ACTOR: "bo" } }), ["bd", "update", id, "--claim"], "assigned to ada")
  })

  it("change nothing for an unknown id, an empty one or part of a real one", async () => {
    const city = makeCity()
    const id = await create(city, "Task")
    for (const wrong of ["tc-none1", "", id.slice(1, -1)]) {
      await expectRefusal(city, ["bd", "close", id, wrong], "No bead has the id")
      await expectRefusal(city, ["bd", "update", id, wrong, "--notes", "x"], "No bead has the id")
    }
  })

  it.each(STORES)("lose none of many writes to one bead at once, on $name", async ({ fresh }) => {
    const city = makeCityOn(await fresh())
    const id = await create(city, "Shared")
    const writers = Array.from({ length: 12 }, (_, n) => `w${n}`)
    await Promise.all(
      writers.map((name) => city.ok("bd", "update", id, "--set-metadata", `${name}=1`, "--append-notes", name)),
    )
    const { metadata, notes = "" } = await show(city, id)
    expect(Object.keys(metadata).toSorted()).toEqual(writers.toSorted())
    expect(notes.split("\n").toSorted()).toEqual(writers.toSorted())
  })
})

describe("gc bd dep", () => {
  it("blocks, lists, refuses a cycle and unblocks", async () => {
    const city = makeCity()
    const [a, b] = [await create(city, "A"), await create(city, "B")]
    await city.ok("bd", "dep", a, "--blocks", b)
    expect(await titles(city, "ready")).toEqual(["A"])
    expect(await city.json("bd", "dep", "list", b)).toMatchObject([{ id: a, dependency_type: "blocks" }])
    expect(await titles(city, "dep", "list", a, "--direction", "up")).toEqual(["B"])
    await expectRefusal(city, ["bd", "dep", "add", a, b], "cycle")
    await expectRefusal(city, ["bd", "dep", "add", a, b, "-t", "relatd"], 'Did you mean "related"?')
    await expectRefusal(city, ["bd", "close", b], "waiting")
    await city.ok("bd", "dep", "remove", b, a)
    expect(await titles(city, "ready")).toEqual(["A", "B"])
  })
})
