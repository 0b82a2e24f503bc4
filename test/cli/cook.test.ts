import { existsSync, watch } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { makeCity, makeCityOn } from "../support/city.ts"
import { type Shown, create, expectRefusal, show, step, titles, workflow } from "../support/ledger.ts"
import { obstruct } from "../support/obstacle.ts"
import { SERVERS } from "../support/stores.ts"

interface Cooked {
  readonly root_id: string
  readonly id_mapping: Readonly<Record<string, string>>
}

const CHECK = '[steps.check]\nmax_attempts = 2\n[steps.check.check]\nmode = "exec"\npath = "ok.sh"'
const FILES = {
  "formulas/pair.toml": workflow("pair", `[vars]\nv = "1"\n${step("a")}${step("b", 'needs = ["a"]')}`),
  "formulas/checked.toml": workflow("checked", step("a", CHECK)),
  "ok.sh": "#!/bin/sh\n",
}

describe("gc formula cook", () => {
  it("makes the beads, routed to nobody", async () => {
    const city = makeCity(FILES)
    const { root_id, id_mapping } = await city.json<Cooked>("formula", "cook", "pair", "-t", "Mine", "--meta", "k=v")
    expect(Object.keys(id_mapping)).toEqual(["pair", "pair.a", "pair.b"])
    expect(await show(city, root_id)).toMatchObject({ title: "Mine", metadata: { k: "v" } })
    expect(await titles(city, "ready", "--metadata-field", "gc.routed_to=")).toEqual(["a"])
  })

  it("makes an attached bead wait, and reuses the run when asked again", async () => {
    const city = makeCity(FILES)
    const id = await create(city, "Task")
    const { root_id, id_mapping } = await city.json<Cooked>("formula", "cook", "pair", "--attach", id)
    expect(await city.json("formula", "cook", "pair", "--attach", id, "--meta", "k=2")).toMatchObject({
      root_id,
      created: 0,
    })
    expect((await show(city, root_id)).metadata["k"]).toBe("2")
    await expectRefusal(city, ["formula", "cook", "pair", "--attach", id, "--var", "v=2"], root_id)
    await expectRefusal(city, ["formula", "cook", "checked", "--attach", id], root_id)
    expect(await titles(city, "ready")).toEqual(["a"])
    await city.ok("bd", "close", id_mapping["pair.a"]!, id_mapping["pair.b"]!)
    expect(await titles(city, "ready")).toEqual(["Task"])
  })

  it("names the file and key of a misspelling, and with --strict of a key that does nothing", async () => {
    const city = makeCity({
      "formulas/typo.toml": workflow("typo", step("a") + step("b", 'dependson = ["a"]')),
      "formulas/idle.toml": workflow("idle", step("a", 'flavour = "mint"')),
    })
    await expectRefusal(city, ["formula", "cook", "typo"], "typo.toml:10: ")
    await expectRefusal(city, ["formula", "cook", "idle", "--strict"], "flavour")
    expect(existsSync(join(city.path, ".gc"))).toBe(false)
    expect(await city.gc("formula", "cook", "idle")).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/idle\.toml:7: warning: .*flavour/),
    })
  })

  it("leaves a whole run or none when it is killed as it writes, and one run after a retry", async () => {
    const steps = Array.from({ length: 2000 }, (_, n) => step(`s${n}`))
    for (const writes of [1, 2, 4, 8, 32]) {
      const city = makeCity({ "formulas/big.toml": workflow("big", steps.join("")) })
      const id = await create(city, "Task")
      const count = async (): Promise<number> => (await city.json<Array<Shown>>("bd", "list", "--all")).length
      const cooking = city.start("formula", "cook", "big", "--attach", id)
      let seen = 0
      const watcher = watch(join(city.path, ".gc/store"), () => ++seen === writes && cooking.child.kill("SIGKILL"))
      await cooking.finished
      watcher.close()
      // The bead; then also its convoy, the root and the steps.
      expect([1, 2003]).toContain(await count())
      await city.ok("formula", "cook", "big", "--attach", id)
      expect(await count()).toBe(2003)
    }
  })

  it.each(SERVERS)("leaves a whole run or none when it is killed at each table it writes on $name", async (kind) => {
    for (const table of ["gc_beads", "gc_recipes", "gc_runs", "gc_edges", "gc_events"]) {
      const store = await kind.fresh()
      const city = makeCityOn(store, FILES)
      const id = await create(city, "Task")
      const count = async (): Promise<number> => (await city.json<Array<Shown>>("bd", "list", "--all")).length
      const obstacle = await obstruct(store, table)
      const cooking = city.start("formula", "cook", "pair", "--attach", id)
      await obstacle.met()
      cooking.child.kill("SIGKILL")
      await cooking.finished
      await obstacle.remove()
      expect([1, 5], table).toContain(await count())
      await city.ok("formula", "cook", "pair", "--attach", id)
      expect(await count(), table).toBe(5)
    }
  })
})

describe("a run's controls", () => {
  it("cannot be closed by hand, and the run still ends with its true outcome", async () => {
    const city = makeCity(FILES)
    const { root_id, id_mapping } = await city.json<Cooked>("formula", "cook", "checked")
    const control = id_mapping["checked.a"]!
    for (const id of [root_id, control]) {
      await expectRefusal(city, ["bd", "close", id], "Only the engine")
      await expectRefusal(city, ["bd", "update", id, "--set-metadata", "gc.outcome=pass"], "Only the engine")
    }
    expect(await city.ok("convoy", "control", control)).toContain("nothing to do")
    await city.ok("bd", "close", id_mapping["checked.a.iteration.1"]!)
    expect(await city.json("bd", "ready")).toMatchObject([{ id: control }])
    await city.ok("convoy", "control", control)
    expect(await show(city, root_id)).toMatchObject({ status: "closed", metadata: { "gc.outcome": "pass" } })
  })

  it("are run by gc convoy control --serve", async () => {
    const city = makeCity(FILES)
    const { id_mapping } = await city.json<Cooked>("formula", "cook", "checked")
    city.start("convoy", "control", "--serve")
    await city.ok("bd", "close", id_mapping["checked.a.iteration.1"]!)
    await city.start("events", "--follow", "--after", "0", "--type", "run.finished").printed('"outcome":"pass"')
    await expectRefusal(city, ["convoy", "control"], "--serve")
  })
})

describe("gc formula version-check", () => {
  it("exits 1 once the file has changed", async () => {
    const city = makeCity(FILES)
    const { root_id } = await city.json<Cooked>("formula", "cook", "pair")
    expect(await city.json("formula", "version-check", root_id)).toMatchObject({ match: true, formula_name: "pair" })
    city.write({ "formulas/pair.toml": workflow("pair", step("z")) })
    expect(await city.gc("formula", "version-check", root_id)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("has changed"),
    })
    await expectRefusal(city, ["formula", "version-check", await create(city, "Plain")], "gc.formula_hash")
  })
})
