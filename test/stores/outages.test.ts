// Broken connections, restarts and deadlocks.
import { join } from "node:path"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { createBead } from "../../src/engine/beads/create.ts"
import { updateBead } from "../../src/engine/beads/update.ts"
import type { Changes } from "../../src/engine/store.ts"
import { workflow } from "../../src/index.ts"
import { faults } from "../fixtures/faults.ts"
import { makeDirectory } from "../support/city.ts"
import { eventually, latch } from "../support/engine.ts"
import { follow } from "../support/events.ts"
import { startMysql, startPostgres } from "../support/servers.mjs"
import { SERVERS, sql } from "../support/stores.ts"
import { linesOf, spawnWorker } from "../support/workers.ts"
import { connectTo, engineOn } from "./application.ts"
import { ledgerOn } from "./ledger.ts"
import { runProgram } from "./program.ts"
import { proxyTo } from "./proxy.ts"
import { skippingTime, withoutSweeps } from "./time.ts"

it.each(SERVERS.filter(({ name }) => name === "PostgreSQL"))(
  "outlives a shutdown that comes in one packet with a new connection's greeting",
  async ({ fresh }) => {
    const proxy = await proxyTo(await fresh())
    const notice = Buffer.from("E....SFATAL\0C57P01\0Mterminating connection\0\0")
    notice.writeInt32BE(notice.length - 1, 1)
    const program = `const flow = workflow("one").step("a", {}, () => 1)
    const open = () => openEngine({ store: args[0], workflows: [flow], logger: { warn() {} } }).catch(open)
    const engine = await open()
    await engine.work()
    await Promise.all(Array.from({ length: 20 }, async () => (await engine.start(flow)).result()))
    await engine.close()`
    // Two greetings in three, so that each way of taking a connection meets one.
    let greetings = 0
    const isGreeting = (reply: Buffer) => /server_version[^]*Z.{4}I$/.test(reply.toString("latin1"))
    proxy.rewrite((reply) =>
      isGreeting(reply) && greetings++ % 3 > 0 && greetings < 40 ? Buffer.concat([reply, notice]) : reply,
    )
    expect(await runProgram(program, proxy.url)).toEqual({ code: 0, stdout: "", stderr: "" })
    expect(greetings).toBeGreaterThan(3)
  },
)

describe.each(SERVERS)("an outage of $name", ({ name, fresh }) => {
  const COMMIT = name === "MySQL" ? /COMMIT$/ : /gc_commit/

  /** Two steps with no attempt to spare. The first waits for `finish`. */
  const stage = async () => {
    const [store, calls, started, finish] = [await fresh(), [] as Array<string>, latch(), latch()]
    const flow = workflow("two")
      .step("a", {}, () => (calls.push("a"), started.open(), finish.opened.then(() => 1)))
      .step("b", { needs: ["a"] }, () => (calls.push("b"), 2))
    const proxy = await proxyTo(store)
    return { store, calls, started, finish, flow, proxy, engine: await engineOn(proxy.url, flow) }
  }

  it("applies a start once if its reply is lost, and gives the caller its run", async () => {
    const { store, flow, proxy, engine } = await stage()
    const [, run] = await Promise.all([proxy.loseReply(COMMIT), engine.start(flow)])
    expect(await sql(store, "SELECT id FROM gc_runs")).toEqual([run.id])
    expect((await Promise.all([proxy.loseReply(COMMIT), run.cancel()]))[1]).toBe(true)
    const events = await (await follow(store)).until((all) => all.some(({ type }) => type === "run.finished"))
    expect(new Set(events.map(({ type, subject }) => type + subject)).size).toBe(events.length)
  })

  it("runs the step that a commit claimed, once, if its reply is lost", async () => {
    const { calls, started, finish, flow, proxy, engine } = await stage()
    await engine.work()
    const run = await engine.start(flow)
    await started.opened
    const lost = proxy.loseReply(COMMIT)
    finish.open()
    await lost
    expect([await run.result(), calls, engine.warnings]).toEqual([{ a: 1, b: 2 }, ["a", "b"], []])
  })

  it("applies a commit once if it arrives after it has been sent again", async () => {
    const { store, flow, proxy, engine } = await stage()
    const [delayed, starting] = [proxy.delay(COMMIT), engine.start(flow)]
    const deliver = await delayed
    // MySQL's first transaction holds its locks, so the second waits for it.
    if (name === "PostgreSQL") await starting
    await deliver()
    expect(await sql(store, "SELECT id FROM gc_runs")).toEqual([(await starting).id])
  })

  it("fails a start that outlasts its patience, but keeps a result and the wait for it", async () => {
    const skip = skippingTime()
    const { calls, started, finish, flow, proxy, engine } = await stage()
    await engine.work()
    const result = (await engine.start(flow)).result()
    await started.opened
    proxy.cut()
    finish.open()
    let failure: unknown
    engine.start(flow).catch((error: unknown) => (failure = error))
    await eventually(() => (skip(10_000), expect(failure).toMatchObject({ name: "StoreError" })))
    proxy.mend()
    expect([await result, calls]).toEqual([{ a: 1, b: 2 }, ["a", "b"]])
    expect(engine.warnings.join()).toContain("will keep trying")
  })

  it("runs a step that was claimed by a commit that landed after it was given up", async () => {
    const [skip, sweep] = [skippingTime(), withoutSweeps()]
    const { calls, finish, flow, proxy, engine } = await stage()
    finish.open()
    await engine.work()
    const delayed = proxy.delay(name === "MySQL" ? COMMIT : /gc_commit[^]*bead.created/)
    let failure: unknown
    engine.start(flow).catch((error: unknown) => (failure = error))
    const deliver = await delayed
    proxy.cut()
    await eventually(() => (skip(10_000), expect(failure).toBeDefined()))
    proxy.mend()
    await (await engine.start(flow)).result()
    await deliver()
    await eventually(() => (skip(10_000), sweep(), expect(calls).toEqual(["a", "b", "a", "b"])))
  })

  it("starts a worker once the server is back", async () => {
    const { finish, flow, proxy, engine } = await stage()
    await (await engine.work()).stop()
    proxy.cut()
    const starting = engine.work()
    await eventually(() => expect(proxy.refused()).toBeGreaterThan(2))
    proxy.mend()
    await starting
    finish.open()
    await (await engine.start(flow)).result()
  })

  it("tries a commit again if it is a deadlock's victim", async () => {
    const { store, calls, started, finish, flow, engine } = await stage()
    await engine.work()
    const run = await engine.start(flow)
    await started.opened
    const rival = await connectTo(store)
    await rival.run("CREATE TABLE ballast (n INTEGER)")
    await rival.run("BEGIN")
    // PostgreSQL ends whichever looks first, and MySQL whichever has written less.
    if (name === "PostgreSQL") await rival.run("SET deadlock_timeout = '1h'")
    else await rival.run(`INSERT INTO ballast VALUES ${"(1),".repeat(500)}(1)`)
    await rival.run(`SELECT 1 FROM gc_beads WHERE id = '${run.id}.2' FOR UPDATE`)
    finish.open()
    const lockRoot = `SELECT 1 FROM gc_beads WHERE id = '${run.id}' FOR UPDATE`
    await eventually(() => expect(sql(store, `${lockRoot} NOWAIT`)).rejects.toThrow(/lock/i))
    // On a slow machine PostgreSQL may have looked before the circle closed, and it looks only once.
    if (name === "PostgreSQL") await rival.run("SET deadlock_timeout = '3s'")
    await rival.run(lockRoot).catch(() => {})
    await rival.run("ROLLBACK")
    expect([await run.result(), calls, engine.warnings]).toEqual([{ a: 1, b: 2 }, ["a", "b"], []])
  })

  it("does not wait for a lock out of order, which would deadlock", async () => {
    const store = await fresh()
    const [ours, theirs] = [await ledgerOn({ store }), await ledgerOn({ store })]
    await ours.committer.submit("test", (draft) => ["a", "b"].map((id) => createBead(draft, { id, title: id })))
    let changes!: Changes
    const { store: service } = ours.committer
    const commit = vi.spyOn(service, "commit").mockImplementationOnce(async (given) => ((changes = given), true))
    await ours.committer.submit("test", (draft) => ["a", "b"].map((id) => updateBead(draft, id, { title: "new" })))
    commit.mockRestore()
    const attempt = () => service.locked(["b"], (session) => session.commit(changes))
    expect([await theirs.committer.store.locked(["a"], attempt), await attempt()]).toEqual([false, true])
  })

  it("ends every run although the server restarts during recovery, with old and new workers at once", async () => {
    const server = (await (name === "MySQL" ? startMysql() : startPostgres()))!
    onTestFinished(server.stop)
    const log = join(makeDirectory().path, "log")
    const flows = await faults({ log, who: "client" })
    const client = await engineOn(server.url)
    const victim = spawnWorker(server.url, "faults", { log, who: "victim" })
    const runs = await Promise.all(Array.from({ length: 8 }, () => client.start(flows.hangs)))
    const results = Promise.all(runs.map((run) => run.result()))
    const calls = (text: string) => linesOf(log).filter((line) => line.includes(text))
    await eventually(() => expect(calls("victim middle")).toHaveLength(8))

    const proxy = await proxyTo(server.url)
    await (await engineOn(proxy.url, (await faults({ log, who: "old" })).hangs)).work()
    const rescuing = proxy.delay(/bead.claim_revoked/)
    await victim.kill()
    await rescuing
    proxy.cut()
    await server.restart()
    proxy.mend()
    await (await engineOn(server.url, (await faults({ log, who: "new" })).hangs)).work()
    for (const result of await results) expect(result).toMatchObject({ before: "victim", after: result.middle })
    expect([calls("before"), calls("middle 1"), calls("after")].map((lines) => lines.length)).toEqual([8, 16, 8])
  })
})
