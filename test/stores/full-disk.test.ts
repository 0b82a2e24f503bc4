import { describe, expect, it } from "vitest"
import { connect, driverOf, type Handle } from "../../src/adapters/sqlite/driver.ts"
import { type EngineOptions, workflow } from "../../src/index.ts"
import { eventually, latch } from "../support/engine.ts"
import { sql, type StoreKind, STORES } from "../support/stores.ts"
import { engineOn } from "./application.ts"
import { skippingTime } from "./time.ts"

interface Disk {
  readonly source: EngineOptions["store"]
  readonly fill: () => Promise<unknown>
  readonly free: () => Promise<unknown>
}

/** SQLite really runs out of pages. A server gives the error that it gives when it has, half way through a commit. */
const DISKS: Record<StoreKind["name"], (store: string) => Disk> = {
  SQLite(store) {
    // The engine makes its connection with the class of the one that it is given.
    const theirs = connect(store)
    const [Driver, handles] = [driverOf(theirs), [] as Array<Handle>]
    theirs.constructor = function (...args: ConstructorParameters<typeof Driver>) {
      return handles[handles.push(new Driver(...args)) - 1]
    }
    const limit = async (pages: number) => handles[0]!.pragma(`max_page_count = ${pages}`)
    return { source: theirs.close(), fill: () => limit(1), free: () => limit(1e9) }
  },
  PostgreSQL: (store) => ({
    source: store,
    fill: () =>
      sql(store, "CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'").then(() =>
        sql(store, "CREATE TRIGGER no BEFORE INSERT ON gc_events EXECUTE FUNCTION no()"),
      ),
    free: () => sql(store, "DROP TRIGGER no ON gc_events"),
  }),
  MySQL: (store) => ({
    source: store,
    fill: () =>
      sql(
        store,
        `CREATE TRIGGER no BEFORE INSERT ON gc_events FOR EACH ROW
        SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1114, MESSAGE_TEXT = 'The table is full'`,
      ),
    free: () => sql(store, "DROP TRIGGER no"),
  }),
}

describe.each(STORES)("a full disk on $name", ({ name, fresh }) => {
  it("fails a start whole, and keeps a step's result until there is room for it", async () => {
    const skip = skippingTime()
    const [store, started, finish, large] = [await fresh(), latch(), latch(), "x".repeat(100_000)]
    let calls = 0
    const flow = workflow("large").step("a", {}, () => (calls++, started.open(), finish.opened.then(() => large)))
    const disk = DISKS[name](store)
    const engine = await engineOn(disk.source, flow)
    await engine.work()
    const run = await engine.start(flow)
    await started.opened

    await disk.fill()
    finish.open()
    let failure: unknown
    engine.start(flow, large).catch((error: unknown) => (failure = error))
    await eventually(() => {
      skip(10_000)
      expect(failure).toMatchObject({ name: "StoreError", message: expect.stringContaining("full") })
      expect(engine.warnings.join()).toContain("is not stored yet")
    })
    expect((await run.status()).state).toBe("running")

    await disk.free()
    expect([await run.result(), calls]).toEqual([{ a: large }, 1])
    expect(await sql(store, "SELECT DISTINCT run_id FROM gc_beads")).toEqual([run.id])
  })
})
