import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { type Sandbox, makeCity, makeDirectory } from "../support/city.ts"
import { create, show, step, workflow } from "../support/ledger.ts"

const exec = (command: string): string => `exec = { command = '''${command}''' }`
const log = (directory: Sandbox): string => readFileSync(join(directory.path, "log"), "utf8")

/** Its second step hangs until the file `go` exists. */
const SLOW = {
  "slow.toml": workflow(
    "slow",
    step("first", exec("echo first >> log")) +
      step("second", 'needs = ["first"]', exec("test -e go || sleep 600; echo second >> log")),
  ),
}

describe("gc formula run", () => {
  it("runs a file with no city, showing a check that fails and then passes", async () => {
    const check = '[steps.check]\nmax_attempts = 2\n[steps.check.check]\nmode = "exec"\npath = "judge.sh"'
    const directory = makeDirectory({
      "f.toml": workflow("f", `[vars]\nwho = ""\n${step("draft", exec('echo "for $GC_VAR_WHO"'), check)}`),
      "judge.sh": '#!/bin/sh\ntest "$GC_ITERATION" = 2 || { echo too short; exit 1; }\n',
    })
    const { code, stdout, stderr } = await directory.gc("formula", "run", "f.toml", "--param", "who=ada")
    expect([code, stderr]).toEqual([0, ""])
    expect(stdout.split("\n").filter((line) => !line.startsWith("▶"))).toEqual([
      expect.stringMatching(/^Started run gc-/),
      "✓ draft.iteration.1  draft",
      "    for ada",
      "↻ draft  the check failed, so the work is done again",
      "    too short",
      "✓ draft.iteration.2  draft",
      "    for ada",
      "✓ draft  draft",
      expect.stringMatching(/^f passed in/),
      "",
    ])
    expect(await directory.ok("bd", "list", "--all")).toContain("draft")
  })

  it("exits 1 when a step fails, and goes on past it only with --keep-going", async () => {
    const body = step("bad", exec("echo broke >&2; exit 3")) + step("next", 'needs = ["bad"]', exec("echo 42"))
    const directory = makeDirectory({ "formulas/f.toml": workflow("f", body) })
    const { code, stdout, stderr } = await directory.gc("formula", "run", "f")
    expect(code).toBe(1)
    expect(stdout).toMatch(/✗ bad {2}bad\n {4}broke\n[^]*- next {2}next {2}\(skipped\)/)
    expect(stderr).toMatch(/^f failed in .* at step bad/)
    const kept = await directory.gc("formula", "run", "f", "--keep-going", "--json")
    expect(JSON.parse(kept.stdout)).toMatchObject({
      ok: false,
      state: "failed",
      outputs: { next: 42 },
      error: { exit_code: 1 },
    })
  })

  it.each([
    ["SIGINT", 130],
    ["SIGKILL", null],
  ] as const)("resumes after %s, without doing finished steps again", async (signal, code) => {
    const directory = makeDirectory(SLOW)
    const first = directory.start("formula", "run", "slow.toml")
    await first.printed("▶ second")
    first.child.kill(signal)
    expect((await first.finished).code).toBe(code)
    directory.write({ go: "" })
    expect(await directory.ok("formula", "run", "slow.toml")).toMatch(/^Resuming run/)
    expect(log(directory)).toMatch(/^first\n(second\n)+$/)
    expect(await directory.ok("formula", "run", "slow.toml")).toMatch(/^Started run/)
  })

  it("waits at a gate, saying how to open it", async () => {
    const directory = makeDirectory({
      "f.toml": workflow("f", step("ship", exec("true"), 'gate = { type = "human" }')),
    })
    const running = directory.start("formula", "run", "f.toml")
    await running.printed("waits for: gc bd close")
    const [gate] = await directory.json<[{ id: string }]>("bd", "list", "-t", "gate")
    await directory.ok("bd", "close", gate.id)
    expect((await running.finished).code).toBe(0)
  })

  it("runs and writes nothing for a dry run or a bad formula", async () => {
    const directory = makeDirectory({ ...SLOW, "bad.toml": workflow("bad", step("a", 'needs = ["b"]')) })
    expect(await directory.ok("formula", "run", "slow.toml", "--dry-run")).toContain("echo first")
    for (const args of [["bad.toml"], ["gone.toml"], ["slow.toml", "-c0"], ["--resume", "gc-none"], []]) {
      expect((await directory.gc("formula", "run", ...args)).code).toBe(1)
    }
    expect([".gc", "log"].filter((name) => existsSync(join(directory.path, name)))).toEqual([])
  })

  it("works on a bead, in the city's directory", async () => {
    const city = makeCity({
      "formulas/f.toml": workflow("f", step("a", exec("echo $GC_VAR_ISSUE > log"))),
      "sub/x": "",
    })
    const id = await create(city, "Task")
    await city.with({ cwd: "sub" }).ok("formula", "run", "f", "--bead", id)
    expect(log(city)).toBe(`${id}\n`)
  })
})

describe("gc worker", () => {
  it("does a detached run in a named store, and stops on SIGTERM", async () => {
    const directory = makeDirectory({ ...SLOW, go: "" }).with({ env: { GC_STORE_URL: "runs.db" } })
    const worker = directory.start("worker")
    await worker.printed("is serving")
    const id = (await directory.ok("formula", "run", "slow.toml", "--detach")).trim()
    await directory.ok("events", "--watch", "--after", "0", "--type", "run.finished", "--timeout", "1h")
    expect((await show(directory, id)).metadata["gc.outcome"]).toBe("pass")
    expect(await directory.json("formula", "run", "--resume", id)).toMatchObject({ state: "passed" })
    expect(log(directory)).toBe("first\nsecond\n")
    worker.child.kill("SIGTERM")
    expect(await worker.finished).toMatchObject({ code: 143, stderr: "" })
  })
})
