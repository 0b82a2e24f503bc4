import { existsSync, statSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { SkippingClock } from "../../src/base/clock.ts"
import { orderedId } from "../../src/base/ids.ts"
import { readCity } from "../../src/city/config/city.ts"
import { cityRetention } from "../../src/city/retention.ts"
import { readEvents } from "../../src/effect.ts"
import { addBead } from "../../src/engine/beads/create.ts"
import { addDependency } from "../../src/engine/beads/dependencies.ts"
import { close } from "../../src/engine/flow/close.ts"
import { startRun } from "../../src/engine/flow/runs.ts"
import { settle } from "../../src/engine/flow/settle.ts"
import type { NewRun } from "../../src/engine/flow/start.ts"
import type { Draft } from "../../src/engine/ledger/draft.ts"
import { listRuns } from "../../src/engine/read/runs.ts"
import { FOREVER, recordRetention, type Retention } from "../../src/engine/retention/policy.ts"
import { sweep } from "../../src/engine/retention/sweep.ts"
import { openEngine, type RetentionOptions, workflow } from "../../src/index.ts"
import { definitionOf } from "../../src/library/definition.ts"
import { ledgerOn } from "../stores/ledger.ts"
import { makeCity, makeDirectory } from "../support/city.ts"
import { eventually } from "../support/engine.ts"
import { sql, STORES } from "../support/stores.ts"

const DAY = 86_400_000
const logger = { warn: (message: string): void => expect.unreachable(message) }
const pair = workflow("pair")
  .step("a", {}, () => 1)
  .step("b", { needs: ["a"] }, () => 2)
const definition = pair[definitionOf]()
const { plan } = await definition.prepare(undefined)

const finish = (draft: Draft, ...ids: ReadonlyArray<string>): void => {
  for (const id of ids) {
    close(draft, draft.get(id), { "gc.outcome": "pass" })
    settle(draft)
  }
}

const begin = (
  draft: Draft,
  id: string,
  settings: Partial<NewRun["settings"]> = {},
  more: Partial<NewRun> = {},
): void =>
  void startRun(draft, { id, bundle: definition.bundle, plan, settings: { place: { dir: "/" }, ...settings }, ...more })

const finished: typeof begin = (draft, id, ...rest) => {
  begin(draft, id, ...rest)
  finish(draft, `${id}.1`, `${id}.2`)
}

const closedBead = (draft: Draft, id: string, ephemeral?: boolean): void =>
  finish(draft, addBead(draft, { id, title: id, details: { ephemeral } }).id)

const setUp = async (store: string) => {
  const clock = new SkippingClock()
  const ledger = await ledgerOn({ store, clock })
  return {
    clock,
    ledger,
    write: (decide: (draft: Draft) => unknown) => ledger.committer.submit("test", decide),
    sweepWith: (told: Retention = {}) => sweep(ledger.committer, told, logger, new AbortController().signal),
    heads: () =>
      sql(store, "SELECT id FROM gc_beads WHERE (run_id IS NULL OR run_id = id) AND id <> 'gc:retention' ORDER BY id"),
  }
}

const ALL: Retention = { runs: DAY, beads: DAY }

describe.each(STORES)("retention on $name", ({ name, fresh }) => {
  it("levels off over a month of orders, nudges and events", async () => {
    const store = await fresh()
    const { clock, write, sweepWith, ledger } = await setUp(store)
    const measure = async (): Promise<Array<number>> => {
      const counts = ["beads", "edges", "runs", "events", "jobs", "recipes"].map(
        (table) => `SELECT count(*) FROM gc_${table}`,
      )
      return (await sql(store, counts.join(" UNION ALL "))).map(Number)
    }
    const bytes = async (): Promise<number> => {
      if (name !== "SQLite") return Number((await sql(store, "SELECT sum(length(body)) FROM gc_events"))[0])
      await sql(store, "PRAGMA wal_checkpoint(TRUNCATE)")
      return statSync(store).size
    }
    const sizes: Array<[Array<number>, number]> = []
    for (let day = 1; day <= 30; day++) {
      await write((draft) => {
        for (let n = 0; n < 20; n++) {
          finished(draft, orderedId("order"), { ephemeral: true })
          closedBead(draft, orderedId("nudge"), true)
          draft.emit("deploy.done", { id: "api", runId: null }, { n })
        }
      })
      clock.skip(DAY + 1)
      await sweepWith()
      if (day === 23 || day === 30) sizes.push([await measure(), await bytes()])
    }
    expect(sizes[1]![0]).toEqual(sizes[0]![0])
    expect(sizes[1]![0][2]).toBe(6 * 20 + 10)
    expect(sizes[1]![1]).toBeLessThan(sizes[0]![1] * 1.05)
    expect(await ledger.committer.store.lastSeq()).toBe(30 * 20 * 10)
  })

  it("leaves an old, unfinished run whole, with all that is under it or that it needs", async () => {
    const { clock, write, sweepWith, heads, ledger } = await setUp(await fresh())
    await write((draft) => {
      for (const id of ["blocker", "input", "unrelated"]) closedBead(draft, id)
      closedBead(draft, "convoy", true)
      draft.link({ from: "convoy", to: "input", type: "tracks" })
      begin(draft, "old", { ephemeral: true }, { inputConvoy: "convoy" })
      finish(draft, "old.1")
      addDependency(draft, { from: "old.2", to: "blocker", type: "blocks" })
      finished(draft, "old.2-1", { ancestors: ["old"] }, { owner: "old.2" })
    })
    const before = await ledger.committer.store.beadsOfRuns(["old"])
    clock.skip(400 * DAY)
    await sweepWith(ALL)
    expect(await heads()).toEqual(["blocker", "convoy", "input", "old", "old.2-1"])
    const shape = (beads: typeof before) => beads.map(({ id, status }) => `${id} ${status}`).toSorted()
    expect(shape(await ledger.committer.store.beadsOfRuns(["old"]))).toEqual(shape(before))
    expect(shape(before)).toEqual(["old in_progress", "old.1 closed", "old.2 open"])
    const listed = async (children: boolean) =>
      (await listRuns(ledger.committer.store, { ephemeral: true, children })).runs.map(({ root }) => root.id)
    expect([await listed(false), await listed(true)]).toEqual([["old"], ["old.2-1", "old"]])
  })

  it("deletes work only when told to, with its edges, children and files", async () => {
    const store = await fresh()
    const { clock, write, sweepWith, heads } = await setUp(store)
    const city = makeDirectory({ ".gc/molecules/run/log": "x", ".gc/molecules/recent/log": "x" }).path
    const place = { dir: city, city }
    await write((draft) => {
      closedBead(draft, "work")
      closedBead(draft, "wisp", true)
      begin(draft, "run", { place })
      finished(draft, "run.2-1", { ancestors: ["run"] }, { owner: "run.2" })
      finish(draft, "run.1", "run.2")
      draft.link({ from: "work", to: "run.1", type: "related" })
    })
    clock.skip(400 * DAY)
    await sweepWith()
    expect(await heads()).toEqual(["run", "run.2-1", "work"])
    await write((draft) => finished(draft, "recent", { place }))
    await sweepWith(ALL)
    await sweepWith(ALL)
    expect(await sql(store, "SELECT id FROM gc_runs")).toEqual(["recent"])
    expect(await sql(store, "SELECT id FROM gc_beads ORDER BY id")).toEqual(["recent", "recent.1", "recent.2"])
    expect(await sql(store, "SELECT from_id FROM gc_edges")).toEqual(["recent.2"])
    expect(["run", "recent"].map((id) => existsSync(join(city, ".gc/molecules", id)))).toEqual([false, true])
  })

  it("keeps what another worker was told to keep", async () => {
    const { clock, write, sweepWith, heads, ledger } = await setUp(await fresh())
    await write((draft) => {
      closedBead(draft, "wisp", true)
      finished(draft, "run")
      recordRetention(draft, { wisps: FOREVER, events: FOREVER, runs: DAY })
    })
    clock.skip(400 * DAY)
    await sweepWith()
    expect([await heads(), await ledger.committer.store.firstSeq()]).toEqual([["run", "wisp"], 1])
  })

  it("gets through a backlog with several workers sweeping at once", async () => {
    const store = await fresh()
    const [one, two] = [await setUp(store), await setUp(store)]
    await one.write((draft) => {
      for (let n = 0; n < 520; n++) {
        finished(draft, orderedId("run"))
        closedBead(draft, orderedId("wisp"), true)
      }
    })
    for (const { clock } of [one, two]) clock.skip(8 * DAY)
    await Promise.all([one.sweepWith(ALL), two.sweepWith(ALL)])
    expect(await sql(store, "SELECT id FROM gc_beads UNION ALL SELECT from_id FROM gc_edges")).toEqual([])
  })

  it("counts events on, and tells a reader whose place has gone", async () => {
    const { clock, write, sweepWith, ledger } = await setUp(await fresh())
    const tick = () => write((draft) => draft.emit("tick", { id: "", runId: null }))
    const read = async (after: number, missed?: (gap: Error) => void): Promise<Array<number>> => {
      const seqs: Array<number> = []
      for await (const page of readEvents(ledger, { after }, { missed })) seqs.push(...page.map(({ seq }) => seq))
      return seqs
    }
    for (let n = 0; n < 4; n++) await tick()
    clock.skip(15 * DAY)
    await sweepWith()
    await tick()
    expect([await read(0), await read(3)]).toEqual([
      [4, 5],
      [4, 5],
    ])
    await expect(read(1)).rejects.toThrow("deleted events 2 to 3")
    const gaps: Array<Error> = []
    expect([await read(1, (gap) => gaps.push(gap)), gaps.length]).toEqual([[4, 5], 1])
  })

  it("is applied by a worker as time passes", async () => {
    const clock = new SkippingClock()
    const engine = await openEngine({ store: await fresh(), workflows: [pair], clock, retention: { runs: "2d" } })
    onTestFinished(() => engine.close())
    await engine.work()
    const run = await engine.start(pair, undefined, { key: "k" })
    await run.result()
    clock.skip(3 * DAY)
    await eventually(async () => expect((await engine.runs()).runs).toEqual([]))
    expect(await (await engine.start(pair, undefined, { key: "k" })).result()).toEqual({ a: 1, b: 2 })
  })
})

it.each([
  [{ runs: "soon" }, "retention.runs must be a duration"],
  [{ runs: 0 }, "retention.runs must be a duration"],
  [{ events: "5m" }, "retention.events must be at least 1h"],
  [{ run: "1d" }, 'no option "run"'],
])("refuses the policy %j", async (retention, message) => {
  await expect(openEngine({ store: ":memory:", retention: retention as RetentionOptions })).rejects.toThrow(message)
})

it("reads a city's policy, with Gas City's keys under its own", () => {
  const policy = (text: string) => cityRetention(readCity(makeCity({ "city.toml": text }).path))
  const upstream = '[daemon]\nwisp_ttl = "24h"\n[beads.policies.order_tracking]\ndelete_after_close = "2d"\n'
  expect(policy("")).toEqual({})
  expect(policy(`${upstream}[events.rotation]\narchive_retain_age = "0"`)).toEqual({
    wisps: DAY,
    ephemeral: 2 * DAY,
    events: FOREVER,
  })
  expect(policy(`${upstream}[retention]\nwisps = "forever"\nruns = "3d"`)).toEqual({
    wisps: FOREVER,
    ephemeral: 2 * DAY,
    runs: 3 * DAY,
  })
  expect(() => policy('[retention]\nruns = "3 days"')).toThrow(/city.toml:2: .*retention.runs must be a duration/)
  expect(() => policy('[retention]\nrun = "3d"')).toThrow('Did you mean "runs"')
})
