import { existsSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { describe, expect, it } from "vitest"
import { makeCity, makeCityOn, type Sandbox } from "../support/city.ts"
import { aborted, eventually, working } from "../support/engine.ts"
import { contentsOf } from "../support/moving.ts"
import { STORES, sql } from "../support/stores.ts"
import { startCity } from "../support/supervisor.ts"
import { isRunning, linesOf } from "../support/workers.ts"
import { workflow } from "../../src/index.ts"

const titles = async (city: Sandbox): Promise<Array<string>> =>
  (await city.json<Array<{ title: string }>>("bd", "list")).map(({ title }) => title).toSorted()

describe.each(STORES)("a backup on $name", ({ fresh }) => {
  it("taken under load restores to a store whose runs finish, and which can be compacted in use", async () => {
    const store = await fresh()
    const city = makeCityOn(store)
    const load = { isOn: true, next: 0 }
    const flow = workflow<number>("count")
      .step("a", {}, ({ input, signal }) => (load.isOn && input < 0 ? aborted(signal) : input + 1))
      .step("b", { needs: ["a"] }, ({ outputs }) => outputs.a + 1)
      .step("c", { needs: ["b"] }, ({ outputs }) => outputs.b + 1)
    const engine = await working(store, [flow])
    const inputs = new Map<string, number>()
    // This one is sure to be claimed in the snapshot, by a worker that the restored store has never heard of.
    inputs.set((await engine.start(flow, -1)).id, -1)
    const keepBusy = async (): Promise<void> => {
      while (load.isOn) {
        const input = load.next++
        const run = await engine.start(flow, input)
        inputs.set(run.id, input)
        await run.result()
        await sleep(10)
      }
    }
    const busy = Promise.all(Array.from({ length: 4 }, keepBusy))
    const file = join(city.path, "safe place", "é.db")
    await city.ok("storage", "backup", file).finally(() => (load.isOn = false))
    await busy
    const later = await engine.start(flow, 0)
    expect([statSync(file).mode & 0o777, readdirSync(join(file, ".."))]).toEqual([0o600, ["é.db"]])
    const [refused] = await Promise.all([
      city.gc("storage", "restore", file, "--force"),
      city.ok("maintenance", "dolt-gc"),
    ])
    expect(refused.stderr).toContain("has a live worker")
    await engine.close()

    await city.ok("storage", "restore", file, "--force")
    const ids = (await sql(store, "SELECT id FROM gc_runs")) as Array<string>
    expect(ids).not.toContain(later.id)
    expect(await sql(store, "SELECT id FROM gc_beads WHERE holder IS NOT NULL")).not.toEqual([])
    const next = await working(store, [flow])
    const results = await Promise.all(ids.map((id) => next.run(id).result()))
    expect(results).toMatchObject(ids.map((id) => ({ c: inputs.get(id)! + 3 })))
    // Each change is in the snapshot with its event, or neither is.
    const closed = (await city.ok("events", "--type=bead.closed")).trim().split("\n")
    expect(closed).toHaveLength(4 * ids.length)
    expect(await city.json("maintenance", "status")).toMatchObject({ faults: [] })
  })
})

describe("gc storage restore", () => {
  it("refuses what is damaged, newer or no backup, and replaces nothing unasked", async () => {
    const city = makeCity()
    const at = (name: string): string => join(city.path, name)
    await city.ok("bd", "create", "Before the backup")
    const { file } = await city.json<{ file: string }>("storage", "backup")
    await city.ok("bd", "create", "After it")
    const [bytes, contents] = [readFileSync(file), await contentsOf(city)]
    writeFileSync(at("short.db"), bytes.subarray(0, bytes.length / 2))
    writeFileSync(at("changed.db"), bytes.toString("latin1").replaceAll("Before", "Bef0re"), "latin1")
    writeFileSync(at("empty.db"), "")
    writeFileSync(at("newer.db"), bytes)
    await sql(at("newer.db"), "INSERT INTO gc_migrations VALUES (99)")
    const refusals = [
      [["restore", "short.db", "-f"], "is damaged"],
      [["restore", "changed.db", "-f"], "does not match its checksum"],
      [["restore", "newer.db", "-f"], "from a newer gascity-ts"],
      [["restore", "empty.db", "-f"], "is not a file that"],
      [["restore", "absent.db", "-f"], "there is no file"],
      [["restore", file], "use --force"],
      [["backup", "city.toml"], "replaces nothing"],
      [["backup", "city.toml/below.db"], "cannot write"],
    ] as const
    expect(await Promise.all(refusals.map(([args]) => city.gc("storage", ...args)))).toMatchObject(
      refusals.map(([, said]) => ({ code: 1, stderr: expect.stringContaining(said) })),
    )
    expect(await contentsOf(city)).toEqual(contents)

    const { replaced } = await city.json<{ replaced: string }>("storage", "restore", file, "--force")
    expect(await titles(city)).toEqual(["Before the backup"])
    // As an interrupted restore leaves it.
    await sql(at(".gc/store/gc.db"), "UPDATE gc_copy SET proven = 0")
    expect((await city.gc("bd", "list")).stderr).toContain("gc storage restore")
    await city.ok("storage", "restore", replaced, "--force")
    expect(await contentsOf(city)).toEqual(contents)
    expect(readFileSync(file).equals(bytes)).toBe(true)
  })

  it("stops a running city, and starts it again with new sessions for the work that the old ones held", async () => {
    const work = `#!/bin/sh\ngc hook --claim > /dev/null; echo $$ >> "$GC_CITY/pids"; exec sleep 600\n`
    const { city } = await startCity(
      makeCity({
        "city.toml":
          '[workspace]\nname = "test-city"\n[session]\nprovider = "subprocess"\n[daemon]\nshutdown_timeout = "10ms"\n',
        "agents/worker/agent.toml": 'start_command = "$GC_CITY/work"\nmax_active_sessions = 2\n',
        work,
      }),
    )
    const pids = join(city.path, "pids")
    const { bead_id } = await city.json<{ bead_id: string }>("sling", "worker", "Long work")
    await eventually(() => expect(existsSync(pids) && linesOf(pids).length).toBe(1))
    await city.ok("storage", "backup", "live.db")
    await city.ok("storage", "restore", "live.db", "--force")
    await eventually(() => expect(linesOf(pids).map(isRunning)).toEqual([false, true]))
    expect(await city.json("bd", "show", bead_id)).toMatchObject([{ status: "in_progress" }])
    expect(await city.json("doctor")).toMatchObject({ warned: 0, failed: 0 })
  })
})

describe("gc maintenance", () => {
  it("gives back a SQLite file's free space, and will not rewrite a damaged one", async () => {
    const city = makeCity()
    const store = join(city.path, ".gc", "store", "gc.db")
    await city.ok("bd", "create", "Kept")
    await sql(store, "CREATE TABLE gone AS SELECT zeroblob(2000000); DROP TABLE gone")
    expect((await city.json("maintenance", "status"))["free_bytes"]).toBeGreaterThan(1_900_000)
    await city.ok("maintenance", "dolt-gc")
    expect([statSync(store).size < 500_000, await titles(city)]).toEqual([true, ["Kept"]])
    await sql(store, "INSERT INTO gc_edges VALUES ('tc-gone', 'tc-too', 'blocks')")
    const failed = await Promise.all([city.gc("maintenance", "status"), city.gc("maintenance", "dolt-gc")])
    for (const { code, stdout, stderr } of failed)
      expect([code, stdout + stderr]).toEqual([1, expect.stringContaining("tc-gone")])
  })
})
