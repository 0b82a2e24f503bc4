import { describe, expect, it } from "vitest"
import { type Sandbox, makeCity, makeCityOn } from "../support/city.ts"
import { create, expectRefusal, session, show, step, workflow } from "../support/ledger.ts"
import { STORES } from "../support/stores.ts"

const FILES = { "agents/pool/agent.toml": "", "agents/solo/agent.toml": "max_active_sessions = 1" }

const routed = (city: Sandbox, title: string, ...flags: ReadonlyArray<string>): Promise<string> =>
  create(city, title, "--metadata", '{"gc.routed_to":"pool"}', ...flags)

describe("gc hook", () => {
  it("shows work without taking it, and exits 1 when there is none", async () => {
    const city = makeCity(FILES)
    expect(await city.gc("hook", "pool")).toEqual({ code: 1, stdout: "[]\n", stderr: "" })
    expect(await city.gc("hook", "pool", "--claim")).toEqual({ code: 1, stdout: "", stderr: "" })
    expect(await city.json("hook", "pool", "--claim", "--drain-ack")).toMatchObject({
      action: "drain",
      drain_acknowledged: true,
    })
    expect(await city.gc("hook", "--inject")).toEqual({ code: 0, stdout: "", stderr: "" })
    await routed(city, "Task")
    await routed(city, "Epic", "-t", "epic")
    await routed(city, "Held", "-l", "hold:external")
    expect(JSON.parse(await city.ok("hook", "pool"))).toMatchObject([{ title: "Task", status: "open" }])
  })

  it.each(STORES)("gives one bead to one of 20 sessions that ask at once, on $name", async ({ fresh }) => {
    const city = makeCityOn(await fresh(), FILES)
    const id = await routed(city, "Task")
    const asks = Array.from({ length: 20 }, (_, n) => session(city, "pool", `s${n}`).gc("hook", "--claim", "--json"))
    const outcomes = await Promise.all(asks)
    const winner = outcomes.findIndex(({ code }) => code === 0)
    const losers = outcomes.toSpliced(winner, 1).map(({ code, stdout }) => [code, JSON.parse(stdout)])
    expect(losers).toMatchObject(Array.from({ length: 19 }, () => [1, { reason: "no_work" }]))
    expect(await show(city, id)).toMatchObject({ status: "in_progress", assignee: `s${winner}` })
  })

  it("gives each session a bead of its own when there are enough", async () => {
    const steps = Array.from({ length: 12 }, (_, n) => step(`s${n}`))
    const city = makeCity({ ...FILES, "formulas/wide.toml": workflow("wide", steps.join("")) })
    await city.ok("sling", "pool", "wide", "-f")
    const ids = await Promise.all(steps.map((_, n) => city.ok("hook", `pool-${n}`, "--claim")))
    expect(new Set(ids).size).toBe(12)
  })

  it("takes an urgent bead before 30 older ones", async () => {
    const steps = Array.from({ length: 30 }, (_, n) => step(`s${n}`, "priority = 3"))
    const city = makeCity({ ...FILES, "formulas/wide.toml": workflow("wide", steps.join("")) })
    await city.ok("sling", "pool", "wide", "-f")
    const urgent = await routed(city, "Urgent", "-p0")
    expect(await city.json("hook", "pool", "--claim")).toMatchObject({ bead_id: urgent })
  })

  it("prefers work in progress, then assigned work, and stamps the session and branch", async () => {
    const city = makeCity({ ...FILES, ".git/HEAD": "ref: refs/heads/topic/x\n" })
    const me = session(city, "pool", "me")
    const [pooled, mine] = [await routed(city, "Pooled", "-p0"), await create(city, "Mine", "-a", "me")]
    expect(await me.json("hook", "--claim")).toMatchObject({ bead_id: mine, reason: "ready_assignment" })
    expect(await me.json("hook", "--claim")).toMatchObject({ bead_id: mine, reason: "existing_assignment" })
    expect((await show(city, mine)).metadata).toEqual({
      "gc.session_id": "id-me",
      "gc.session_name": "me",
      "gc.work_branch": "topic/x",
    })
    await me.ok("bd", "close", mine)
    expect(await me.json("hook", "--claim")).toMatchObject({ bead_id: pooled, reason: "claimed", route: "pool" })
    await expectRefusal(session(city, "pool", "you"), ["bd", "close", pooled], "claimed by me")
  })

  it("hands a single agent's work on to its next session", async () => {
    const city = makeCity({ ...FILES, "formulas/one.toml": workflow("one", step("a")) })
    await city.ok("sling", "solo", "one", "-f")
    const id = (await session(city, "solo", "first").ok("hook", "--claim")).trim()
    expect(await session(city, "solo", "second").json("hook", "--claim")).toMatchObject({
      bead_id: id,
      assignee: "solo",
    })
    await expectRefusal(session(city, "solo", "first"), ["bd", "close", id], "taken from this session")
    await session(city, "solo", "second").ok("bd", "close", id)
  })

  it("takes along only the steps that the author grouped", async () => {
    const group = 'metadata = { "gc.continuation_group" = "g" }'
    const body = step("a", group) + step("b", group, 'needs = ["a"]') + step("c")
    const city = makeCity({ ...FILES, "formulas/f.toml": workflow("f", body) })
    const { workflow_id: root } = await city.json<{ workflow_id: string }>("sling", "pool", "f", "-f")
    expect(await city.json("hook", "pool-1", "--claim")).toMatchObject({ continuation_assigned: [`${root}.2`] })
    expect(await city.json("hook", "pool-2", "--claim")).toMatchObject({ bead_id: `${root}.3` })
  })

  it("refuses an unknown or suspended agent, and does not call a broken store empty", async () => {
    const city = makeCity({ ...FILES, "agents/off/agent.toml": "suspended = true" })
    await expectRefusal(city, ["hook"], "GC_AGENT")
    await expectRefusal(city, ["hook", "pol"], 'Did you mean "pool"?')
    await expectRefusal(city, ["hook", "off"], "suspended")
    city.write({ ".gc/store/gc.db": "not a database, but long enough to be read as one".repeat(9) })
    expect(await city.gc("hook", "pool", "--claim")).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining("GC_HOOK_STORE_UNAVAILABLE"),
    })
  })
})
