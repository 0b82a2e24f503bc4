import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import * as Effect from "effect/Effect"
import { build } from "esbuild"
import fc from "fast-check"
import { expect, inject, it } from "vitest"
import { type EngineServices, engineLayer } from "../../src/adapters/layer.ts"
import { readCity } from "../../src/city/config/city.ts"
import { sling } from "../../src/city/sling/sling.ts"
import { listBeads } from "../../src/engine/read/beads.ts"
import { makeCityOn } from "../support/city.ts"
import { eventually } from "../support/engine.ts"
import { STORES } from "../support/stores.ts"
import { startCity } from "../support/supervisor.ts"
import { isRunning } from "../support/workers.ts"

const WORKFLOWS = 200

const FLOW = `formula = "flow"\nrequires = { formula_compiler = ">=2.0.0" }
  [[steps]]\nid = "write"\ntitle = "Write"\nretry = { max_attempts = 1 }
  [[steps]]\nid = "merge"\ntitle = "Merge"\nneeds = ["write"]\nmetadata = { "gc.run_target" = "merger" }`

it.each(STORES.slice(0, 2))(
  "loses and doubles nothing on $name while agents and the supervisor are killed",
  async ({ fresh }) => {
    const [store, outfile] = [await fresh(), join(inject("build"), `agent-${Math.random().toString(36).slice(2)}.mjs`)]
    const entryPoints = [fileURLToPath(new URL("./agent.ts", import.meta.url))]
    await build({
      entryPoints,
      outfile,
      bundle: true,
      platform: "node",
      format: "esm",
      external: ["better-sqlite3*", "pg", "mysql2", "graphile-worker"],
    })
    const command = `start_command = "exec '${process.execPath}' '${outfile}'"\nlifecycle = "one_shot"\n`
    const sandbox = makeCityOn(store, {
      "agents/writer/agent.toml": `${command}max_active_sessions = 2`,
      "agents/merger/agent.toml": `${command}max_active_sessions = 1`,
      "formulas/flow.toml": FLOW,
    })
    sandbox.write({
      "city.toml": `${readFileSync(join(sandbox.path, "city.toml"), "utf8")}[daemon]\nmax_restarts = 0\nrestart_window = "1s"`,
    })
    const run = <A>(effect: Effect.Effect<A, unknown, EngineServices>) =>
      Effect.runPromise(Effect.provide(effect, engineLayer({ store })))
    const place = { city: readCity(sandbox.path), rig: undefined }
    const request = { target: "writer", subject: { kind: "formula", formula: "flow" }, vars: {} } as Parameters<
      typeof sling
    >[1]
    await run(Effect.replicateEffect(sling(place, request, "test"), WORKFLOWS, { concurrency: 20 }))
    const { city, kill } = await startCity(sandbox)

    const file = join(sandbox.path, "trail")
    const trail = () =>
      (existsSync(file) ? readFileSync(file, "utf8").trim().split("\n") : []).map((line) => line.split(" "))
    const done = () => trail().filter(([what]) => what === "worked").length
    // Each blow falls after a seeded amount of progress, so a slow machine gets as many as a quick one.
    const blows = fc.sample(fc.record({ after: fc.noBias(fc.integer({ min: 8, max: 40 })), ms: fc.nat(30) }), {
      seed: 6,
      numRuns: 60,
    })
    let [mark, count] = [0, 0]
    for (const { after, ms } of blows) {
      if ((mark += after) >= 2 * WORKFLOWS) break
      await eventually(() => expect(done()).toBeGreaterThanOrEqual(mark))
      await sleep(ms)
      const victim = trail().findLast(([what]) => what === "began")![1]!
      if (count % 3 === 2) await kill()
      if (count % 6 !== 5 && isRunning(victim)) process.kill(Number(victim), "SIGKILL")
      if (count++ % 3 === 2) await city.ok("start")
    }
    expect(count).toBeGreaterThan(10)

    const beads = await eventually(async () => {
      expect(done()).toBeGreaterThanOrEqual(2 * WORKFLOWS)
      const all = (await run(listBeads({ order: "oldest" }))).filter(({ runId }) => runId !== null)
      expect(all.filter(({ status }) => status !== "closed").map(({ id }) => id)).toEqual([])
      return all
    })
    expect(beads.filter(({ id, runId }) => id === runId).map(({ metadata }) => metadata["gc.outcome"])).toEqual(
      Array(WORKFLOWS).fill("pass"),
    )
    const steps = beads.filter(({ step }) => step?.action.kind === "work")
    expect(steps).toHaveLength(2 * WORKFLOWS)
    const lines = trail()
    for (const { id, metadata } of steps) {
      // Whoever began it last closed it, and nobody touched it after losing it.
      const own = lines.filter((line) => line[2] === id)
      let holder = ""
      for (const [what, pid] of own) expect(what === "began" ? (holder = pid!) : holder, id).toBe(pid)
      expect(metadata["by"], id).toBe(holder)
      expect(own.filter(([what]) => what === "closed").length, id).toBeLessThanOrEqual(1)
    }
    await city.ok("stop")
    expect(lines.filter(([what, pid]) => what === "born" && isRunning(pid!))).toEqual([])
  },
  300_000,
)
