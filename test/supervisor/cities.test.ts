import { existsSync, readFileSync, rmSync, statSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { lacksTmux } from "../runtimes/stage.ts"
import { proxyTo } from "../stores/proxy.ts"
import { makeCity, makeDirectory } from "../support/city.ts"
import { eventually } from "../support/engine.ts"
import { snapshot } from "../support/snapshot.ts"
import { SERVERS } from "../support/stores.ts"
import { withSupervisor } from "../support/supervisor.ts"
import { isRunning } from "../support/workers.ts"
import { type Status, keeper, pidsIn, result, town, variablesIn } from "./town.ts"

describe("a city under the supervisor", () => {
  it("keeps its agent through the supervisor's death, and is stopped without one", async () => {
    const { city, kill } = withSupervisor(makeDirectory(town(".", lacksTmux ? "subprocess" : "tmux")))
    await result(city, "start")
    const agent = await keeper(city)
    await eventually(async () =>
      expect(await result(city, "status")).toMatchObject({
        running: true,
        health: { usable: true, degraded: false },
        beads: { beads_store: "SQLite" },
        agents: [{ qualified_name: "keeper", running: true }],
      }),
    )

    await kill("SIGKILL")
    expect(await city.ok("status")).toMatch(/Controller: +stopped[^]*keeper is unknown: no supervisor/)
    await city.ok("start")
    await kill("SIGTERM")
    expect([pidsIn(city), isRunning(agent)]).toEqual([[agent], true])

    city.write({ "agents/keeper/agent.toml": "broken =" })
    await result(city, "stop", "--force")
    expect(isRunning(agent)).toBe(false)
    expect(await result(city, "cities")).toMatchObject({ cities: [] })
  })

  it("shares one supervisor with a city that started at the same moment, but no variable, name or fate", async () => {
    const sandbox = makeDirectory({ ...town("a"), ...town("b é") })
    const home = join(sandbox.path, "long".repeat(30))
    const { city } = withSupervisor(sandbox.with({ env: { GC_HOME: home } }), "a", "b é")
    const started = await Promise.all([
      result(city.with({ env: { ONLY_A: "first", GC_AGENT: "caller", GC_RIG: "nowhere" } }), "start", "a"),
      result(city.with({ env: { ONLY_B: "first" } }), "register", "b é", "--name", "other"),
    ])
    expect(started[0]["supervisor_pid"]).toBe(started[1]["supervisor_pid"])
    expect(statSync(join(home, "supervisor")).mode & 0o777).toBe(0o700)
    const [a, b] = await Promise.all([keeper(city, "a"), keeper(city, "b é")])
    expect(
      variablesIn(city, "a")
        .match(/^(ONLY_|GC_AGENT=|GC_RIG=).*/gm)
        ?.toSorted(),
    ).toEqual(["GC_AGENT=keeper", "ONLY_A=first"])
    expect(variablesIn(city, "b é").match(/^ONLY_.*/gm)).toEqual(["ONLY_B=first"])

    const [taken] = await Promise.all([
      city.gc("register", "b é", "--name", "town"),
      result(city.with({ env: { ONLY_A: "second" } }), "restart", "town"),
    ])
    expect(taken).toMatchObject({ code: 1, stderr: expect.stringContaining('already registered as "town"') })
    const again = await keeper(city, "a", 2)
    expect(variablesIn(city, "a")).toContain("ONLY_A=second")

    await result(city, "unregister", "other")
    expect([a, b, again].map(isRunning)).toEqual([false, false, true])
    await result(city, "supervisor stop", "--wait")
    expect(isRunning(again)).toBe(false)
    expect(readFileSync(join(home, "cities.toml"), "utf8").trim()).toBe(
      `[[cities]]\npath = "${sandbox.path}/a"\nname = "town"`,
    )
  })

  it("goes on with its last good config, and beside a city whose store is down, which comes back by itself", async () => {
    const down = { "down/city.toml": '[storage]\nurl = "$STORE_SECRET/gc.db"\n', "down/hunter2": "" }
    const { city } = withSupervisor(makeDirectory({ ...town("good"), ...down }), "good", "down")
    await city.ok("start", "good")
    const withSecret = city.with({ env: { STORE_SECRET: "hunter2" } })
    expect(await withSecret.gc("start", "down")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("keep trying"),
    })
    const agent = await keeper(city, "good")

    city.write(town("good", "subprocess", "[daemon]\nmax_restarts = 'many'\n"))
    expect(await city.gc("reload", "good")).toMatchObject({ code: 1, stderr: expect.stringContaining("city.toml:9:") })
    const [good, bad, cities] = await Promise.all([
      result<Status>(city, "status", "good"),
      result<Status>(city, "status", "down"),
      city.ok("cities"),
    ])
    expect([good.running, bad.running, isRunning(agent)]).toEqual([true, false, true])
    expect(good.health.signals.join()).toMatch(/last good one is in use.*city\.toml:9:/)
    expect(bad.health.signals.join()).toContain("cannot be served")
    expect(cities).toMatch(/^down: .*\[redacted\]/m)

    rmSync(join(city.path, "down/hunter2"))
    city.write(town("good", "subprocess", "[daemon]\nmax_restarts = 9\n"))
    expect(await result(city, "reload", "good")).toMatchObject({ outcome: "applied" })
    const log = join(`${city.path}-home`, "supervisor.log")
    await eventually(() => expect(readFileSync(log, "utf8")).toContain("down: serving"))
    expect(readFileSync(log, "utf8")).not.toContain("hunter2")
  })

  it("is started by gc init, even with no coding agent installed", async () => {
    const { city } = withSupervisor(makeDirectory().with({ env: { PATH: "/nowhere" } }))
    expect(await result(city, "init", "--default-provider", "claude")).toMatchObject({ started: true })
    const again = await city.gc("start")
    expect(again.stdout).toContain("is already running")
    expect(again.stderr).toMatch(/claude.* cannot start: .*needs the program "claude"/)
  })

  it("starts and writes nothing for a bad config, another store, a dry run, a status or a stop", async () => {
    const [city, broken] = [makeDirectory(town()), makeCity({ "agents/a/agent.toml": "\nprovider = 'clod'\n" })]
    const before = snapshot(city.path)
    const [bad, elsewhere, dry, status, stop, unregister, reload] = await Promise.all([
      broken.gc("start"),
      city.gc("start", "--store", "other.db"),
      city.ok("start", "--dry-run"),
      result(city, "status"),
      city.gc("stop"),
      city.gc("unregister"),
      city.gc("reload"),
    ])
    expect(bad).toMatchObject({ code: 1, stderr: expect.stringContaining("agent.toml:2:") })
    expect(elsewhere.stderr).toContain("[storage] url")
    expect(dry).toMatch(/keeper +starts 1 session at once/)
    expect(status).toMatchObject({ running: false, health: { usable: false, signals: ["controller_not_running"] } })
    expect([stop.code, unregister.code, reload.code]).toEqual([0, 1, 1])
    expect(snapshot(city.path)).toEqual(before)
    expect([city, broken].filter(({ path }) => existsSync(`${path}-home`))).toEqual([])
  })
})

describe("a rig's sessions", () => {
  it("show in its status, with why one agent cannot start, and are restarted alone", async () => {
    const agent = (name: string, more: string): string =>
      `[[agent]]\nname = "${name}"\ndir = "shop"\nmin_active_sessions = 1\nstart_command = 'echo $$ >> pids; exec sleep 600'\n${more}\n`
    const more = `[[rigs]]\nname = "shop"\npath = "shop"\n${agent("clerk", "")}${agent("dud", "pre_start = ['echo no shelf >&2; exit 1']")}`
    const { city } = withSupervisor(makeDirectory({ ...town(".", "subprocess", more), "shop/README": "" }))
    expect((await city.gc("start")).stderr).toMatch(/shop\/dud .*no shelf/s)
    const [outside, clerk] = await Promise.all([keeper(city), keeper(city, "shop")])
    expect(await result(city, "rig status", "shop")).toMatchObject({
      agents: [
        { qualified_name: "shop/clerk-1", status: "running", session_id: expect.any(String) },
        { template: "shop/dud" },
      ],
      signals: [expect.stringContaining("no shelf")],
    })
    await city.ok("rig", "restart", "shop")
    await keeper(city, "shop", 2)
    expect([outside, clerk].map(isRunning)).toEqual([true, false])
    expect(await result(city, "rig status", "shop")).toMatchObject({
      agents: [{ qualified_name: "shop/clerk-1" }, { template: "shop/dud" }],
    })
  })
})

describe.each(SERVERS)("a city on $name", (kind) => {
  it("is served from a URL that only gc start had, and its agents are stopped while the server is away", async () => {
    const proxy = await proxyTo(await kind.fresh())
    const files = town(".", "subprocess", '[storage]\nurl = "$STORE"\n')
    const { city, kill } = withSupervisor(makeDirectory(files).with({ env: { STORE: proxy.url } }))
    // Cleaning up blocks this process, in which the proxy runs.
    onTestFinished(() => city.write(town()))
    await city.ok("start")
    const agent = await keeper(city)
    expect(await result(city, "status")).toMatchObject({ running: true, beads: { beads_store: kind.name } })
    await kill()
    proxy.cut()
    const [status, stop] = await Promise.all([result(city, "status"), city.gc("stop", "--force")])
    expect(status).toMatchObject({ partial: true, health: { usable: false } })
    expect(stop).toMatchObject({ code: 0, stderr: expect.stringContaining("stays claimed") })
    expect(isRunning(agent)).toBe(false)
  })
})
