import { describe, expect, it } from "vitest"
import { workflow } from "../../src/index.ts"
import { HOUR, siteAt } from "../support/clock.ts"
import { aborted, eventually, formulaWith, latch, waits, working } from "../support/engine.ts"
import { sql, STORES } from "../support/stores.ts"

const tick = () => new Promise((resolve) => setTimeout(resolve, 2))
const times = <A>(count: number, make: (index: number) => Promise<A>) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)))

describe.each(STORES)("on $name", ({ fresh }) => {
  it("runs no more of a key at once than its limit, across workers, and leaves no record behind", async () => {
    const store = await fresh()
    const { clock, open } = siteAt(store)
    const [now, most] = [
      [0, 0, 0],
      [0, 0, 0],
    ]
    const flow = workflow<number>("sync").step(
      "pull",
      { concurrency: { limit: 2, key: ({ input }) => input } },
      async ({ input }) => {
        most[input] = Math.max(most[input]!, ++now[input]!)
        await tick()
        now[input]!--
      },
    )
    const engines = [await open([flow]), await open([flow])]
    await times(45, async (index) => (await engines[index % 2]!.start(flow, index % 3)).result())
    expect(Math.max(...most)).toBe(2)
    await eventually(async () => {
      clock.skip(60_000)
      expect(await sql(store, "SELECT id FROM gc_beads WHERE type = 'gc:limiter'")).toEqual([])
    })
  })

  it("lets other keys past a busy one, whose line then moves by priority and age", async () => {
    const { open } = siteAt(await fresh())
    const [hold, order] = [latch(), [] as Array<string>]
    const flow = workflow<string>("mail").step(
      "send",
      { concurrency: { limit: 1, key: ({ input }) => input[0]! } },
      ({ input }) => {
        if (input === "b") return undefined
        order.push(input)
        return hold.opened
      },
    )
    const client = await open([], false)
    const busy = await times(150, (index) => client.start(flow, `a${index}`))
    const quiet = await client.start(flow, "b")
    await open([flow], { concurrency: 2 })
    await quiet.result()
    const urgent = await client.start(flow, "a!", { priority: 0 })
    await Promise.all([waits(urgent, "send", "limit"), waits(busy[75]!, "send", "limit")])
    await busy[75]!.cancel()
    hold.open()
    await Promise.all(busy.toSpliced(75, 1).map((run) => run.result()))
    expect(order).toHaveLength(150)
    expect(order[1]).toBe("a!")
  })

  it("starts no more than its rate in any period, counting retries, however long the queue has waited", async () => {
    const { clock, open } = siteAt(await fresh())
    const starts: Array<number> = []
    const flow = workflow("api").map(
      "call",
      { rate: { limit: 4, per: "1h" }, retry: { maxAttempts: 2, backoff: 1 } },
      () => [0, 1, 2, 3, 4, 5, 6, 7, 8],
      ({ index, attempt }) => {
        starts.push(clock.now())
        if (index === 0 && attempt === 1) throw new Error("once")
      },
    )
    const run = await (await open([], false)).start(flow)
    clock.skip(10 * HOUR)
    await Promise.all([open([flow]), open([flow])])
    for (const expected of [4, 8, 10]) {
      await eventually(async () => {
        const limited = (await run.status()).steps.filter(({ waitingFor }) => waitingFor?.kind === "limit")
        expect([starts.length, limited.length]).toEqual([expected, 10 - expected])
      })
      clock.skip(1.02 * HOUR)
    }
    await run.result()
    expect(starts.slice(4).filter((at, index) => at - starts[index]! < HOUR)).toEqual([])
  })

  it("runs one whole run of a key at a time, in order, and frees its place however it ends", async () => {
    const { open } = siteAt(await fresh())
    const log: Array<string> = []
    const flow = workflow<string>("serial", { concurrency: { limit: 1 } })
      .step("first", {}, ({ input, signal }) => (log.push(`${input}1`), input === "a" ? aborted(signal) : undefined))
      .step("second", { needs: ["first"] }, ({ input }) => {
        log.push(`${input}2`)
        if (input === "b") throw new Error("no")
      })
    const engine = await open([flow])
    const runs = []
    for (const name of "abcd") runs.push(await engine.start(flow, name))
    expect((await runs[3]!.status()).waitingFor?.kind).toBe("limit")
    await eventually(() => expect(log).toEqual(["a1"]))
    await runs[2]!.pause()
    await runs[0]!.cancel()
    await runs[3]!.result()
    await runs[2]!.resume()
    await runs[2]!.result()
    expect(log).toEqual(["a1", "b1", "b2", "d1", "d2", "c1", "c2"])
  })
})

it("shares a named limit between a formula's commands, by a variable", async () => {
  const step = (id: string) => `
[[steps]]
id = "${id}"
title = "Deploy"
concurrency = { limit = 1, name = "deploy", key = "{{env}}" }
exec = { command = 'mkdir DIR/$GC_VAR_ENV && sleep 0.02 && rmdir DIR/$GC_VAR_ENV' }`
  const { flow } = await formulaWith(`vars = { env = "prod" }${step("web")}${step("api")}`)
  const engine = await working(":memory:", [flow])
  await expect(times(3, async () => (await engine.start(flow)).result())).resolves.toHaveLength(3)
})

it("refuses a limit on a step that no worker does, and a key that is not text", async () => {
  const { flow } = await formulaWith('[[steps]]\nid = "ask"\ntitle = "Ask"\nrate = { limit = 1, per = "1s" }')
  const keyed = workflow<{ tenant?: string }>("keyed").step(
    "a",
    { concurrency: { limit: 1, key: ({ input }) => input.tenant! } },
    () => 1,
  )
  const engine = await working(":memory:", [flow, keyed])
  await expect(engine.start(flow)).rejects.toThrow("needs exec or a handler")
  await expect(engine.start(keyed, {})).rejects.toThrow("has a key that gave undefined")
})

it("refuses a name that stands for two limits, and a child that would wait for its parent's place", async () => {
  const using = (name: string, limit: number) =>
    workflow(name).step("query", { concurrency: { limit, name: "db" } }, () => 1)
  await expect(working(":memory:", [using("a", 1), using("b", 5)])).rejects.toThrow(
    'limit "db" is given both as 1 steps and as 5 steps',
  )
  const options = { concurrency: { limit: 1, name: "only" } }
  const flow = workflow("outer", options).child(
    "in",
    {},
    workflow("inner", options).step("a", {}, () => 1),
    () => null,
  )
  await expect((await (await working(":memory:", [flow])).start(flow)).result()).rejects.toThrow(
    "shares a concurrency limit",
  )
})

it("sets no alarm for a limit whose holders are asleep", async () => {
  const store = await STORES[0]!.fresh()
  const { clock, open } = siteAt(store)
  const flow = workflow("sleeper", { concurrency: { limit: 1 } }).step("ask", { gate: { type: "human" } }, () => 1)
  const engine = await open([flow])
  await times(2, () => engine.start(flow))
  clock.skip(HOUR)
  await eventually(async () => expect(await sql(store, "SELECT subject FROM gc_jobs")).toEqual([]))
})
