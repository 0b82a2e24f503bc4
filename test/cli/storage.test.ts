import { existsSync } from "node:fs"
import { delimiter, join } from "node:path"
import { describe, expect, it } from "vitest"
import { GC, makeCity, makeCityOn, makeDirectory } from "../support/city.ts"
import { breaches } from "../support/contract.ts"
import { create, show, step, titles, workflow } from "../support/ledger.ts"
import { contentsOf, expectNoPassword } from "../support/moving.ts"
import { obstruct } from "../support/obstacle.ts"
import { hasShared } from "../support/shared.ts"
import { SERVERS, sql, STORES, tablesOf } from "../support/stores.ts"

const CHECK = '[steps.check]\nmax_attempts = 1\n[steps.check.check]\nmode = "exec"\npath = "judge.sh"'
const FILES = {
  "bin/gc": `#!/bin/sh\nexec "${process.execPath}" "${GC}" "$@"\n`,
  "judge.sh": '#!/bin/sh\ntest -z "$STORE" && gc bd show "$GC_BEAD_ID"\n',
  "formulas/auto.toml": workflow("auto", step("a", 'exec = { command = "true" }', CHECK)),
  "formulas/manual.toml": workflow("manual", step("a", CHECK)),
}

describe("[storage] url", () => {
  it("is read from the config's directory, after --store and GC_STORE_URL", async () => {
    const config = '[storage]\nurl = "${DIR}/$NAME.db"\n[storage.classes]\ngraph = "infra"\n[storage.bindings.infra]\n'
    const city = makeCity({ "city.toml": config, "sub/x": "" }).with({ cwd: "sub", env: { DIR: "data", NAME: "a" } })
    await create(city, "Task")
    expect(existsSync(join(city.path, "data/a.db"))).toBe(true)
    const named = city.with({ env: { GC_STORE_URL: "b.db", NAME: "" } })
    expect(await named.json("storage", "status")).toMatchObject({ origin: "GC_STORE_URL", exists: false })
    expect(await titles(named, "list", "--store", "../data/a.db")).toEqual(["Task"])
  })

  it("names the line of a variable that is not set, unless that may be part of a password", async () => {
    const city = makeCity({ "city.toml": '\n[storage]\nurl = "postgres://me:$SECRET@host/db"' })
    expect((await city.gc("bd", "list")).stderr).toMatch(/city\.toml:3: storage\.url uses .* SECRET, which is not set/)
    city.write({ "city.toml": '[storage]\nurl = "postgres://me:open$sesame@host/db"' })
    const { stderr } = await city.gc("bd", "list")
    expect([stderr.includes("%24"), stderr.includes("sesame")]).toEqual([true, false])
  })

  it("never takes a mistyped URL for a file", async () => {
    const refused = await makeCityOn("postgres:/me:sesame@host/db").gc("bd", "create", "Task")
    expect([refused.code, refused.stderr.includes("sesame")]).toEqual([1, false])
  })
})

describe.each(STORES)("a city on $name", ({ name, fresh }) => {
  it("gets no store from a read, or from a write that is refused", async () => {
    const store = await fresh()
    const city = makeCityOn(store)
    for (const args of ["bd list", "events --watch --timeout 1ms", "storage status", "beads health"])
      await city.ok(...args.split(" "))
    expect((await city.gc("bd", "create", "x", "--parent", "tc-none")).code).toBe(1)
    expect(await tablesOf(store)).toEqual([])
    const follower = city.start("events", "--follow", "--after", "0")
    for (const title of ["First", "Second"]) await create(city, title)
    await follower.printed("Second")
    expect(await titles(city, "list")).toEqual(["First", "Second"])
  })

  it("keeps each of ten first writes that come at once", async () => {
    const city = makeCityOn(await fresh())
    const names = Array.from({ length: 10 }, (_, n) => `t${n}`)
    await Promise.all(names.map((title) => create(city, title)))
    expect((await titles(city, "list")).toSorted()).toEqual(names)
  })

  it("is refused, untouched, if a newer version wrote its store", async () => {
    const store = await fresh()
    const city = makeCityOn(store)
    await create(city, "Task")
    await sql(store, "INSERT INTO gc_migrations VALUES (999)")
    for (const args of ["bd list", "bd create x", "worker", "beads health", "storage migrate --to new.db"]) {
      const refused = await city.gc(...args.split(" "))
      expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("format 999, from a newer") })
    }
    expect(await sql(store, "SELECT title FROM gc_beads")).toEqual(["Task"])
  })

  it.each(["STORE", "GC_STORE_URL"])("runs check scripts that call gc, on the store in %s", async (variable) => {
    const store = await fresh()
    const base = variable === "STORE" ? makeCityOn(store, FILES) : makeCity(FILES)
    const PATH = [join(base.path, "bin"), process.env["PATH"]].join(delimiter)
    const city = base.with({ env: { PATH, [variable]: store } })
    const watched = await city.ok("formula", "run", "auto")
    const cooked = await city.json<{ root_id: string; id_mapping: Record<string, string> }>("formula", "cook", "manual")
    await city.ok("bd", "close", cooked.id_mapping["manual.a.iteration.1"]!)
    expect(await city.ok("convoy", "control", cooked.id_mapping["manual.a"]!)).toContain("Processed")
    expect((await show(city, cooked.root_id)).metadata["gc.outcome"]).toBe("pass")
    const stored = await sql(store, "SELECT settings FROM gc_runs")
    expectNoPassword([watched, await contentsOf(city), stored, await city.ok("storage", "status")].join(), store)
  })

  it("says that it is healthy, in upstream's shape", async () => {
    const city = makeCityOn(await fresh())
    await create(city, "Task")
    expect(await city.ok("beads", "health")).toContain(`(${name})`)
    expect(await city.ok("beads", "health", "--quiet")).toBe("")
    const health = await city.json("beads", "health")
    expect(health).toMatchObject({ city_path: city.path, status: "healthy", exists: true })
    if (hasShared) expect(breaches("beads/health", health)).toEqual([])
  })
})

describe.each(SERVERS)("gc on $name", ({ name, fresh }) => {
  it("resumes a run after Ctrl-C, with a hint that holds no password", async () => {
    const store = await fresh()
    const directory = makeDirectory({
      "f.toml": workflow("f", step("a", 'exec = { command = "test -e go || sleep 600" }')),
    })
    const first = directory.start("formula", "run", "f.toml", "--store", store)
    await first.printed("▶ a")
    first.child.kill("SIGINT")
    expect(await first.finished).toMatchObject({ code: 130, stderr: expect.stringContaining("the same --store") })
    expectNoPassword(await first.finished, store)
    directory.write({ go: "" })
    expect(await directory.ok("formula", "run", "f.toml", "--store", store)).toMatch(/^Resuming run/)
    expect(existsSync(join(directory.path, ".gc"))).toBe(false)
  })

  it("gives one line for a wrong password, without it", async () => {
    const wrong = Object.assign(new URL(await fresh()), { password: "not-the-password" }).href
    const commands = ["beads health", "worker", "bd create x", "events --watch --timeout 1ms"]
    const outcomes = await Promise.all([
      ...commands.map((args) => makeCityOn(wrong).gc(...args.split(" "))),
      makeCity().gc("storage", "migrate", "--to", wrong),
    ])
    for (const outcome of outcomes) {
      expect(outcome).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(/^.* cannot be used: .*\n$/) })
      expectNoPassword(outcome, wrong)
    }
  })

  it("has no store after a migration that is killed before its last step, and makes it with the next write", async () => {
    const store = await fresh()
    const city = makeCityOn(store)
    if (name === "PostgreSQL") await sql(store, "CREATE SCHEMA gascity")
    await sql(
      store,
      `CREATE TABLE ${name === "PostgreSQL" ? "gascity." : ""}gc_migrations (version BIGINT PRIMARY KEY)`,
    )
    const obstacle = await obstruct(store, "gc_migrations")
    const first = city.start("bd", "create", "Lost")
    await obstacle.met()
    first.child.kill("SIGKILL")
    await first.finished
    expect(await city.json("beads", "health")).toMatchObject({ exists: false })
    await obstacle.remove()
    await create(city, "Kept")
    expect(await titles(city, "list")).toEqual(["Kept"])
  })
})
