import { readdirSync, readFileSync, statSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { describe, expect, it } from "vitest"
import { connect } from "../../src/adapters/sqlite/driver.ts"
import { openEngine, workflow } from "../../src/index.ts"
import { makeDirectory } from "../support/city.ts"
import { open, working } from "../support/engine.ts"
import { spawnWorker } from "../support/workers.ts"

const flow = workflow("one").step("a", {}, () => 1)
const freshPath = () => join(makeDirectory().path, "runs.db")

const sql = (path: string, text: string) => {
  const handle = connect(path)
  try {
    return text.startsWith("SELECT") ? handle.prepare(text).pluck().all() : handle.exec(text)
  } finally {
    handle.close()
  }
}

describe("a SQLite store", () => {
  it("is refused, untouched, if a newer version wrote it", async () => {
    const { path: dir } = makeDirectory()
    const store = join(dir, "runs.db")
    sql(store, "CREATE TABLE gc_migrations (version INTEGER); INSERT INTO gc_migrations VALUES (999)")
    const before = readFileSync(store)
    await expect(openEngine({ store })).rejects.toThrow(/format 999, from a newer gascity-ts/)
    expect([readdirSync(dir), readFileSync(store)]).toEqual([["runs.db"], before])
  })

  it("is left as it was by a migration that fails half way", async () => {
    const store = freshPath()
    sql(store, "CREATE TABLE gc_workers (theirs)")
    await expect(openEngine({ store })).rejects.toThrow("gc_workers already exists")
    expect(sql(store, "SELECT name FROM sqlite_schema")).toEqual(["gc_workers"])
  })

  it("is refused, untouched, if it is some other file", async () => {
    const text = "These are my notes, and they are long enough to be taken for a header. ".repeat(5)
    const store = join(makeDirectory({ "runs.db": text }).path, "runs.db")
    await expect(openEngine({ store })).rejects.toThrow(`${store} cannot be used: file is not a database`)
    expect(readFileSync(store, "utf8")).toBe(text)
  })

  it("is created once when ten processes open it together", async () => {
    const store = freshPath()
    const workers = Array.from({ length: 10 }, () => spawnWorker(store, "graphs", { graphs: [], log: "" }))
    await Promise.all(workers.map((worker) => worker.started))
    expect(workers.map((worker) => worker.child.exitCode)).toEqual(workers.map(() => null))
    expect(sql(store, "SELECT version FROM gc_migrations")).toEqual([1])
  })

  it("is readable by its owner alone", async () => {
    const store = freshPath()
    await (await open(store)).start(flow)
    expect([store, `${store}-wal`].map((file) => statSync(file).mode & 0o077)).toEqual([0, 0])
  })

  it("shares a file with an application, and waits for its lock without blocking the event loop", async () => {
    const store = freshPath()
    sql(store, "CREATE TABLE orders (id); PRAGMA user_version = 7")
    const engine = await working(store, [flow])
    const app = connect(store).exec("BEGIN IMMEDIATE; INSERT INTO orders VALUES (1)")
    const starting = engine.start(flow)
    expect(await Promise.race([starting, sleep(100, "still waiting")])).toBe("still waiting")
    app.exec("COMMIT").close()
    expect(await (await starting).result()).toEqual({ a: 1 })
    expect(sql(store, "SELECT user_version FROM pragma_user_version")).toEqual([7])
  })

  it("is one store by whichever path it is reached", async () => {
    const [store, link] = [freshPath(), freshPath()]
    await working(store, [flow])
    symlinkSync(store, link)
    expect(await (await (await open(link)).start(flow)).result()).toEqual({ a: 1 })
  })
})
