// Tests run the real build, in a directory of their own so that dist/ may change under them.
import { execFileSync } from "node:child_process"
import { mkdirSync, mkdtempSync, rmSync } from "node:fs"
import { join } from "node:path"
import type { TestProject } from "vitest/node"

declare module "vitest" {
  interface ProvidedContext {
    /** Laid out like dist/. */
    build: string
  }
}

export const setup = (project: TestProject): (() => void) => {
  const cache = join(project.config.root, "node_modules", ".cache")
  mkdirSync(cache, { recursive: true })
  const out = mkdtempSync(join(cache, "test-build-"))
  const build = (): void => void execFileSync(process.execPath, [join(project.config.root, "scripts/build.mjs"), out])
  build()
  project.onTestsRerun(build)
  project.provide("build", out)
  return () => rmSync(out, { recursive: true, force: true })
}
