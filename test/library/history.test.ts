import { describe, expect, it, onTestFinished } from "vitest"
import { SkippingClock } from "../../src/base/clock.ts"
import { HardFailure, openEngine, type RunFilter, workflow } from "../../src/index.ts"
import { readEvents } from "../../src/effect.ts"
import { ledgerOn } from "../stores/ledger.ts"
import { open } from "../support/engine.ts"
import { STORES } from "../support/stores.ts"

const HOUR = 3_600_000
const good = workflow("good").step("a", {}, () => 1)
const bad = workflow("bad").step("a", {}, () => {
  throw new HardFailure("no")
})
const unserved = workflow("unserved").step("a", {}, () => 1)

describe.each(STORES)("history on $name", ({ fresh }) => {
  it("lists runs newest first, by workflow, state, key and time", async () => {
    const clock = new SkippingClock()
    const engine = await openEngine({ store: await fresh(), workflows: [good, bad], clock, logger: { warn() {} } })
    onTestFinished(() => engine.close())
    const waiting = await engine.start(unserved)
    const canceled = await engine.start(unserved)
    await canceled.cancel()
    clock.skip(HOUR)
    const middle = new Date(clock.now())
    await engine.work()
    const passed = await engine.start(good, undefined, { key: "it's é" })
    const failed = await engine.start(bad)
    await Promise.allSettled([passed.result(), failed.result()])

    const cases: Array<[RunFilter, Array<{ id: string }>]> = [
      [{}, [failed, passed, canceled, waiting]],
      [{ workflow: unserved }, [canceled, waiting]],
      [{ workflow: "nothing" }, []],
      [{ state: "running" }, [waiting]],
      [{ state: "paused" }, []],
      [{ state: "passed" }, [passed]],
      [{ state: "failed" }, [failed]],
      [{ state: "failed", workflow: good }, []],
      [{ state: "canceled", limit: 1 }, [canceled]],
      [{ key: "it's é" }, [passed]],
      [{ since: middle }, [failed, passed]],
      [{ before: middle }, [canceled, waiting]],
      [{ ephemeral: "only" }, []],
    ]
    for (const [filter, expected] of cases) {
      const { runs, cursor } = await engine.runs(filter)
      expect([runs.map(({ id }) => id), cursor], JSON.stringify(filter)).toEqual([
        expected.map(({ id }) => id),
        undefined,
      ])
    }
    expect((await engine.runs({ key: "it's é" })).runs).toEqual([
      {
        id: passed.id,
        workflow: "good",
        state: "passed",
        key: "it's é",
        startedAt: expect.any(Date),
        endedAt: expect.any(Date),
      },
    ])
  })

  it("pages through runs that started together, each once, while more start", async () => {
    const engine = await open(await fresh())
    const started = await Promise.all(Array.from({ length: 25 }, () => engine.start(unserved)))
    const seen: Array<string> = []
    let cursor: string | undefined
    do {
      const page = await engine.runs({ limit: 7, cursor })
      seen.push(...page.runs.map(({ id }) => id))
      await engine.start(unserved)
      cursor = page.cursor
    } while (cursor)
    expect(seen.toSorted()).toEqual(started.map(({ id }) => id).toSorted())
  })

  it("finds every event since a time, although the writers' clocks disagree", async () => {
    const times = [10, 20, 90, 30, 15, 40, 100, 5, 5, 5, 5, 5, 110]
    let now = 0
    const clock = { now: () => now, after: () => () => {} }
    const ledger = await ledgerOn({ store: await fresh(), clock })
    for (now of times) await ledger.committer.submit("test", (draft) => draft.emit("tick", { id: "", runId: null }))
    for (const since of [0, 11, 35, 90, 95, 110, 111]) {
      const found: Array<number> = []
      for await (const page of readEvents(ledger, { after: 0, since })) found.push(...page.map(({ at }) => at))
      expect(found).toEqual(times.filter((time) => time >= since))
    }
    expect(await ledger.committer.store.seqBefore(101)).toBe(times.length - 1)
  })
})

it.each([
  [{ limit: 0 }, "limit must be"],
  [{ state: "done" }, "state must be one of"],
  [{ cursor: "1; DROP" }, "is not a cursor"],
  [{ since: "1h" }, "since must be a valid Date"],
  [{ status: "failed" }, 'no option "status"'],
])("refuses to list runs by %j", async (filter, message) => {
  await expect((await open(":memory:")).runs(filter as RunFilter)).rejects.toThrow(message)
})
