// SQLite's are in ../engine/sqlite.test.ts.
import { describe, expect, it } from "vitest"
import { openEngine, workflow } from "../../src/index.ts"
import { working } from "../support/engine.ts"
import { SERVERS, sql } from "../support/stores.ts"
import { ledgerOn } from "./ledger.ts"
import { runProgram } from "./program.ts"
import { proxyTo } from "./proxy.ts"

const flow = workflow("one").step("a", {}, () => 1)

describe.each(SERVERS)("a store's format on $name", ({ name, fresh }) => {
  const tablesIn = (store: string) =>
    sql(
      store,
      `SELECT table_name FROM information_schema.tables
      WHERE table_schema ${name === "MySQL" ? "= DATABASE()" : "LIKE 'gascity%'"} ORDER BY 1`,
    )
  const expectWorking = async (store: string) =>
    expect(await (await (await working(store, [flow])).start(flow)).result()).toEqual({ a: 1 })

  it("is made once when ten processes open it together", async () => {
    const store = await fresh()
    const program = `const flow = workflow("one").step("a", {}, () => 1)
      const engine = await openEngine({ store: args[0], workflows: [flow] })
      await engine.start(flow, null, { key: "k" })
      await engine.close()`
    const outcomes = await Promise.all(Array.from({ length: 10 }, () => runProgram(program, store)))
    expect(outcomes).toEqual(outcomes.map(() => ({ code: 0, stdout: "", stderr: "" })))
    expect(await sql(store, "SELECT id FROM gc_runs")).toHaveLength(1)
    expect((await sql(store, "SELECT version FROM gc_migrations")).map(Number)).toEqual([1])
  })

  it("is no store after an interrupted migration, and a whole one after the next", async () => {
    const [store, whole] = [await fresh(), await fresh()]
    const proxy = await proxyTo(store)
    const moments =
      name === "MySQL" ? [/TABLE gc_beads/, /INDEX gc_beads_live/, /TABLE gc_workers/] : [/create schema/i, /gc_beads/]
    for (const moment of moments) {
      void proxy.loseReply(moment)
      await expect(openEngine({ store: proxy.url })).rejects.toThrow("cannot be used")
      expect(await (await ledgerOn({ store, access: "read" })).committer.store.lastSeq()).toBe(0)
      if (name === "PostgreSQL") expect(await tablesIn(store)).toEqual([])
    }
    await Promise.all([expectWorking(store), expectWorking(whole)])
    expect(await tablesIn(store)).toEqual(await tablesIn(whole))
  })

  it("is not made by reading", async () => {
    const store = await fresh()
    const { committer } = await ledgerOn({ store, access: "read" })
    expect([await committer.store.scan({ order: "oldest" }), await tablesIn(store)]).toEqual([[], []])
  })

  it("is refused, untouched, if a newer version wrote it", async () => {
    const store = await fresh()
    if (name === "PostgreSQL") await sql(store, "CREATE SCHEMA gascity")
    await sql(store, `CREATE TABLE ${name === "MySQL" ? "" : "gascity."}gc_migrations AS SELECT 999 AS version`)
    await expect(openEngine({ store, workflows: [flow] })).rejects.toThrow("format 999, from a newer gascity-ts")
    expect([await tablesIn(store), await sql(store, "SELECT version FROM gc_migrations")]).toEqual([
      ["gc_migrations"],
      [999],
    ])
  })
})
