import { describe, expect, it } from "vitest"
import { eventually } from "../support/engine.ts"
import { STORES } from "../support/stores.ts"
import { isRunning } from "../support/workers.ts"
import { agent, CANARY, caughtUp, MINUTE, openTown, serveTown } from "./town.ts"

const claim = ["hook", "--claim"]

describe.each(STORES)("claims on $name", ({ fresh }) => {
  it("releases a dead session's claim once, and fences what is left of it from its successor", async () => {
    const town = await serveTown(
      { "agents/worker/agent.toml": agent("max_active_sessions = 2") },
      { store: await fresh() },
    )
    const id = await town.route("worker")
    const first = await town.up("worker-1")
    expect(await town.as(first).json(...claim)).toMatchObject({ bead_id: id, reason: "claimed" })
    process.kill(town.pidOf(first), "SIGKILL")

    const second = await town.up("worker-1", first)
    expect(second.name).toBe(first.name)
    expect(await town.bead(id)).toMatchObject({ status: "open", assignee: "" })
    expect(JSON.parse((await town.as(first).gc(...claim, "--json")).stdout)).toMatchObject({ reason: "stale_session" })
    expect((await town.as(first).gc("bd", "close", id)).stderr).toContain("was taken from this session")
    expect(await town.as(second).json(...claim)).toMatchObject({ bead_id: id, reason: "claimed" })
    await town.as(second).ok("bd", "close", id)
    expect(await town.events("bead.dead_assignee_reopened")).toHaveLength(1)
  })

  it("starts one session for a pool's one ready bead, whatever else is routed to it", async () => {
    const flow = `formula = "flow"\nrequires = { formula_compiler = ">=2.0.0" }
      [[steps]]\nid = "wait"\ntitle = "Wait"\ngate = { type = "human" }`
    const town = await openTown(
      { "agents/worker/agent.toml": agent(), "formulas/flow.toml": flow, ...CANARY },
      { store: await fresh() },
    )
    await town.city.ok("sling", "worker", "flow", "--formula")
    const ready = await town.route("worker")
    await town.city.ok("bd", "dep", "add", await town.route("worker"), ready)
    for (const fields of [{ type: "epic" }, { labels: ["hold:review"] }, { deferUntil: Date.now() + 600 * MINUTE }])
      await town.route("worker", fields)
    await town.serve()
    expect(await town.as(await town.up("worker-1")).json(...claim)).toMatchObject({ bead_id: ready })
    await caughtUp(town)
    expect(town.starts()).toHaveLength(1)
  })
})

describe("claims", () => {
  it("leaves a live claim alone through restarts and hours of work", async () => {
    const town = await serveTown({ "agents/worker/agent.toml": agent('max_session_age = "1h"'), ...CANARY })
    const id = await town.route("worker")
    const worker = await town.up("worker-1")
    await town.as(worker).ok(...claim)
    await town.leave()
    await town.serve()
    town.clock.skip(300 * MINUTE)
    await town.becomes({ "worker-1": "draining" })
    town.clock.skip(300 * MINUTE)
    await caughtUp(town)
    expect(await town.bead(id)).toMatchObject({ status: "in_progress", assignee: worker.name })
    expect([town.starts().length, isRunning(String(town.pidOf(worker)))]).toEqual([1, true])

    // Between two steps it is too old to be given the next.
    const next = await town.route("worker")
    await town.up("worker-2")
    await town.as(worker).ok("bd", "close", id)
    expect(await town.as(worker).json(...claim, "--drain-ack")).toMatchObject({ action: "drain" })
    await town.becomes({ "worker-2": "active" })
    expect((await town.bead(next)).status).toBe("open")
  })

  it("hands each of a chain's steps on at its close, with no patrol to help", async () => {
    const steps = Array.from({ length: 20 }, (_, at) => {
      const needs = at === 0 ? "" : `needs = ["s${at - 1}"]`
      return `[[steps]]\nid = "s${at}"\ntitle = "Step"\n${needs}\nmetadata = { "gc.run_target" = "${at % 2 ? "odd" : "even"}" }`
    })
    const once = `start_command = 'gc bd close "$GC_TRIGGER_BEAD_ID"'\n`
    const chain = `formula = "chain"\nrequires = { formula_compiler = ">=2.0.0" }\n${steps.join("\n")}`
    const files = { "agents/odd/agent.toml": once, "agents/even/agent.toml": once, "formulas/chain.toml": chain }
    const town = await serveTown(files, { config: '[daemon]\npatrol_interval = "1h"' })
    const { workflow_id } = await town.city.json<{ workflow_id: string }>("sling", "even", "chain", "--formula")
    await eventually(async () => expect((await town.bead(workflow_id)).metadata["gc.outcome"]).toBe("pass"))
    expect(await town.events("session.crashed")).toEqual([])
  })

  it("keeps a named session's work for its next life, and refuses the life before", async () => {
    const town = await serveTown({ "agents/solo/agent.toml": agent("max_active_sessions = 1") })
    const id = await town.route("solo")
    const first = await town.up("solo")
    await town.as(first).ok(...claim)
    expect(await town.as(first).ok("hook", "current", "--id-only")).toBe(`${id}\n`)
    process.kill(town.pidOf(first), "SIGKILL")
    const second = await town.up("solo", first)
    expect(second.id).toBe(first.id)
    expect((await town.as(first).gc("bd", "close", id)).code).toBe(1)
    expect((await town.as(first).gc("runtime", "request-restart")).stderr).toContain("left over from an earlier start")
    expect(await town.as(second).json(...claim)).toMatchObject({ bead_id: id, reason: "existing_assignment" })
  })

  it("counts a claim made with bd as work done", async () => {
    const town = await serveTown({ "agents/worker/agent.toml": agent("max_active_sessions = 2") })
    await town.route("worker")
    const worker = await town.up("worker-1")
    const other = await town.route("")
    await town.as(worker).ok("bd", "update", other, "--claim")
    await town.as(worker).ok("bd", "close", other)
    await town.as(worker).ok("runtime", "drain-ack")
    await eventually(async () => expect(await town.events("session.stopped")).toHaveLength(1))
    expect((await town.as(worker).gc("bd", "update", await town.route(""), "--claim")).stderr).toContain(
      "has been stopped",
    )
  })

  it("scales by scale_check, and claims by work_query", async () => {
    const town = await serveTown({
      "agents/counted/agent.toml": agent(`max_active_sessions = 3\nscale_check = 'cat count'`),
      "agents/asked/agent.toml": agent(`work_query = 'bd ready --label wanted --json'`),
      count: "2\n",
    })
    await town.route("asked")
    const id = await town.route("", { labels: ["wanted"] })
    await town.becomes({ "counted-1": "active", "counted-2": "active", "asked-1": "active" })
    expect(await town.as(await town.up("asked-1")).json(...claim)).toMatchObject({ bead_id: id })
    town.city.write({ count: "many" })
    await town.inTime(MINUTE, async () => expect(await town.events("session.work_query_failed")).toHaveLength(1))
  })
})
