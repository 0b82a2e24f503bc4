import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import * as Effect from "effect/Effect"
import { describe, expect, expectTypeOf, inject, it, onTestFinished } from "vitest"
import { z } from "zod"
import { type City, type CityOptions, openCity } from "../../src/city/index.ts"
import { cityLayer, Orders, Runtime, Store } from "../../src/effect.ts"
import { RunFailed, workflow } from "../../src/index.ts"
import { openTestEngine } from "../../src/testing.ts"
import { GC, makeDirectory, type Sandbox } from "../support/city.ts"
import { eventually } from "../support/engine.ts"
import { STORES } from "../support/stores.ts"
import { startCity } from "../support/supervisor.ts"

/** It answers wrongly until it is told why, and keeps each task that it was given. */
const AGENT = `#!/bin/sh
gc() { "${process.execPath}" "${GC}" "$@"; }
while id=$(gc hook --claim --drain-ack --json | sed -n 's/.*"bead_id":"\\([^"]*\\)".*/\\1/p'); [ -n "$id" ]; do
  gc bd show "$id" | tee -a "$GC_CITY/tasks" | grep -q "did not pass" && stars=5 || stars='"five"'
  gc bd update "$id" --set-metadata gc.output_json="{\\"stars\\":$stars}" --set-metadata gc.outcome=pass --status closed
done
`

const makeTown = (): Sandbox =>
  makeDirectory({
    "city.toml":
      '[session]\nprovider = "subprocess"\n[[agent]]\nname = "critic"\ndir = "desk"\nstart_command = "$GC_CITY/agent.sh"\n',
    "agent.sh": AGENT,
    "formulas/rate.toml":
      'formula = "rate"\n[requires]\nformula_compiler = ">=2.0.0"\n[[steps]]\nid = "rate"\ntitle = "Rate {{what}}"\n',
    "orders/tidy.toml": '[order]\ntrigger = "manual"\nexec = "true"\n',
  })

const open = async ({ path }: Sandbox, options?: CityOptions): Promise<City> => {
  const city = await openCity({ path, ...options })
  onTestFinished(() => city.close())
  return city
}

const review = workflow("review", { input: z.object({ film: z.string() }) })
  .step("year", {}, () => 1927)
  .agent(
    "verdict",
    { agent: "critic", needs: ["year"], output: z.object({ stars: z.number() }) },
    ({ input, outputs }) => `Rate ${input.film} (${outputs.year})`,
  )
  .step("print", { needs: ["verdict"] }, ({ outputs }) => "*".repeat(outputs.verdict.stars))

describe("a city in an application", () => {
  it("serves its own agents, whose steps take outputs from handlers and give theirs back, checked", async () => {
    const town = makeTown()
    const city = await open(town, { workflows: [review] })
    const serving = await city.serve()
    onTestFinished(() => serving.stop())
    await expect(city.serve()).rejects.toThrow("another process on this machine")
    await city.work()
    const outputs = await (await city.start(review, { film: "{{Metropolis}} $(id)" })).result()
    expectTypeOf(outputs.verdict).toEqualTypeOf<{ stars: number }>()
    expect(outputs).toEqual({ year: 1927, verdict: { stars: 5 }, print: "*****" })
    expect(readFileSync(join(town.path, "tasks"), "utf8")).toMatch(
      /Rate \{\{Metropolis\}\} \$\(id\) \(1927\)[^]*"required":\["stars"\][^]*stars: .*number/,
    )
  })

  it("slings to agents that the supervisor runs, and awaits the run", async () => {
    const city = await open((await startCity(makeTown())).city)
    const run = await city.sling("critic", { formula: "rate" }, { vars: { what: "it" } })
    expect(await run.result()).toEqual({ rate: { stars: "five" } })
  })

  it("keeps text as text, in a run that waits for a stopped city", async () => {
    const town = makeTown()
    const city = await open(town)
    const run = await city.sling("critic", "ab-12345\r\nis no bead")
    expect(await run.status()).toMatchObject({ workflow: "mol-do-work", state: "running" })
    expect(await town.ok("bd", "list")).toContain("ab-12345")
    await run.cancel()
    await expect(run.result()).rejects.toThrow(RunFailed)
    await expect(city.sling("critic", " ")).rejects.toThrow("not empty")
    await expect(city.sling("critic", { bead: "ab-12345" })).rejects.toThrow("ab-12345")
    const typo = workflow("typo").agent("a", { agent: "desk/critik" }, () => "x")
    await expect(open(town, { workflows: [typo] })).rejects.toThrow(/Step "a" of "typo".*Did you mean "desk\/critic"/)
  })

  it.each(STORES)("fails a run whose agent fails, and asks the agent again on a retry, on $name", async (kind) => {
    const store = await kind.fresh()
    const town = makeTown().with({ env: { GC_STORE_URL: store } })
    const ask = workflow("ask")
      .agent("never", { agent: "critic", if: () => false }, () => "Not this")
      .agent("answer", { agent: "critic", gate: { type: "signal" } }, () => "Answer")
    const city = await open(town, { store, workflows: [ask] })
    await city.work()
    const run = await city.start(ask)
    await run.signal("answer")
    const finish = async (...metadata: Array<string>): Promise<void> => {
      const [bead] = await eventually(async () => {
        const ready = await town.json<Array<{ id: string }>>("bd", "ready")
        expect(ready).toMatchObject([{ description: "Answer", metadata: { "gc.routed_to": "desk/critic" } }])
        return ready
      })
      await town.ok(
        "bd",
        "update",
        bead!.id,
        ...metadata.flatMap((pair) => ["--set-metadata", pair]),
        "--status",
        "closed",
      )
    }
    await finish("gc.outcome=fail", "gc.failure_reason=no idea")
    await expect(run.result()).rejects.toMatchObject({ step: "answer", reason: "no idea" })
    await run.retry()
    await finish("gc.outcome=pass", "gc.output_json=42")
    expect(await run.result()).toEqual({ answer: 42 })
  })

  it("lets a stub answer for an agent in tests, under the same schema", async () => {
    const engine = await openTestEngine({ workflows: [review] })
    onTestFinished(() => engine.close())
    engine.stub(review, { verdict: ({ iteration }) => (iteration === 1 ? (null as never) : { stars: iteration }) })
    expect((await (await engine.start(review, { film: "M" })).result()).print).toBe("**")
  })

  it("gives Effect programs its Store, Runtime and Orders", async () => {
    const { path } = makeTown()
    const program = Effect.gen(function* () {
      yield* Runtime
      return [(yield* Store).name, ...(yield* (yield* Orders).list).map(({ order }) => order.name)]
    })
    expect(await Effect.runPromise(Effect.provide(program, cityLayer({ path })))).toEqual([
      join(path, ".gc/store/gc.db"),
      "tidy",
    ])
  })

  it("is a built entry point, none of which the main one loads", () => {
    const lib = join(inject("build"), "lib")
    const reached = new Set(["index.js"])
    for (const name of reached)
      for (const [, next] of readFileSync(join(lib, name), "utf8").matchAll(/(?:from|import) "\.\/([^"]+)"/g))
        reached.add(next!)
    expect(
      [...reached].flatMap((name) => readFileSync(join(lib, name), "utf8").match(/^\/\/ src\/(city|cli)\/.*/gm) ?? []),
    ).toEqual([])
    const code = `const city = await (await import("${pathToFileURL(join(lib, "city.js")).href}")).openCity()
      console.log((await (await city.sling("critic", "Hello")).status()).workflow)
      await city.close()`
    const options = { cwd: makeTown().path, env: {}, encoding: "utf8" } as const
    expect(execFileSync(process.execPath, ["--input-type=module", "-e", code], options)).toBe("mol-do-work\n")
  })
})
