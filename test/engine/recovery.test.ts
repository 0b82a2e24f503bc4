import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { faults } from "../fixtures/faults.ts"
import { makeDirectory } from "../support/city.ts"
import { eventually, formulaWith, open } from "../support/engine.ts"
import { STORES } from "../support/stores.ts"
import { isRunning, linesOf, spawnWorker } from "../support/workers.ts"

describe.each(STORES)("recovery on $name", ({ fresh }) => {
  const stage = async (formula?: string) => {
    const [store, log] = [await fresh(), join(makeDirectory().path, "log")]
    return {
      flows: await faults({ log, who: "client", formula }),
      client: await open(store),
      worker: (who: string, options = {}) => spawnWorker(store, "faults", { log, who, formula }, options),
      lines: () => linesOf(log),
      logged: (text: string) => eventually(() => expect(linesOf(log).join("\n")).toContain(text)),
    }
  }
  const AN_HOUR = 3_600_000

  it.each(["before", "after"])(
    "runs a killed worker's step again, on a worker that started %s the kill",
    async (when) => {
      const { flows, client, worker, lines, logged } = await stage()
      const victim = worker("victim", { leaseMs: AN_HOUR })
      const run = await client.start(flows.hangs)
      await logged("victim middle")
      if (when === "before") await worker("heir").started
      await victim.kill()
      if (when === "after") worker("heir")
      expect(await run.result()).toEqual({ before: "victim", middle: "heir", after: "heir" })
      const key = lines()[1]!.split(" ")[3]
      expect(lines()).toEqual(["victim before", `victim middle 1 ${key}`, `heir middle 1 ${key}`, "heir after"])
    },
  )

  it("takes a frozen worker's step when its lease ends, aborts it when it thaws, and keeps one result", async () => {
    const { flows, client, worker, lines, logged } = await stage()
    const victim = worker("victim", { leaseMs: 1000 })
    const run = await client.start(flows.hangs)
    await logged("victim middle")
    // A worker frozen inside a commit would hold the store's lock, so it freezes itself between two.
    victim.child.send("freeze")
    const heir = worker("heir")
    expect(await run.result()).toMatchObject({ middle: "heir", after: "heir" })
    await heir.kill()
    victim.child.kill("SIGCONT")
    await logged("victim aborted")
    expect(await (await client.start(flows.blocks, 0)).result()).toEqual({ busy: "victim" })
    expect(await client.run(run.id).result()).toMatchObject({ middle: "heir", after: "heir" })
    expect(lines()).not.toContain("victim after")
  })

  it("does not run a step twice because its handler blocks the event loop", async () => {
    const { flows, client, worker, lines } = await stage()
    await Promise.all([worker("one").started, worker("two").started])
    await (await client.start(flows.blocks, 2500)).result()
    expect(lines()).toHaveLength(1)
  })

  it("accepts a silent worker's late result if nobody has claimed the step again", async () => {
    const { flows, client, worker, lines, logged } = await stage()
    worker("slow", { leaseMs: 300 })
    const run = await client.start(flows.blocks, 3000)
    await logged("slow busy")
    await client.work()
    expect(await run.result()).toEqual({ busy: "slow" })
    expect(lines()).toEqual(["slow busy"])
  })

  it("fails a step that keeps killing its worker, and none of those that died with it", async () => {
    const { flows, client, worker } = await stage()
    const runs = await Promise.all(["a", "kills", "b", "c"].map((input) => client.start(flows.poison, input)))
    const results = Promise.allSettled(runs.map((run) => run.result()))
    let deaths = 0
    while (await Promise.race([worker("any").exited.then(() => true), results.then(() => false)])) deaths++
    expect((await results).map((result) => result.status)).toEqual(["fulfilled", "rejected", "fulfilled", "fulfilled"])
    await expect(runs[1]!.result()).rejects.toThrow("died or hung 5 times")
    expect(deaths).toBe(5)
  })

  it("ends a killed worker's command before it runs that again", async () => {
    const { dir } = await formulaWith(`steps = [{ id = "a", title = "A", exec.command = ["DIR/step.sh"] }]`, {
      "step.sh": `#!/bin/sh
        if test -e DIR/pid; then ps -o state= -p $(cat DIR/pid) | grep -v Z > DIR/overlap; exit 0; fi
        setsid sleep 600 & echo $! > DIR/pid; wait`,
    })
    const { flows, client, worker } = await stage(join(dir, "flow.toml"))
    const victim = worker("victim")
    const run = await client.start(flows.formula!)
    await eventually(() => expect(linesOf(join(dir, "pid"))).toHaveLength(1))
    await victim.kill()
    worker("heir")
    await run.result()
    expect([linesOf(join(dir, "overlap")), isRunning(linesOf(join(dir, "pid"))[0]!)]).toEqual([[], false])
  })
})
