import { existsSync, lstatSync, readdirSync, renameSync, chmodSync, statSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { makeCity, makeDirectory, type Sandbox } from "../support/city.ts"
import { create, titles } from "../support/ledger.ts"
import { cityBetween, configOf, expectNoPassword, MIGRATE } from "../support/moving.ts"
import { obstruct } from "../support/obstacle.ts"
import { SERVERS, sql, STORES, tablesOf } from "../support/stores.ts"

const PREFLIGHT = ["storage", "preflight", "--to", "$TARGET"]
const freshFile = STORES[0]!.fresh

const expectRefused = async (city: Sandbox, args: ReadonlyArray<string>, message: string): Promise<void> => {
  const config = configOf(city)
  expect(await city.gc(...args)).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining(message) })
  expect(configOf(city)).toBe(config)
}

/** Leaves a store that has its tables, and nothing in them. */
const makeEmpty = (store: string): Promise<string> => cityBetween("unmade.db", store).ok(...MIGRATE)

describe.each(STORES)("gc storage on $name", ({ fresh }) => {
  it("refuses a target that holds other data, or is the source", async () => {
    const [source, target] = [await fresh(), await fresh()]
    const city = cityBetween(source, target)
    await create(city, "Mine")
    await create(city, "Theirs", "--store", target)
    for (const args of [PREFLIGHT, MIGRATE]) {
      await expectRefused(city, args, "holds other data")
      await expectRefused(city.with({ env: { TARGET: source } }), args, "in use already")
    }
    expect(await titles(city, "list", "--store", target)).toEqual(["Theirs"])
  })

  it("refuses while a worker is live at either end, even a frozen one, and makes nothing", async () => {
    const [source, target] = [await fresh(), await fresh()]
    const city = cityBetween(source, target)
    const worker = city.start("worker", "--lease", "100ms")
    await worker.printed("is serving")
    worker.child.kill("SIGSTOP")
    expect(await city.ok(...PREFLIGHT)).toContain("Ready once these workers have stopped: worker-")
    await expectRefused(city, MIGRATE, "has a live worker")
    expect(await tablesOf(target)).toEqual([])
    await expectRefused(cityBetween(await freshFile(), source), MIGRATE, "has a live worker")
    worker.child.kill("SIGKILL")
    expectNoPassword(await worker.finished, source)
    await city.ok(...MIGRATE)
  })

  it("does not switch to a copy that differs", async () => {
    const [source, target] = [await freshFile(), await fresh()]
    const city = cityBetween(source, target)
    const id = await create(city, "Task")
    await city.ok(...MIGRATE, "--store", source)
    await sql(target, "UPDATE gc_beads SET title = 'task'")
    await expectRefused(city, MIGRATE, `differs from the source in beads: title of ${id}`)
    await sql(target, "UPDATE gc_beads SET title = 'Task'")
    expect(await city.json(...MIGRATE)).toMatchObject({ start: "prove" })
    expect(configOf(city)).toContain("${TARGET}")
  })
})

describe.each(SERVERS)("gc storage migrate to $name", ({ fresh }) => {
  it("keeps out a second move, and does not switch if the source is written to meanwhile", async () => {
    const target = await fresh()
    const city = cityBetween(await freshFile(), target)
    const id = await create(city, "Task")
    await makeEmpty(target)
    const obstacle = await obstruct(target, "gc_events")
    const moving = city.start(...MIGRATE)
    await obstacle.met()
    await expectRefused(city, MIGRATE, "another process is copying")
    await city.ok("bd", "update", id, "--title", "Changed")
    await obstacle.remove()
    expect(await moving.finished).toMatchObject({ code: 1, stderr: expect.stringContaining("written to during") })
    expect(configOf(city)).toContain("$STORE")
    await city.ok(...MIGRATE)
    expect(await titles(city, "list")).toEqual(["Changed"])
  })

  it("knows the source by another name", async () => {
    const source = await fresh()
    const city = cityBetween(source, source.replace("postgres:", "postgresql:").replace("mysql:", "mariadb:"))
    await create(city, "Task")
    await expectRefused(city, MIGRATE, "by another name")
  })

  it("warns, without repeating it, of a password that goes into the config", async () => {
    const [city, target] = [makeCity(), await fresh()]
    const moved = await city.gc("storage", "migrate", "--to", target)
    expect(moved).toMatchObject({ code: 0, stderr: expect.stringContaining("warning: --to has a password") })
    expectNoPassword(moved, target)
    expect(configOf(city)).toContain(`[storage]\nurl = "${target}"\n`)
  })
})

describe("the switch", () => {
  it("names a file from the config that sets the store, and keeps that config's link and mode", async () => {
    const city = makeCity({
      "city.toml": 'include = ["etc/store.toml"]\n',
      "etc/store.toml": '[storage]\nurl = "../old.db" # ours\n',
    })
    const [link, real] = [join(city.path, "etc/store.toml"), join(city.path, "etc/real.toml")]
    renameSync(link, real)
    symlinkSync(real, link)
    chmodSync(real, 0o640)
    await create(city, "Task")
    await city.with({ cwd: "etc" }).ok("storage", "migrate", "--to", "../data/new.db")
    expect(await city.json("storage", "status")).toMatchObject({ name: join(city.path, "data/new.db") })
    expect([lstatSync(link).isSymbolicLink(), statSync(real).mode & 0o777]).toEqual([true, 0o640])
    expect(readdirSync(join(city.path, "etc"))).toEqual(["real.toml", "store.toml"])
    expect(configOf(city)).toBe('include = ["etc/store.toml"]\n')
  })

  it("is left to the user when the config did not choose the store", async () => {
    const city = makeCity().with({ env: { GC_STORE_URL: "old.db" } })
    const config = configOf(city)
    await create(city, "Task")
    expect(await city.ok("storage", "migrate", "--to", "new.db")).toContain("set GC_STORE_URL to the new store")
    expect(configOf(city)).toBe(config)
    const directory = makeDirectory()
    await create(directory, "Task", "--store", ".gc/store/gc.db")
    expect(await directory.ok("storage", "migrate", "--to", "new.db")).toContain("there is no city.toml")
  })

  it("is refused for a target or a source that makes no sense", async () => {
    const city = makeCity({ "sub/x": "", "notes.txt": "Not a database. ".repeat(20) })
    const cases: ReadonlyArray<readonly [string, string]> = [
      ["", "--to needs"],
      ["--to $NOWHERE", "NOWHERE, which is not set"],
      ["--to :memory:", "would be lost"],
      ["--to redis://host", "must be a postgres:// or mysql:// URL"],
      ["--to notes.txt", "not a database"],
      ["--to sub", "cannot be used"],
      ["--to new.db --store typo.db", "there is no store"],
      ["postgres://me:secret@host/db", 'unexpected argument "postgres://me:***@host/db"'],
    ]
    for (const [args, message] of cases)
      await expectRefused(city, ["storage", "migrate", ...args.split(" ").filter(Boolean)], message)
    await expectRefused(city.with({ cwd: "sub", env: { TARGET: "new.db" } }), MIGRATE, "Give an absolute path")
    expect(["new.db", ".gc"].filter((name) => existsSync(join(city.path, name)))).toEqual([])
  })
})
