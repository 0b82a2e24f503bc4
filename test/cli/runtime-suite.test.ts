import { execFile } from "node:child_process"
import { readdirSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { GC, cleanEnv, makeDirectory } from "../support/city.ts"
import { NO_SHARED, hasShared, sharedPath } from "../support/shared.ts"
import { SERVERS } from "../support/stores.ts"

const SUITE = sharedPath("conformance/runtime")
const SCENARIOS = hasShared ? readdirSync(SUITE).filter((name) => name.endsWith(".json")) : []

/** One for each control. A scenario is dozens of commands, and each must load a driver and log in to the server. */
const SPREAD =
  /^(check-fail-then-pass|drain-separate|fanout-parallel|graph-gate|retry-transient-then-pass|scope-abort)\./
const ON_SERVERS = process.env["GC_TEST_ALL_SCENARIOS"] ? SCENARIOS : SCENARIOS.filter((name) => SPREAD.test(name))

const expectToPass = async (scenario: string, gc: string, env: NodeJS.ProcessEnv): Promise<void> => {
  const args = [`${SUITE}/run.mjs`, "--gc", gc, "--only", scenario]
  const report = await new Promise<string>((resolve) => {
    execFile(process.execPath, args, { env }, (_, stdout, stderr) => resolve(stdout + stderr))
  })
  expect(report).toMatch(/\n1 passed, 0 failed\n$/)
}

describe("the runtime conformance suite", () => {
  if (!hasShared) it("is played", (context) => context.skip(NO_SHARED))

  const gc = `"${process.execPath}" "${GC}"`
  it.each(SCENARIOS)("plays %s", (scenario) => expectToPass(scenario, gc, cleanEnv))

  for (const { name, fresh } of SERVERS) {
    it.each(ON_SERVERS)(`plays %s on ${name}`, async (scenario) => {
      // The suite takes GC_* out of the environment.
      const { path } = makeDirectory({ gc: `#!/bin/sh\nGC_STORE_URL="$STORE" exec ${gc} "$@"\n` })
      await expectToPass(scenario, `"${join(path, "gc")}"`, { ...cleanEnv, STORE: await fresh() })
    })
  }
})
