import { execFile } from "node:child_process"
import { readdirSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { GC, cleanEnv } from "../support/city.ts"
import { NO_SHARED, hasShared, sharedPath } from "../support/shared.ts"

const SUITE = sharedPath("conformance/runtime")

describe("the runtime conformance suite", () => {
  if (!hasShared) it("is played", (context) => context.skip(NO_SHARED))

  it.each(hasShared ? readdirSync(SUITE).filter((name) => name.endsWith(".json")) : [])("plays %s", async (name) => {
    const args = [`${SUITE}/run.mjs`, "--gc", `"${process.execPath}" "${GC}"`, "--only", name]
    const report = await new Promise<string>((resolve) => {
      execFile(process.execPath, args, { env: cleanEnv }, (_, stdout, stderr) => resolve(stdout + stderr))
    })
    expect(report).toMatch(/\n[1-9]\d* passed, 0 failed\n$/)
  })
})
