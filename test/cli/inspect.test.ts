import { describe, expect, it } from "vitest"
import { type Sandbox, makeCity } from "../support/city.ts"
import { create, expectRefusal, show, step, workflow } from "../support/ledger.ts"

describe("gc convoy create", () => {
  it("records its settings, and is not made if a member is unknown", async () => {
    const city = makeCity()
    const id = await create(city, "Task")
    await expectRefusal(city, ["convoy", "create", "Sprint", id, "tc-none"], "tc-none")
    const { convoy_id } = await city.json<{ convoy_id: string }>(
      "convoy",
      "create",
      "Sprint",
      id,
      "--owner=ada",
      "--target=next",
    )
    expect(await show(city, convoy_id)).toMatchObject({
      issue_type: "convoy",
      metadata: { "convoy.owner": "ada", target: "next" },
      dependencies: [{ id, dependency_type: "tracks" }],
    })
  })
})

describe("gc graph", () => {
  it("draws a workflow as a table, a tree and a flowchart", async () => {
    const last = `[[steps]]\nid = "d"\ntitle = 'Say "done"'\nneeds = ["b", "c"]`
    const body = step("a") + step("b", 'needs = ["a"]') + step("c", 'needs = ["a"]') + last
    const city = makeCity({ "formulas/f.toml": workflow("f", body) })
    const { root_id } = await city.json<{ root_id: string }>("formula", "cook", "f")
    await city.ok("bd", "close", `${root_id}.1`)
    const graph = async (...flags: ReadonlyArray<string>): Promise<string> =>
      (await city.ok("graph", root_id, ...flags)).replaceAll(root_id, "r")
    expect(await graph()).toMatch(/r\.4 +open +no +Say "done" \(blocked by r\.2, r\.3\)/)
    expect((await graph("--tree")).split("\n")).toEqual([
      "✓ r.1: a",
      "├── ○ r.2: b",
      '│   └── ● r.4: Say "done"',
      "└── ○ r.3: c",
      "    └── ● r.4: (see above)",
      "",
      "4 bead(s): 1 closed, 2 ready, 1 blocked",
      "",
    ])
    expect(await graph("--mermaid")).toMatch(/n3\["r\.4: Say #34;done#34;"\]:::blocked\n {2}n0 --> n1/)
    await expectRefusal(city, ["graph", "tc-none"], "tc-none")
  })

  it("shows a convoy's members, counting the blockers outside it too", async () => {
    const city = makeCity()
    const [inside, outside] = [await create(city, "In"), await create(city, "Out")]
    await city.ok("bd", "dep", "add", inside, outside)
    const { convoy_id } = await city.json<{ convoy_id: string }>("convoy", "create", "C", inside)
    expect(await city.json("graph", convoy_id)).toMatchObject({
      nodes: [{ id: inside, ready: false, open_blockers: [outside] }],
    })
  })
})

describe("gc events", () => {
  const events = async (city: Sandbox, ...flags: ReadonlyArray<string>): Promise<Array<unknown>> =>
    (await city.ok("events", ...flags)).split("\n").flatMap((line) => (line === "" ? [] : [JSON.parse(line)]))

  it("lists in order, with the bead as each event left it, and filters", async () => {
    const city = makeCity().with({ env: { BEADS_ACTOR: "ada" } })
    const id = await create(city, "Task", "--metadata", '{"gc.x":"1"}')
    await city.ok("bd", "close", id)
    await create(city, "Other")
    expect(await events(city, "--payload-match", "bead.metadata.gc.x=1", "--since", "1h")).toMatchObject([
      { seq: 1, type: "bead.created", actor: "ada", subject: id, payload: { bead: { status: "open" } } },
      { seq: 2, type: "bead.closed", payload: { bead: { status: "closed" } } },
    ])
    expect(await events(city, "--type", "bead.created", "--after", "1")).toMatchObject([{ seq: 3 }])
    expect(await events(city, "--watch", "--timeout", "1ms")).toEqual([])
    await expectRefusal(city, ["events", "--since", "soon"], "--since needs a duration")
  })

  it("follows other processes' writes until Ctrl-C", async () => {
    const city = makeCity()
    await create(city, "Before")
    const follower = city.start("events", "--follow", "--after", "0")
    await follower.printed("Before")
    await create(city, "After")
    await follower.printed("After")
    follower.child.kill("SIGINT")
    expect(await follower.finished).toMatchObject({ code: 130, stderr: "" })
  })
})
