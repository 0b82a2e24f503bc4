import { expect, it } from "vitest"
import { workflow } from "../../src/index.ts"
import { makeCity, makeDirectory } from "../support/city.ts"
import { open } from "../support/engine.ts"

const formula = (steps: string) => `formula = "ship"\nrequires = { formula_compiler = ">=2.0.0" }\n${steps}`

it("says why a run is not moving at each turn, and steers it to its end", async () => {
  const dir = makeDirectory({
    "ship.toml": formula(`
[[steps]]
id = "ship"
title = "Ship"
gate = { type = "signal", id = "approved", timeout = "1h" }
exec = { command = 'cat "$GC_OUTPUTS"; test -e fixed || { echo broken >&2; exit 3; }' }`),
  })
  const id = (await dir.ok("formula", "run", "ship.toml", "--detach")).trim()
  expect(await dir.ok("run", "show", id)).toMatch(/gate-ship waits for the signal "approved", until .* \(in (1h|59m)/)
  expect((await dir.gc("run", "signal", id, "approved", "{oops")).stderr).toContain("must be JSON")
  await dir.ok("run", "pause", id)
  await dir.with({ stdin: '\uFEFF{"by":"qa"}\r\n' }).ok("run", "signal", id, "approved", "-")
  expect(await dir.json("run", "show", id)).toMatchObject({ state: "paused", waiting: [{ kind: "resume" }] })
  await dir.ok("run", "resume", id)
  expect(await dir.ok("run", "show", id)).toContain("ship waits for a worker that runs commands")

  const logs = dir.start("run", "logs", id, "--follow")
  dir.start("worker")
  const { stdout } = await logs.finished
  expect(stdout.replaceAll(/^\S+ /gm, "")).toBe(
    'ship stdout: {"gate-ship":{"by":"qa"}}\nship stderr: broken\nship failure: The command exited with 3.\n',
  )
  dir.write({ fixed: "" })
  await dir.ok("run", "retry", id)
  expect(await dir.ok("run", "logs", id, "-f")).not.toContain("broken")
  expect(await dir.json("run", "cancel", id)).toMatchObject({ state: "passed", changed: false })
})

it("looks into a library run's children for what it waits for", async () => {
  const dir = makeDirectory()
  const child = workflow("child").step("sign", { gate: { type: "human" } }, () => 1)
  const flow = workflow("parent").child("paper", {}, child, ({ input }) => input)
  const engine = await open(`${dir.path}/runs.db`, flow)
  const run = await engine.start(flow)
  await engine.work()
  await expect
    .poll(() => dir.ok("run", "show", run.id, "--store", "runs.db"), { timeout: 60_000 })
    .toContain("paper/gate-sign waits for someone")
  await dir.ok("run", "cancel", run.id, "--store", "runs.db")
  await expect(run.result()).rejects.toThrow("cancelled")
})

it("lists gates, ends those that are due with no worker, and resolves the rest by hand", async () => {
  const step = (id: string, gate: string) => `[[steps]]\nid = "${id}"\ntitle = "${id}"\ngate = { ${gate} }\n`
  const city = makeCity({
    "formulas/ship.toml": formula(
      step("soak", 'type = "timer", timeout = "1ms"') +
        step("late", 'type = "gh:run", id = "ci.yml", timeout = "1ms"') +
        step("ask", 'type = "human"'),
    ),
  })
  await city.ok("formula", "cook", "ship")
  const gates = await city.json<Array<{ id: string; await_type: string }>>("bd", "gate", "list")
  expect(gates.map((gate) => gate.await_type)).toEqual(["timer", "gh:run", "human"])
  expect(await city.json("bd", "gate", "check", "--type=timer")).toEqual({ checked: 1, resolved: 1, escalated: 0 })
  expect((await city.gc("bd", "gate", "check", "--type=gh", "--escalate")).stderr).toContain("within 1ms")
  expect((await city.gc("bd", "gate", "resolve", gates[1]!.id)).stderr).toContain("has closed already")
  await city.ok("bd", "gate", "resolve", gates[2]!.id, "--reason", "Looks good")
  const ready = await city.json<Array<{ title: string }>>("bd", "ready")
  expect(ready.map(({ title }) => title)).toEqual(["soak", "ask"])
})
