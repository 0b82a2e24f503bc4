import { existsSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { ABSENCE_MS } from "../../src/city/sessions/absence.ts"
import { eventually } from "../support/engine.ts"
import { SERVERS, STORES } from "../support/stores.ts"
import { isRunning } from "../support/workers.ts"
import { agent, CANARY, caughtUp, MINUTE, openTown, SECOND, serveTown, type Town } from "./town.ts"

const RIG = '[[rigs]]\nname = "shop"\npath = "shop"\n'
const mailOf = async ({ city }: Town) =>
  (await city.json<{ messages: Array<{ subject: string }> }>("mail", "inbox", "human")).messages.map(
    ({ subject }) => subject,
  )

describe("pools", () => {
  it("grows from nothing within its agent's, rig's and city's limits, and shrinks back", async () => {
    const town = await openTown(
      {
        "agents/a/agent.toml": agent('dir = "shop"\nmax_active_sessions = 2'),
        "agents/b/agent.toml": agent('dir = "shop"'),
        "agents/c/agent.toml": agent(),
        "shop/.keep": "",
      },
      { config: `max_active_sessions = 5\n${RIG}max_active_sessions = 3` },
    )
    const ids: Array<string> = []
    for (const to of ["shop/a", "shop/b", "c"]) for (let n = 0; n < 4; n++) ids.push(await town.route(to))
    await town.serve()
    await town.becomes(
      Object.fromEntries(["shop/a-1", "shop/a-2", "shop/b-1", "c-1", "c-2"].map((alias) => [alias, "active"])),
    )
    await town.city.ok("bd", "close", ...ids)
    await town.inTime(MINUTE, async () => expect(await town.states()).toEqual({}))
    expect(await town.events("session.crashed")).toEqual([])
  })

  it("tells an idle session of new work, and starts no other for it", async () => {
    const town = await serveTown({
      "agents/worker/agent.toml": agent('min_active_sessions = 1\nnudge = "Look for work"'),
    })
    const worker = await town.up("worker-1")
    await eventually(() => expect(town.heard(worker)).toEqual(["Look for work"]))
    // One that the pool must keep stays, although it would like to go.
    await town.as(worker).ok("hook", "--claim", "--drain-ack")
    await town.route("worker")
    await eventually(() => expect(town.heard(worker)).toEqual(["Look for work", "Look for work"]))
    expect(town.starts()).toHaveLength(1)
  })

  it("gives an idle session's place to another agent when the city is full", async () => {
    const files = { "agents/a/agent.toml": agent("max_active_sessions = 1"), "agents/b/agent.toml": agent() }
    const town = await serveTown(files, { config: "max_active_sessions = 1" })
    await town.city.ok("session", "wake", "a")
    await town.up("a")
    await town.route("b")
    await town.inTime(10 * SECOND, async () => expect(await town.states()).toEqual({ a: "asleep", "b-1": "active" }))
  })

  it("frees a place that a draining, silent or hanging session holds, and delays no other pool", async () => {
    const town = await serveTown(
      {
        "agents/slow/agent.toml": agent('max_active_sessions = 1\ndrain_timeout = "2m"'),
        "agents/deaf/agent.toml": agent(),
        "agents/stuck/agent.toml": agent(
          'pre_start = ["test -e $GC_CITY/tried || { touch $GC_CITY/tried; sleep 600; }"]',
        ),
        ...CANARY,
      },
      { config: "" },
    )
    await town.route("stuck")
    await eventually(() => expect(existsSync(join(town.city.path, "tried"))).toBe(true))
    await caughtUp(town)
    await town.city.ok("session", "kill", "stuck-1")
    await town.up("stuck-1")

    await town.route("slow")
    const slow = await town.up("slow")
    await town.as(slow).ok("hook", "--claim")
    await town.city.ok("runtime", "drain", "slow")
    expect((await town.as(slow).gc("runtime", "drain-check")).code).toBe(0)
    town.clock.skip(2 * MINUTE)
    await town.up("slow", slow)

    await town.route("deaf")
    const deaf = await town.up("deaf-1")
    await town.inTime(MINUTE, async () => expect((await town.sessions()).map(({ id }) => id)).not.toContain(deaf.id))
    expect(town.heard(deaf)).toHaveLength(2)
  })

  it("does not hold it against a kept session that it leaves when there is no work", async () => {
    const toml = `start_command = 'echo >>"$GC_CITY/starts"'\nmin_active_sessions = 1`
    const town = await serveTown(
      { "agents/a/agent.toml": toml, ...CANARY },
      { config: '[daemon]\nmax_restarts = 1\npatrol_interval = "1h"' },
    )
    await eventually(async () => expect(await town.events("session.stopped")).toHaveLength(1))
    await caughtUp(town)
    expect(town.starts()).toHaveLength(1)
    await town.route("a")
    await eventually(() => expect(town.starts().length).toBeGreaterThan(1))
  })

  it("drains the sessions that a lower limit has no room for", async () => {
    const town = await serveTown({ "agents/a/agent.toml": agent("max_active_sessions = 3") })
    for (let n = 0; n < 3; n++) await town.route("a")
    await town.becomes({ "a-1": "active", "a-2": "active", "a-3": "active" })
    town.city.write({ "agents/a/agent.toml": agent("max_active_sessions = 2") })
    await town.becomes({ "a-1": "active", "a-2": "active", "a-3": "draining" })
  })

  it("starts what an agent depends on first", async () => {
    const town = await serveTown({
      "agents/app/agent.toml": agent('depends_on = ["db"]'),
      "agents/db/agent.toml": agent(),
    })
    await town.route("app")
    await town.becomes({ "app-1": "active", "db-1": "active" })
    expect((await town.events("session.woke")).map(({ subject }) => subject)).toEqual(["db-1", "app-1"])
  })

  it("starts nothing in a suspended rig, and says why", async () => {
    const order = '[order]\ntrigger = "cooldown"\ninterval = "1s"\nexec = "touch ran"\n'
    const files = {
      "agents/a/agent.toml": agent('dir = "shop"\nmax_active_sessions = 1'),
      "rigpack/pack.toml": '[pack]\nname = "p"\nschema = 2\n',
      "rigpack/orders/o.toml": order,
    }
    const town = await openTown({ ...files, "shop/.keep": "", ...CANARY }, { config: `${RIG}includes = ["rigpack"]` })
    await town.city.ok("rig", "suspend", "shop")
    await town.route("shop/a", { assignee: "shop/a" })
    await town.serve()
    expect((await town.city.gc("session", "wake", "shop/a")).stderr).toContain("rig shop is suspended")
    expect(await town.city.ok("session", "nudge", "shop/a", "hello")).toContain("rig shop is suspended")
    town.clock.skip(MINUTE)
    await caughtUp(town)
    expect([town.starts(), existsSync(join(town.city.path, "shop/ran"))]).toEqual([[], false])
    await town.city.ok("rig", "resume", "shop")
    await town.up("shop/a")
    await town.inTime(SECOND, () => expect(existsSync(join(town.city.path, "shop/ran"))).toBe(true))
  })
})

describe("named sessions", () => {
  const named = (mode: string) => `[[named_session]]\ntemplate = "chief"\nname = "boss"\nmode = "${mode}"`

  it("sleeps when idle, and wakes for work that is assigned to it", async () => {
    const town = await serveTown(
      { "agents/chief/agent.toml": agent('sleep_after_idle = "5m"') },
      { config: named("on_demand") },
    )
    const id = await town.route("", { assignee: "boss" })
    const boss = await town.up("boss")
    await town.city.ok("bd", "close", id)
    await town.inTime(MINUTE, async () => expect(await town.states()).toEqual({ boss: "asleep" }))
    await town.route("", { assignee: "boss" })
    expect((await town.up("boss", boss)).id).toBe(boss.id)
  })

  it("comes back after each patrol interval, if it starts afresh and says that it is done", async () => {
    const town = await serveTown(
      { "agents/chief/agent.toml": agent('wake_mode = "fresh"'), ...CANARY },
      { config: `${named("always")}\n[daemon]\npatrol_interval = "1h"` },
    )
    const boss = await town.up("boss")
    await town.as(boss).ok("runtime", "drain-ack")
    await caughtUp(town)
    await town.becomes({ boss: "asleep" })
    town.clock.skip(60 * MINUTE)
    await town.up("boss", boss)
  })

  it("is restarted after a silence, unless it has asked for time", async () => {
    const town = await serveTown(
      { "agents/chief/agent.toml": agent('idle_timeout = "10m"'), ...CANARY },
      { config: named("always") },
    )
    const boss = await town.up("boss")
    await town.as(boss).ok("runtime", "heartbeat", "--duration", "1h")
    town.clock.skip(30 * MINUTE)
    await caughtUp(town)
    expect(town.starts()).toHaveLength(1)
    town.clock.skip(31 * MINUTE)
    await town.up("boss", boss)
    expect(await town.events("session.idle_killed")).toHaveLength(1)
  })

  it("is adopted by a new supervisor, and takes up a new config only between two pieces of work", async () => {
    const town = await serveTown({ "agents/chief/agent.toml": agent(), ...CANARY }, { config: named("always") })
    const boss = await town.up("boss")
    const id = await town.route("", { assignee: "boss" })
    await town.as(boss).ok("hook", "--claim")
    await town.leave()
    await town.serve()
    town.city.write({ "agents/chief/agent.toml": agent('env = { MODE = "new" }') })
    await town.becomes({ boss: "draining" })
    town.clock.skip(60 * MINUTE)
    await caughtUp(town)
    expect(town.starts()).toHaveLength(1)
    await town.as(boss).ok("bd", "close", id)
    await town.up("boss", boss)
  })

  it("keeps running on the last good config, and on a soft reload", async () => {
    const town = await serveTown({ "agents/chief/agent.toml": agent() }, { config: named("always") })
    await town.up("boss")
    town.city.write({ "agents/chief/agent.toml": "start_command = [" })
    await expect(town.run(town.served().reload({ soft: false }))).rejects.toThrow("agent.toml:1")
    town.city.write({ "agents/chief/agent.toml": agent('env = { MODE = "new" }') })
    await town.becomes({ boss: "draining" })
    await town.run(town.served().reload({ soft: true }))
    await town.becomes({ boss: "active" })
    expect(town.starts()).toHaveLength(1)
  })
})

describe.each(STORES)("an agent that cannot start, on $name", ({ fresh }) => {
  it("backs off, and is parked with one alert by a count that outlasts its sessions and its supervisor", async () => {
    const broken = `start_command = 'echo "$GC_SESSION_ID" >>"$GC_CITY/starts"; echo no such model; exit 1'`
    const town = await serveTown(
      { "agents/worker/agent.toml": broken, ...CANARY },
      { store: await fresh(), config: "[daemon]\nmax_restarts = 3" },
    )
    await town.route("worker")
    await eventually(async () => expect((await town.events("session.crashed")).length).toBeGreaterThanOrEqual(2))
    await town.leave()
    await town.serve()
    await town.inTime(SECOND, async () => expect(await town.events("session.quarantined")).toHaveLength(1))
    town.clock.skip(30 * MINUTE)
    await caughtUp(town)
    expect(new Set(town.starts().flat()).size).toBe(4)
    expect(await mailOf(town)).toEqual(["worker is quarantined"])
    expect((await town.city.gc("sling", "worker", "more")).stderr).toMatch(
      /worker is quarantined.*exited with 1: no such model/,
    )
    await town.city.ok("session", "wake", "worker")
    await eventually(() => expect(town.starts().length).toBeGreaterThan(4))
  })
})

describe("bad input", () => {
  it.each([
    ["a missing program", 'provider = "ghost"', "no-such-program"],
    ["a failing pre_start", agent('pre_start = ["echo no disk >&2; exit 3"]'), "no disk"],
  ])("tells whoever slings to %s", async (_, toml, cause) => {
    const town = await serveTown(
      { "agents/worker/agent.toml": toml },
      { config: '[providers.ghost]\ncommand = "no-such-program"' },
    )
    await eventually(async () => expect((await town.city.gc("sling", "worker", "some work")).stderr).toContain(cause))
    expect((await town.city.gc("session", "new", "worker")).stderr).toContain(cause)
  })

  it("sets aside a bead that fails session after session, and goes on with the rest", async () => {
    const command = `id=$(gc hook --claim); test -e "$GC_CITY/$id" && exit 1; gc bd close $id`
    const town = await openTown(
      { "agents/worker/agent.toml": `start_command = '${command}'` },
      { config: "max_active_sessions = 1" },
    )
    const [bad, good] = [await town.route("worker"), await town.route("worker")]
    town.city.write({ [bad]: "" })
    await town.serve()
    await town.inTime(SECOND, async () => expect((await town.bead(good)).status).toBe("closed"))
    expect(await town.bead(bad)).toMatchObject({ status: "open", labels: ["hold:session-failures"] })
    expect(await mailOf(town)).toEqual([expect.stringContaining(`${bad} is set aside`)])
  })

  it("quarantines an agent that always leaves before it has its message", async () => {
    const toml = 'start_command = "true"\nready_delay_ms = 60000'
    const town = await serveTown({ "agents/worker/agent.toml": toml }, { config: "[daemon]\nmax_restarts = 1" })
    await town.city.ok("session", "nudge", "worker", "hello")
    await eventually(async () => expect(await town.events("session.quarantined")).toHaveLength(1))
  })

  it("keeps work that is slung in a stopped city, and says how to start it", async () => {
    const town = await openTown({ "agents/worker/agent.toml": agent() })
    expect(await town.city.gc("sling", "worker", "some work")).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('"gc start"'),
    })
    await town.serve()
    await town.up("worker-1")
  })

  it.each([
    ["exits without its work", "true", "without doing its work"],
    ["gives its work back", `gc bd update $(gc hook --claim) --status open --assignee ""`, "without doing its work"],
    ["asks for a restart at once", "gc runtime request-restart; sleep 600", "asked for a restart"],
  ])("quarantines an agent that always %s", async (_, command, reason) => {
    const town = await serveTown(
      { "agents/worker/agent.toml": `start_command = '${command}'` },
      { config: "[daemon]\nmax_restarts = 1" },
    )
    await town.route("worker")
    await eventually(async () =>
      expect((await town.events("session.quarantined"))[0]?.extras?.message).toContain(reason),
    )
  })

  it("lets one process on a machine serve a city", async () => {
    const town = await serveTown({})
    await expect(town.serve()).rejects.toThrow("another process on this machine")
  })
})

describe.each(SERVERS)("two machines on $name", ({ fresh }) => {
  it("share a pool's limit, and take over the work of one that stays away", async () => {
    const [store, files] = [await fresh(), { "agents/worker/agent.toml": agent("max_active_sessions = 3") }]
    const towns = [await serveTown(files, { store }), await serveTown(files, { store })]
    await Promise.all(Array.from({ length: 8 }, (_, at) => towns[at % 2]!.route("worker")))
    await towns[0]!.becomes({ "worker-1": "active", "worker-2": "active", "worker-3": "active" })
    await eventually(() => expect(towns.flatMap((town) => town.starts())).toHaveLength(3))

    const [gone, left] = towns[0]!.starts().length > 0 ? (towns as [Town, Town]) : (towns.toReversed() as [Town, Town])
    const lost = await gone.up(gone.starts()[0]![0])
    const { bead_id } = await gone.as(lost).json<{ bead_id: string }>("hook", "--claim")
    await gone.leave()
    await left.inTime(ABSENCE_MS / 4, async () => expect((await left.bead(bead_id)).status).toBe("open"))
    expect((await gone.as(lost).gc("bd", "close", bead_id)).code).toBe(1)
    const pid = String(gone.pidOf(lost))
    await gone.serve()
    await eventually(() => expect(isRunning(pid)).toBe(false))
  })
})
