import { readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { readCensus } from "../../src/city/sessions/read.ts"
import { DAY_MS } from "../../src/engine/usage.ts"
import { agent, CANARY, caughtUp, MINUTE, openTown, serveTown, type Town } from "../sessions/town.ts"
import { eventually } from "../support/engine.ts"
import { step, workflow } from "../support/ledger.ts"
import { answer, append, converse, costs, provider } from "./desk.ts"

const holds = async (town: Town) =>
  ((await town.run(readCensus)).holds ?? []).filter(({ told }) => told).map(({ why }) => why)
const subjects = async (town: Town) =>
  (await town.city.json<{ messages: Array<{ subject: string }> }>("mail", "inbox")).messages.map(
    ({ subject }) => subject,
  )
const reconfigure = (town: Town, change: (text: string) => string): void =>
  town.city.write({ "city.toml": change(readFileSync(join(town.city.path, "city.toml"), "utf8")) })

describe("budgets", () => {
  it("spends nothing while idle, hands out no work past an agent's budget, and goes on the next day", async () => {
    const town = await openTown(
      {
        "agents/worker/agent.toml": 'provider = "claude"\nmin_active_sessions = 1\nbudget_tokens = 100',
        "formulas/f.toml": workflow("f", step("a")),
        ...CANARY,
      },
      { config: provider("claude") },
    )
    town.clock.skip(DAY_MS - (town.clock.now() % DAY_MS))
    await town.serve()
    const session = await town.up("worker-1")
    town.clock.skip(120 * MINUTE)
    await caughtUp(town)
    expect([town.heard(session), town.starts().length, (await costs(town)).total.calls]).toEqual([[], 1, 0])

    const [first, me] = [await town.route("worker"), town.as(session)]
    await me.ok("hook", "--claim")
    append(await converse(town, session), answer(town, 100))
    const why = "worker has reached its budget of 100 tokens a day"
    await eventually(async () => expect(await holds(town)).toEqual([why]))
    const second = await town.route("worker")
    expect(await me.ok("hook", "--claim")).toBe(`${first}\n`)
    await me.ok("bd", "close", first)
    await caughtUp(town)
    const [hook, claim, status, asked, mail] = await Promise.all([
      me.gc("hook", "--claim"),
      me.gc("bd", "update", second, "--claim"),
      town.city.gc("status"),
      town.city.gc("why", "worker"),
      subjects(town),
    ])
    expect([hook.code, mail, await town.states()]).toEqual([1, [why], { "worker-1": "active" }])
    for (const said of [claim.stderr, status.stdout, asked.stdout]) expect(said).toContain(why)
    const { root_id: root } = await town.city.json<{ root_id: string }>("formula", "cook", "f")
    await me.ok("mol", "attach", root)
    expect(await town.bead(`${root}.1`)).toMatchObject({ status: "open" })
    await town.city.ok("run", "cancel", root)

    town.clock.skip(DAY_MS)
    await eventually(async () => expect(await holds(town)).toEqual([]))
    expect(await me.ok("hook", "--claim")).toBe(`${second}\n`)
  })

  it("holds every agent back at the city's budget for the day, even with usage discarded", async () => {
    const town = await openTown(
      {
        "agents/worker/agent.toml": 'provider = "claude"\nmin_active_sessions = 1',
        "agents/other/agent.toml": agent(),
      },
      { config: `${provider("claude")}[budget]\nday_tokens = 100\n[usage]\nprovider = "discard"` },
    )
    town.clock.skip(DAY_MS - (town.clock.now() % DAY_MS))
    await town.serve()
    append(await converse(town, await town.up("worker-1")), answer(town, 100))
    await eventually(async () => expect(await holds(town)).toEqual([expect.stringContaining("100 tokens")]))
    expect(await town.city.ok("why", await town.route("other"))).toContain("budget")
    expect(await town.states()).toEqual({ "worker-1": "active" })
    town.clock.skip(DAY_MS)
    await town.up("other-1")
  })

  it("pauses a run whose usage has no price, or reaches its budget, until that is mended", async () => {
    const town = await serveTown(
      {
        "agents/worker/agent.toml": 'provider = "claude"\nmin_active_sessions = 1',
        "formulas/mend.toml": workflow("mend", step("lid") + step("spout", 'needs = ["lid"]')),
      },
      { config: `${provider("claude")}[budget]\nrun_usd = 1.5` },
    )
    const session = await town.up("worker-1")
    const me = town.as(session)
    const { workflow_id: run } = await town.city.json<{ workflow_id: string }>("sling", "worker", "mend", "-f")
    const lid = (await me.ok("hook", "--claim")).trim()
    append(await converse(town, session), answer(town, 1_000_000, "new"))
    const unpriced = `run ${run} may have reached its budget of $1.5, since claude/new has no price in [[pricing]]`
    await eventually(async () => expect(await holds(town)).toEqual([unpriced]))
    await me.ok("bd", "close", lid)

    reconfigure(
      town,
      (text) => `${text}[[pricing]]\nprovider = "claude"\nmodel = "new"\ntier = { prompt_usd_per_1m = 2 }`,
    )
    await eventually(async () => expect(await holds(town)).toEqual([`run ${run} has reached its budget of $1.5`]))
    const [hook, why] = await Promise.all([me.gc("hook", "--claim"), town.city.ok("why", run)])
    expect([hook.code, why]).toEqual([1, expect.stringContaining("has reached its budget")])
    reconfigure(town, (text) => text.replace("1.5", "3"))
    await eventually(async () => expect(await holds(town)).toEqual([]))
    expect((await town.bead((await me.ok("hook", "--claim")).trim())).step!.name).toBe("spout")

    append(await converse(town, session), answer(town, 1_000_000, "new"))
    await eventually(async () => expect(await holds(town)).toEqual([`run ${run} has reached its budget of $3`]))
    await town.city.ok("run", "pause", run)
    reconfigure(town, (text) => text.replace("run_usd = 3", "run_usd = 9"))
    await eventually(async () => expect(await holds(town)).toEqual([]))
    expect(await town.city.json("run", "resume", run)).toMatchObject({ changed: true })
  })
})

it("moves to the fallback provider with its claim, and back once the quota has reset and the work is done", async () => {
  const blocked = 'blocked_patterns = { quota = "^out of quota" }'
  const town = await serveTown(
    {
      "agents/worker/agent.toml":
        'provider = "main"\nfallback_provider = "spare"\nmin_active_sessions = 1\nargs = ["--only-main"]',
      ...CANARY,
    },
    { config: provider("main", "claude", blocked) + provider("spare", "gemini") },
  )
  const first = await town.up("worker-1")
  await converse(town, first)
  const id = await town.route("worker")
  await town.as(first).ok("hook", "--claim")
  await town.city.ok("session", "submit", "worker-1", ":\n!echo out of quota, try again in 3 hours")
  await town.inTime(1000, async () => expect(await town.events("session.failed_over")).toHaveLength(1))

  const second = await town.up("worker-1", first)
  expect([first.provider, second.provider, second.conversation]).toEqual(["main", "spare", undefined])
  expect(await town.bead(id)).toMatchObject({ status: "in_progress", assignee: first.name })
  expect(await town.as(second).json("hook", "--claim")).toMatchObject({ bead_id: id, reason: "existing_assignment" })
  town.clock.skip(170 * MINUTE)
  await caughtUp(town)
  expect(await town.states()).toEqual({ "worker-1": "active" })
  town.clock.skip(15 * MINUTE)
  await town.becomes({ "worker-1": "draining" })
  town.clock.skip(15 * MINUTE)
  await caughtUp(town)
  expect(await town.states()).toEqual({ "worker-1": "draining" })
  await town.as(second).ok("bd", "close", id)
  await town.inTime(10_000, async () => expect((await town.sessions())[0]).toMatchObject({ provider: "main" }))
  expect([(await town.run(readCensus)).troubles, await town.events("session.crashed")]).toEqual([{}, []])
})

it("nudges an agent at its step's deadline, and then gives the step to another session", async () => {
  const timed = (deadline: string) =>
    workflow("mend", step("lid", `metadata = { "gc.deadline" = "${deadline}" }`, "retry = { max_attempts = 2 }"))
  const town = await serveTown({
    "agents/worker/agent.toml": agent('step_deadline = "1m"\nstep_deadline_grace = "2m"'),
    "formulas/mend.toml": timed("soon"),
    ...CANARY,
  })
  expect((await town.city.gc("sling", "worker", "mend", "-f")).stderr).toMatch(/mend.toml:\d+.*must be a duration/)
  town.city.write({ "formulas/mend.toml": timed("30m") })
  await town.city.ok("sling", "worker", "mend", "-f")
  const first = await town.up("worker-1")
  const id = (await town.as(first).ok("hook", "--claim")).trim()
  town.clock.skip(29 * MINUTE)
  await caughtUp(town)
  expect(town.heard(first)).toEqual([])
  town.clock.skip(MINUTE)
  await eventually(() =>
    expect(town.heard(first)).toEqual([expect.stringContaining(`${id} is past its deadline of 30m`)]),
  )
  expect((await town.bead(id)).status).toBe("in_progress")

  town.clock.skip(2 * MINUTE)
  const second = await town.up("worker-1", first)
  expect(await town.as(second).json("hook", "--claim")).toMatchObject({ bead_id: id, reason: "claimed" })
  expect((await town.bead(id)).step!.round).toBe(1)
  expect((await town.as(first).gc("bd", "close", id)).stderr).toContain("was taken from this session")
  await town.as(second).ok("bd", "update", id, "--set-metadata", "gc.outcome=pass", "--status", "closed")
  const plain = await town.route("worker")
  await town.as(second).ok("hook", "--claim")
  town.clock.skip(MINUTE)
  await eventually(() => expect(town.heard(second).at(-1)).toContain(`${plain} is past its deadline of 1m`))
})
