import mysql from "mysql2/promise"
import pg from "pg"
import { describe, expect, it, onTestFinished } from "vitest"
import { z } from "zod"
import type { Handle } from "../../src/adapters/sqlite/driver.ts"
import { workflow } from "../../src/index.ts"
import { eventually, latch } from "../support/engine.ts"
import { follow } from "../support/events.ts"
import { SERVERS, sql, STORES } from "../support/stores.ts"
import { connectTo, engineOn } from "./application.ts"
import { withoutSweeps } from "./time.ts"

const echo = workflow("echo").step("a", {}, ({ input }) => input)
const refused = { code: "invalid_argument" }

const stage = async (store: string, options?: mysql.ConnectionOptions) => {
  await sql(store, "CREATE TABLE orders (id INTEGER)")
  const app = await connectTo(store, options)
  const engine = await engineOn(store.includes("://") ? store : (app.handle as { pragma: unknown }), echo)
  const stored = async () => [
    (await sql(store, "SELECT id FROM orders")).length,
    (await sql(store, "SELECT id FROM gc_runs")).length,
  ]
  return { store, app, engine, stored, within: { transaction: app.handle } }
}

describe.each(STORES)("a run started in the application's transaction on $name", ({ fresh }) => {
  it("leaves no trace if that rolls back", async () => {
    const { store, app, engine, stored, within } = await stage(await fresh())
    await app.run("BEGIN")
    await app.run("INSERT INTO orders VALUES (1)")
    const run = await engine.start(echo, 1, { ...within, key: "k" })
    await app.run("ROLLBACK")
    expect([await stored(), await sql(store, "SELECT id FROM gc_events WHERE size > 0")]).toEqual([[0, 0], []])
    await expect(run.status()).rejects.toMatchObject({ code: "not_found" })
    await engine.work()
    expect(await (await engine.start(echo, 2, { key: "k" })).result()).toEqual({ a: 2 })
  })

  it.each(["its own", "another"])("is unseen until that commits, and then wakes %s engine's worker", async (whose) => {
    withoutSweeps()
    const { store, app, engine, stored, within } = await stage(await fresh())
    await (whose === "another" ? await engineOn(store, echo) : engine).work()
    await (await engine.start(echo, 0)).result()
    await app.run("BEGIN")
    await app.run("INSERT INTO orders VALUES (1)")
    const run = await engine.start(echo, "🙂", within)
    expect(await stored()).toEqual([0, 1])
    await app.run("COMMIT")
    expect([await run.result(), await stored()]).toEqual([{ a: "🙂" }, [1, 2]])
  })

  it("is the first run for a repeated key, and leaves the transaction usable", async () => {
    const { app, engine, stored, within } = await stage(await fresh())
    const first = await engine.start(echo, 1, { key: "old" })
    await app.run("BEGIN")
    expect((await engine.start(echo, 1, { ...within, key: "old" })).id).toBe(first.id)
    await expect(engine.start(echo, 2, { ...within, key: "old" })).rejects.toThrow("with other input")
    await engine.start(echo, 1, { ...within, key: "new" })
    await engine.start(echo, 1, { ...within, key: "new" })
    await app.run("INSERT INTO orders VALUES (1)")
    await app.run("COMMIT")
    expect(await stored()).toEqual([1, 2])
  })

  it("undoes neither the other starts nor the application's statements that are under way with it", async () => {
    const { app, engine, stored, within } = await stage(await fresh())
    await app.run("BEGIN")
    const inserting = (async () => {
      for (let id = 0; id < 40; id++) await app.run(`INSERT INTO orders VALUES (${id})`)
    })()
    const runs = await Promise.all(["a", "b", "a", "c", "b"].map((key) => engine.start(echo, key, { ...within, key })))
    await inserting
    await app.run("COMMIT")
    expect(await stored()).toEqual([40, 3])
    await engine.work()
    expect((await Promise.all(runs.map((run) => run.result()))).map(({ a }) => a).join("")).toBe("abacb")
  })

  it("is refused if no transaction has begun, or the handle is something else", async () => {
    const { engine, stored, within } = await stage(await fresh())
    await expect(engine.start(echo, 1, within)).rejects.toThrow("has not begun one")
    const others = STORES.filter((kind) => kind.fresh !== fresh || kind.name === "SQLite")
    const handles = await Promise.all(others.map(async (kind) => (await connectTo(await kind.fresh())).handle))
    for (const transaction of [undefined, null, "BEGIN", {}, ...handles] as Array<object>)
      await expect(engine.start(echo, 1, { transaction })).rejects.toMatchObject(refused)
    expect(await stored()).toEqual([0, 0])
  })
})

describe.each(SERVERS)("an open transaction with a run in it, on $name", ({ name, fresh }) => {
  it("is not taken from a pool, nor by startSync", async () => {
    const { store, engine, within } = await stage(await fresh())
    const pool = name === "MySQL" ? mysql.createPool(store) : new pg.Pool({ connectionString: store })
    onTestFinished(() => pool.end())
    await expect(engine.start(echo, 1, { transaction: pool })).rejects.toThrow("not a pool")
    expect(() => engine.startSync(echo, 1, within)).toThrow("startSync is for SQLite")
  })

  it("holds up neither other starts nor other transactions", async () => {
    const { store, app, engine, within } = await stage(await fresh())
    const other = await connectTo(store)
    await Promise.all([app.run("BEGIN"), other.run("BEGIN"), engine.work()])
    await engine.start(echo, 1, { ...within, key: "a" })
    const second = await engine.start(echo, 2, { transaction: other.handle, key: "b" })
    await other.run("COMMIT")
    const later = await engineOn(store, echo)
    const runs = [second, await later.start(echo, 3), await later.start(echo, 4, { key: "c" })]
    expect(await Promise.all(runs.map((run) => run.result()))).toEqual([{ a: 2 }, { a: 3 }, { a: 4 }])
  })

  it("does not hold up the run whose key it repeats", async () => {
    const finish = latch()
    const slow = workflow("slow").step("a", {}, () => finish.opened)
    const { store, app, within } = await stage(await fresh())
    const engine = await engineOn(store, slow)
    await engine.work()
    const run = await engine.start(slow, null, { key: "k" })
    await app.run("BEGIN")
    await engine.start(slow, null, { ...within, key: "k" })
    finish.open()
    await eventually(async () => expect((await run.status()).state).toBe("passed"))
  })

  it("finds a key that was used after it began", async () => {
    const { app, engine, stored, within } = await stage(await fresh())
    await app.run("BEGIN")
    await app.run("SELECT * FROM orders")
    const first = await engine.start(echo, 1, { key: "k" })
    expect((await engine.start(echo, 1, { ...within, key: "k" })).id).toBe(first.id)
    await app.run("INSERT INTO orders VALUES (1)")
    await app.run("COMMIT")
    expect(await stored()).toEqual([1, 1])
  })

  it("has its events seen once, and in one order by all, when it commits after later ones", async () => {
    withoutSweeps()
    const { store, app, engine, within } = await stage(await fresh())
    const followers = [await follow(store), await follow(store)]
    await app.run("BEGIN")
    const early = await engine.start(echo, 1, within)
    const late = await engine.start(echo, 2)
    await followers[0]!.until((events) => events.some(({ runId }) => runId === late.id))
    await app.run("COMMIT")
    followers.push(await follow(store))
    const [one, ...others] = await Promise.all(followers.map((it) => it.until((events) => events.length >= 4)))
    expect(one!.map(({ seq, runId }) => [seq, runId])).toEqual(
      [late, late, early, early].map(({ id }, i) => [i + 1, id]),
    )
    expect(others).toEqual([one, one])
  })
})

describe.each(SERVERS.filter(({ name }) => name === "MySQL"))("an application's mysql2 connection", ({ fresh }) => {
  it.each<mysql.ConnectionOptions>([
    { nestTables: true, namedPlaceholders: true, supportBigNumbers: true, bigNumberStrings: true },
    { typeCast: false },
    { typeCast: (_field, next) => ({ wrapped: next() }) },
  ])("may read rows in its own way (%#)", async (options) => {
    const { app, engine, within } = await stage(await fresh(), options)
    await app.run("SET autocommit = 0")
    const start = () => engine.start(echo, "🙂", { ...within, key: "k" })
    expect((await start()).id).toBe((await start()).id)
  })

  it("is refused if its character set would lose text", async () => {
    const { app, engine, within } = await stage(await fresh(), { charset: "latin1" })
    await app.run("BEGIN")
    await expect(engine.start(echo, "🙂", within)).rejects.toThrow("utf8mb4")
  })

  it("is left with no part of a run that could not be written", async () => {
    const { store, app, engine, stored, within } = await stage(await fresh())
    await sql(store, "CREATE TRIGGER no BEFORE INSERT ON gc_jobs FOR EACH ROW SIGNAL SQLSTATE '45000'")
    await app.run("BEGIN")
    await app.run("INSERT INTO orders VALUES (1)")
    await expect(engine.start(echo, 1, within)).rejects.toMatchObject({ sqlState: "45000" })
    await app.run("COMMIT")
    expect([await stored(), await sql(store, "SELECT id FROM gc_beads")]).toEqual([[1, 0], []])
  })
})

describe("startSync", () => {
  it("starts a run if and only if the transaction's function returns", async () => {
    withoutSweeps()
    const { engine, stored, app } = await stage(await STORES[0]!.fresh())
    const transaction = app.handle as Handle
    await engine.work()
    const order = transaction.transaction((id: number) => {
      transaction.exec(`INSERT INTO orders VALUES (${id})`)
      const run = engine.startSync(echo, id, { transaction })
      if (id === 1) throw new Error("out of stock")
      return run
    })
    expect(() => order(1)).toThrow("out of stock")
    expect([await order(2).result(), await stored()]).toEqual([{ a: 2 }, [1, 1]])
  })

  it("refuses a schema that would outlast the transaction", async () => {
    const { engine, within } = await stage(await STORES[0]!.fresh())
    const slow = workflow("slow", { input: z.number().refine(async () => true) }).step("a", {}, () => 1)
    expect(() => engine.startSync(slow, 1, within)).toThrow("is asynchronous")
  })
})
