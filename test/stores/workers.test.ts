// Many workers and writers on one store.
import { join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { openStore } from "../../src/adapters/open.ts"
import { createBead } from "../../src/engine/beads/create.ts"
import { updateBead } from "../../src/engine/beads/update.ts"
import { workflow } from "../../src/index.ts"
import { eventually, formulaWith, latch } from "../support/engine.ts"
import { SERVERS, sql, STORES } from "../support/stores.ts"
import { linesOf } from "../support/workers.ts"
import { engineOn } from "./application.ts"
import { ledgerOn } from "./ledger.ts"
import { runProgram } from "./program.ts"
import { proxyTo } from "./proxy.ts"
import { skippingTime, withoutSweeps } from "./time.ts"

const echo = workflow("echo").step("a", {}, ({ input }) => input)
const times = <A>(count: number, make: (index: number) => Promise<A>): Promise<Array<A>> =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)))

describe.each(STORES)("workers on $name", ({ fresh }) => {
  it("give one step to one of 20 that ask at once", async () => {
    let calls = 0
    const once = workflow("once").step("a", {}, () => ++calls)
    const store = await fresh()
    const run = await (await engineOn(store)).start(once)
    const engine = await times(10, () => engineOn(store, once))
    await times(20, (i) => engine[i % 10]!.work())
    expect([await run.result(), calls]).toEqual([{ a: 1 }, 1])
  })

  it("miss no wake-up when many writers start runs and open the gates of one run", async () => {
    withoutSweeps()
    const ids = Array.from({ length: 20 }, (_, i) => `s${i}`)
    const gated = ids.reduce(
      (flow, id) => flow.step(id, { gate: { type: "human" } }, () => 1) as typeof flow,
      workflow("gated"),
    )
    const store = await fresh()
    await times(2, async () => (await engineOn(store, echo, gated)).work({ concurrency: 1 }))
    const shared = await (await engineOn(store)).start(gated)
    await times(4, async (writer) => {
      const engine = await engineOn(store)
      for (const id of ids.slice(writer * 5, writer * 5 + 5)) {
        const [run] = await Promise.all([engine.start(echo, id), engine.run(shared.id).approve(id)])
        expect(await run.result()).toEqual({ a: id })
      }
    })
    expect(Object.keys(await shared.result())).toHaveLength(20)
  })

  it("fire a timer that another worker set, with nothing else to wake them", async () => {
    withoutSweeps()
    const [started, fail] = [latch(), latch()]
    const flowOf = (handler: () => Promise<string>) =>
      workflow("retried").step("a", { retry: { maxAttempts: 2, backoff: 1500 } }, handler)
    const [failing, passing] = [
      flowOf(() => (started.open(), fail.opened.then(() => Promise.reject(new Error("no"))))),
      flowOf(async () => "heir"),
    ]
    const store = await fresh()
    const [first, heir] = [await engineOn(store, failing), await engineOn(store, passing)]
    const worker = await first.work({ graceMs: 60_000 })
    const run = await heir.start(passing)
    await started.opened
    await heir.work()
    const stopping = worker.stop()
    fail.open()
    await stopping
    expect(await run.result()).toEqual({ a: "heir" })
  })

  it("lose none of many writes to one bead", async () => {
    const store = await fresh()
    const ledgers = await times(8, () => ledgerOn({ store }))
    const { committer } = ledgers[0]!
    await committer.submit("test", (draft) => createBead(draft, { id: "b", title: "B" }))
    await times(8, async (writer) => {
      for (const name of [0, 1, 2].map((turn) => `${writer}-${turn}`)) {
        const patch = { setMetadata: { [name]: "set" }, appendNotes: name }
        await ledgers[writer]!.committer.submit(name, (draft) => updateBead(draft, "b", patch))
      }
    })
    const [bead] = await committer.store.beads(["b"])
    expect(Object.keys(bead!.metadata)).toHaveLength(24)
    expect(bead!.notes.split("\n").sort()).toEqual(Object.keys(bead!.metadata).sort())
  })

  it("find all of a run or none, whichever write its starter is killed at", async () => {
    const store = await fresh()
    const program = `import { createRequire } from "node:module"
      import { Socket } from "node:net"
      const flow = workflow("two").step("a", {}, () => 1).step("b", { needs: ["a"] }, () => 2)
      const engine = await openEngine({ store: args[0], workflows: [flow] })
      await engine.start(flow, null, { key: "warm" })
      const driver = Object.values(createRequire(process.cwd() + "/").cache).find(({ exports }) => exports?.SqliteError)
      const [writer, method] = driver
        ? [Object.getPrototypeOf(new driver.exports(":memory:").prepare("SELECT 1")), "run"]
        : [Socket.prototype, "write"]
      const write = writer[method]
      let left = Number(args[1])
      writer[method] = function (...values) {
        const result = write.apply(this, values)
        if ((left -= 1) === 0) process.kill(process.pid, "SIGKILL")
        return result
      }
      await engine.start(flow, null, { key: "k" })
      process.exit(0)`
    const counts = () =>
      Promise.all(["runs", "beads"].map(async (table) => (await sql(store, `SELECT id FROM gc_${table}`)).length))
    let writes = 0
    for (let ended = false; !ended;) {
      const outcomes = await times(2, () => runProgram(program, store, String(++writes)))
      expect(outcomes.map(({ stderr }) => stderr)).toEqual(["", ""])
      ended = outcomes.some(({ code }) => code === 0)
      expect(await sql(store, "SELECT run_id FROM gc_beads GROUP BY run_id HAVING count(*) <> 3")).toEqual([])
    }
    expect([writes > 2, await counts()]).toEqual([true, [2, 6]])
    const two = workflow("two")
      .step("a", {}, () => 1)
      .step("b", { needs: ["a"] }, () => 2)
    const engine = await engineOn(store, two)
    await engine.work()
    expect(await (await engine.start(two, null, { key: "k" })).result()).toEqual({ a: 1, b: 2 })
  })

  it("spend no attempt on a command that was ended while its worker was silent", async () => {
    const skip = skippingTime()
    const { flow, dir } = await formulaWith(`steps = [{ id = "a", title = "A", exec.command = ["DIR/step.sh"] }]`, {
      "step.sh": `#!/bin/sh\ntest -e DIR/pid && exit 0\necho $$ > DIR/pid; exec sleep 600`,
    })
    const engine = await engineOn(await fresh(), flow)
    await engine.work()
    const run = await engine.start(flow)
    await eventually(() => expect(linesOf(join(dir, "pid"))).toHaveLength(1))
    skip(60_000)
    // What a peer does first, before it takes the claim back.
    process.kill(Number(linesOf(join(dir, "pid"))[0]))
    await run.result()
  })

  it("do not take each other for silent when none of them could renew its lease", async () => {
    const skip = skippingTime()
    const store = await fresh()
    const { database, queue } = await openStore(store, "create")
    onTestFinished(() => database.close())
    const [judge, peer] = [await queue.join("judge", 40_000, {}), await queue.join("peer", 40_000, {})]
    onTestFinished(() => judge.leave().then(() => peer.leave()))
    skip(60_000)
    await sql(store, "UPDATE gc_workers SET lease_until = 0")
    await judge.renew()
    expect(await queue.peers("judge", false)).toEqual([{ id: "peer", state: "live" }])
    skip(20_000)
    await judge.renew()
    expect(await queue.peers("judge", false)).toEqual([{ id: "peer", state: "silent" }])
  })
})

describe.each(SERVERS.filter(({ name }) => name === "PostgreSQL"))("jobs fetched from graphile-worker", ({ fresh }) => {
  const FETCH = /skip locked/
  const fetched = (store: string) => sql(store, "SELECT key FROM gascity_queue.jobs WHERE locked_by IS NOT NULL")

  it.each(["killed", "frozen"])("come back as its claims would when their worker is %s", async (fate) => {
    withoutSweeps()
    const store = await fresh()
    const engine = await engineOn(store, echo)
    const runs = await times(5, (n) => engine.start(echo, n))
    // All that the store can see of a worker that stopped between its fetch and its claim.
    const { database, queue } = await openStore(store, "create")
    onTestFinished(() => database.close())
    const presence = await queue.join("victim", 3_600_000, {})
    await queue.feed("victim", { tasks: ["handler:echo"], except: [] }).read(5, Date.now(), [])
    await engine.work()
    await (await engine.start(echo, "other")).result()
    expect(await fetched(store)).toHaveLength(5)
    await (fate === "killed"
      ? presence.leave()
      : sql(store, "UPDATE gc_workers SET lease_until = 0 WHERE id = 'victim'"))
    expect(await Promise.all(runs.map(async (run) => (await run.result()).a))).toEqual([0, 1, 2, 3, 4])
  })

  it("come back if the fetch's reply is lost", async () => {
    withoutSweeps()
    const store = await fresh()
    const proxy = await proxyTo(store)
    const run = await (await engineOn(store)).start(echo, 1)
    const engine = await engineOn(proxy.url, echo)
    await Promise.all([proxy.loseReply(FETCH), engine.work()])
    expect(await run.result()).toEqual({ a: 1 })
  })

  it("come back if the fetch lands after it was given up", async () => {
    const [skip, sweep] = [skippingTime(), withoutSweeps()]
    const store = await fresh()
    const proxy = await proxyTo(store)
    const [started, finish] = [latch(), latch()]
    const slow = workflow("slow").step("a", {}, () => (started.open(), finish.opened))
    const [client, engine] = [await engineOn(store), await engineOn(proxy.url, echo, slow)]
    const [deliver] = await Promise.all([proxy.delay(FETCH), engine.work({ concurrency: 1 })])
    await client.start(slow)
    await started.opened
    const run = await client.start(echo, 1)
    await deliver()
    finish.open()
    await eventually(async () => (skip(10_000), sweep(), expect((await run.status()).state).toBe("passed")))
  })
})
