import { execFile } from "node:child_process"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { inject } from "vitest"
import { cleanEnv, type Outcome } from "../support/city.ts"

/** Runs a module in a process of its own, with `openEngine` and `workflow` from the build, and `args`. */
export const runProgram = (source: string, ...args: ReadonlyArray<string>): Promise<Outcome> => {
  const library = JSON.stringify(pathToFileURL(join(inject("build"), "lib/index.js")))
  const program = `import { openEngine, workflow } from ${library}\nconst args = process.argv.slice(1)\n${source}`
  return new Promise((resolve) => {
    const child = execFile(
      process.execPath,
      ["--input-type=module", "-e", program, ...args],
      { env: cleanEnv, timeout: 100_000 },
      (_, stdout, stderr) => resolve({ code: child.exitCode, stdout, stderr }),
    )
  })
}
