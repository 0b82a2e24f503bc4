import { readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { readCity } from "../../src/city/config/city.ts"
import { explain } from "../../src/city/why/index.ts"
import { breaches } from "../support/contract.ts"
import { eventually } from "../support/engine.ts"
import { hasShared } from "../support/shared.ts"
import { agent, openTown, serveTown, type Town } from "./town.ts"

const why = async (town: Town, subject: string) => {
  const { code, because } = await town.run(explain({ city: readCity(town.city.path), rig: undefined }, subject))
  return `${code}: ${because}`
}

const FLOW = `formula = "flow"\nrequires = { formula_compiler = ">=2.0.0" }
  [[steps]]\nid = "build"\ntitle = "Build"\nexec = { command = ["false"] }
  [[steps]]\nid = "ship"\ntitle = "Ship"\nneeds = ["build"]`

describe("gc why", () => {
  it("follows a bead down to what holds it up", async () => {
    const town = await openTown({ "agents/w/agent.toml": agent(), "formulas/flow.toml": FLOW })
    const [first, second, loose, held, lost] = [
      await town.route("w"),
      await town.route("w"),
      await town.route(""),
      await town.route("w", { labels: ["hold:legal"] }),
      await town.route("gone"),
    ]
    await town.city.ok("bd", "dep", "add", second, first)
    expect(await town.city.ok("why", second)).toBe(
      `${second} is blocked by ${first} (work): ${first} is ready, but the city is not running.\nTry: gc start\n`,
    )
    expect(
      (await Promise.all([loose, held, lost].map((id) => why(town, id)))).map((said) => said.split(":")[0]),
    ).toEqual(["unrouted", "on_hold", "no_agent"])

    expect(await why(town, await town.route("human"))).toMatch(/^assigned: .* for a person$/)
    town.city.write({ "formulas/old.toml": 'formula = "old"\n[[steps]]\nid = "a"\ntitle = "A"' })
    const { root_id: molecule } = await town.city.json<{ root_id: string }>("formula", "cook", "old")
    expect(await why(town, `${molecule}.1`)).toMatch(/^unrouted: .* whoever has its molecule/)

    const trace = join(town.city.path, "trace")
    const traced = town.city.with({ env: { GC_WORKFLOW_TRACE: trace } })
    const { workflow_id: run } = await traced.json<{ workflow_id: string }>("sling", "w", loose, "--on", "flow")
    expect(await why(town, loose)).toMatch(
      /^no_worker: .* is waiting for .*, which comes down to .*\(Build\).* none is live$/,
    )
    traced.start("worker")
    await eventually(async () => expect(await why(town, run)).toMatch(/^closed: .* has failed/))
    const moves = readFileSync(trace, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line) as { step: string })
    expect(moves.findLast(({ step }) => step === "ship")).toMatchObject({
      run,
      from: "waiting",
      to: "closed:skipped",
      reason: "a step that it needs did not pass",
    })
    expect((await town.city.gc("why", "nothing")).stderr).toContain('no bead, agent or session is called "nothing"')
  })

  it("says what an agent is doing or lacks, as do the trace and the report on reliability", async () => {
    const files = {
      "agents/w/agent.toml": agent("max_active_sessions = 2"),
      "agents/bad/agent.toml": 'start_command = "exit 3"',
      "agents/r/agent.toml": agent('dir = "shop"'),
      "shop/.keep": "",
    }
    const town = await serveTown(files, {
      config: '[[rigs]]\nname = "shop"\npath = "shop"\nsuspended_on_start = true\n[daemon]\nmax_restarts = 1',
    })
    await town.city.ok("trace", "start", "--template", "w")
    expect(await why(town, "w")).toBe("no_work: no work is ready for w")
    const ids = [
      await town.route("w"),
      await town.route("w"),
      await town.route("w"),
      await town.route("bad"),
      await town.route("shop/r"),
    ]
    await town.as(await town.up("w-1")).ok("hook", "--claim")
    await town.up("w-2")
    await eventually(async () => expect(await town.events("session.quarantined")).toHaveLength(1))
    expect(await Promise.all([ids[0]!, ...ids.slice(2)].map((id) => why(town, id)))).toEqual([
      `in_progress: w-1 is working on ${ids[0]}`,
      expect.stringMatching(/^at_limit: .* its pool is at its limit of 2, working on/),
      expect.stringMatching(/^quarantined: .* exited with 3/),
      `suspended: ${ids[4]} is ready, but rig shop is suspended`,
    ])

    const [shown, status, report, reasons, events] = await Promise.all([
      town.city.json<{ records: Array<Record<string, unknown>> }>("trace", "show"),
      town.city.json("trace", "status"),
      town.city.json("analyze", "reliability"),
      town.city.ok("trace", "reasons", "--template", "bad"),
      town.city.ok("events"),
    ])
    const moves = (template: string) =>
      shown.records
        .filter((one) => one["template"] === template)
        .map((one) => `${String(one["outcome_code"])}: ${String(one["reason"])}`)
    expect(moves("w")).toEqual(
      expect.arrayContaining([
        `start: there is work: ${ids[0]}`,
        "greet: it is ready for input",
        "hold: its pool is at its limit",
      ]),
    )
    expect(moves("bad")).toEqual(expect.arrayContaining(["end: it exited with 3"]))
    expect(moves("bad").join()).not.toContain("stop:")
    expect(reasons).toMatch(/exited_with +2/)
    expect(report).toMatchObject({ total: { sessions: 4, crashed: 2, quarantined: 1 } })
    town.city.write({ saved: `\uFEFF${events.replaceAll("\n", "\r\n")}`, wrong: `${events}oops` })
    expect(await town.city.json("analyze", "reliability", "--events", "saved")).toEqual(report)
    expect((await town.city.gc("analyze", "reliability", "--events", "wrong")).stderr).toMatch(
      /^wrong:\d+: this is not an event/,
    )
    if (hasShared)
      expect(
        [
          breaches("trace/show", shown),
          breaches("trace/status", status),
          breaches("analyze/reliability", report),
        ].flat(),
      ).toEqual([])
  })
})
