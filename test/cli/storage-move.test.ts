import { readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { SkippingClock } from "../../src/base/clock.ts"
import { openEngine, workflow as define } from "../../src/index.ts"
import { eventually } from "../support/engine.ts"
import { create, show, step, titles, workflow } from "../support/ledger.ts"
import { cityBetween, configOf, contentsOf, expectNoPassword, MIGRATE } from "../support/moving.ts"
import { holdOpen } from "../support/obstacle.ts"
import { sql, STORES } from "../support/stores.ts"
import { linesOf } from "../support/workers.ts"

const exec = (command: string): string => `exec = { command = '''${command}''' }`

const FILES = {
  "formulas/quick.toml": workflow("quick", step("a", exec("echo quick >> log"))),
  "formulas/manual.toml": workflow("manual", step("a") + step("b", 'needs = ["a"]', exec("echo manual >> log"))),
  "formulas/hang.toml": workflow(
    "hang",
    step("a", exec("echo once >> log")) +
      step("b", 'needs = ["a"]', exec("test -e go || { touch hung; sleep 600; }; echo hang >> log")),
  ),
  "formulas/later.toml": workflow(
    "later",
    step("a", exec("test -e go"), 'retry = { max_attempts = 2, backoff = "1h", max_backoff = "1h" }'),
  ),
}

const DIRECTIONS = STORES.flatMap((from) =>
  STORES.filter((to) => to !== from || to.name === "SQLite").map((to) => [from.name, to.name, from, to] as const),
)

describe("gc storage migrate", () => {
  it.each(DIRECTIONS)("moves from %s to %s, where runs under way go on", async (_from, _to, from, to) => {
    const [source, target] = [await from.fresh(), await to.fresh()]
    const city = cityBetween(source, target, FILES)
    const start = async (name: string): Promise<string> => (await city.ok("formula", "run", name, "-d")).trim()
    const [hang, later, manual] = [await start("hang"), await start("later"), await start("manual")]
    const first = city.start("worker")
    await eventually(async () => {
      readFileSync(join(city.path, "hung"))
      expect(await sql(source, "SELECT subject FROM gc_jobs WHERE run_at > 0")).toHaveLength(1)
    })
    first.child.kill("SIGKILL")
    await first.finished
    const quick = await start("quick")
    await city.ok("bd", "update", `${manual}.1`, "--claim")
    for (const id of ["tc-a", "tc-A"])
      await create(city, 'é 😀 \\u0000 "', "--id", id, "--metadata", '{"k":"\\u2028\\\\"}')
    const [before, config] = [await contentsOf(city), configOf(city)]

    const moved = await city.gc(...MIGRATE)
    expect(moved).toMatchObject({ code: 0, stderr: expect.stringMatching(/Copied (\d+) of \1 beads[^]*Compared/) })
    expectNoPassword(moved, source, target)
    expect(configOf(city)).toBe(config.replace("$STORE", "${TARGET}"))
    expect(await contentsOf(city)).toEqual(before)
    expect(await city.json("storage", "status")).toMatchObject({ counts: { runs: 4, jobs: 2 }, workers: [] })
    const delayed = "SELECT run_at FROM gc_jobs WHERE run_at > 0"
    expect((await sql(target, delayed)).map(Number)).toEqual((await sql(source, delayed)).map(Number))

    city.write({ go: "" })
    city.start("worker")
    await city.ok("bd", "close", `${manual}.1`)
    await eventually(async () =>
      expect(await sql(target, "SELECT id FROM gc_beads WHERE id = run_id AND status <> 'closed'")).toEqual([later]),
    )
    for (const id of [hang, manual, quick]) expect((await show(city, id)).metadata["gc.outcome"]).toBe("pass")
    expect(linesOf(join(city.path, "log")).toSorted()).toEqual(["hang", "manual", "once", "quick"])
    const numbers = (await city.ok("events")).match(/^{"seq":\d+/gm)!
    expect(numbers).toEqual(numbers.map((_, at) => `{"seq":${at + 1}`))
    expect(await contentsOf(city, "--store", source)).toEqual(before)
  })

  it.each(STORES)("moves a sleeping run, a parked step and a schedule to $name, where they go on", async (to) => {
    const [source, target, clock] = [await STORES[0]!.fresh(), await to.fresh(), new SkippingClock(Date.now())]
    const ticks: Array<string> = []
    const nap = define("nap").step("a", { gate: { type: "timer", timeout: "1h" } }, () => "woke")
    const held = define("held").step("a", {}, () => "went")
    const tick = define("tick").step("a", {}, ({ runId }) => void ticks.push(runId))
    const workflows = [nap, held, tick]
    const old = await openEngine({ store: source, clock, workflows })
    const [sleeping, parked] = [await old.start(nap, undefined), await old.start(held, undefined)]
    await parked.pause()
    await old.schedule(tick, { every: "1h" })
    await old.close()

    await cityBetween(source, target).ok(...MIGRATE)
    const engine = await openEngine({ store: target, clock, workflows })
    onTestFinished(() => engine.close())
    await engine.work({ graceMs: 0, leaseMs: 1e12 })
    await engine.run(parked.id).resume()
    clock.skip(3_700_000)
    expect(await engine.run(sleeping.id).result()).toEqual({ a: "woke" })
    expect(await engine.run(parked.id).result()).toEqual({ a: "went" })
    await eventually(() => expect(ticks).toHaveLength(1))
  })

  it("carries values of the largest size through every kind of store", async () => {
    const stores = await Promise.all([...STORES, STORES[0]!].map(({ fresh }) => fresh()))
    const body = 'é"\\😀'.repeat(2 ** 19)
    const city = cityBetween(stores[0]!, "", { body })
    const ids = [await create(city, "One", "--body-file", "body"), await create(city, "Two", "--body-file", "body")]
    for (const store of stores.slice(1)) await city.ok("storage", "migrate", "--to", store)
    for (const id of ids) expect((await show(city, id)).description === body).toBe(true)
  })
})

describe.each(STORES)("a move to $name that is killed", ({ name, fresh }) => {
  const WIDE = workflow("wide", Array.from({ length: 1500 }, (_, n) => step(`s${n}`, exec("true"))).join(""))

  /** Makes the insert of that bead wait. The result ends that. */
  const stallAt = async (store: string, id: string): Promise<() => Promise<unknown>> => {
    if (name !== "SQLite") {
      const job = `INSERT INTO gc_jobs VALUES ('${id}', '', '', '', 0, 0, 1)`
      const task = "INSERT INTO gascity_queue._private_jobs (task_id, key) VALUES (1, '" + id + "')"
      return (await holdOpen(store, name === "MySQL" ? job : task)).remove
    }
    const forever = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    await sql(
      store,
      `CREATE TRIGGER stall BEFORE INSERT ON gc_beads WHEN NEW.id = '${id}' BEGIN SELECT (${forever}); END`,
    )
    return () => sql(store, "DROP TRIGGER stall")
  }

  /** A city whose move was killed with one page of its beads copied, and the next being written. */
  const interrupted = async () => {
    const [source, target] = [await STORES[0]!.fresh(), await fresh()]
    const city = cityBetween(source, target, { "formulas/wide.toml": WIDE })
    const root = (await city.ok("formula", "run", "wide", "-d")).trim()
    const idle = city.start("worker", "--store", target)
    await idle.printed("is serving")
    idle.child.kill("SIGTERM")
    await idle.finished
    const unstall = await stallAt(target, `${root}.999`)
    const moving = city.start(...MIGRATE)
    await eventually(async () => expect(await sql(target, "SELECT id FROM gc_beads")).toHaveLength(1000))
    moving.child.kill("SIGKILL")
    await moving.finished
    await unstall()
    return { city, source, target }
  }

  it("leaves a target that nothing will use, and resumes", async () => {
    const { city, source, target } = await interrupted()
    expect(configOf(city)).toContain("$STORE")
    for (const args of [["bd", "list"], ["bd", "create", "x"], ["worker"], ["beads", "health"]]) {
      const refused = await city.gc(...args, "--store", target)
      expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining(`an unfinished copy of ${source}`) })
    }
    const other = cityBetween(await STORES[0]!.fresh(), target)
    expect((await other.gc(...MIGRATE)).stderr).toContain("an unfinished copy of another store")
    const before = await contentsOf(city)
    expect(await city.json(...MIGRATE)).toMatchObject({ start: "resume" })
    expect(await contentsOf(city)).toEqual(before)
    expect(await city.json("storage", "status")).toMatchObject({ counts: { beads: 1501, jobs: 1500 } })
  })

  it("starts again if the source has changed since", async () => {
    const { city, source } = await interrupted()
    const [root] = await sql(source, "SELECT id FROM gc_runs")
    await city.ok("bd", "close", "--force", `${String(root)}.1`)
    expect(await city.json(...MIGRATE)).toMatchObject({ start: "restart" })
    expect(await titles(city, "list", "--status", "closed")).toEqual(["s0"])
    expect(await city.json("storage", "status")).toMatchObject({ counts: { beads: 1501, jobs: 1499 } })
  })
})
