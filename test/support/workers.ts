// Queue workers in processes of their own, which tests can kill and freeze.
import { type ChildProcess, fork, spawnSync } from "node:child_process"
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { buildSync } from "esbuild"
import { inject, onTestFinished } from "vitest"
import type { WorkerOptions } from "../../src/index.ts"
import type { Fixtures } from "../fixtures/worker.ts"
import { cleanEnv } from "./city.ts"

let program: string | undefined

/** Node 20 cannot run TypeScript, so the worker is bundled, once for each test file. */
const workerProgram = (): string => {
  if (program) return program
  const outfile = join(inject("build"), `worker-${randomUUID()}.mjs`)
  const entry = fileURLToPath(new URL("../fixtures/worker.ts", import.meta.url))
  buildSync({ entryPoints: [entry], outfile, bundle: true, platform: "node", format: "esm", packages: "external" })
  return (program = outfile)
}

export interface WorkerProcess {
  readonly child: ChildProcess
  readonly exited: Promise<unknown>
  /** Resolves once it is working, or has died. */
  readonly started: Promise<unknown>
  readonly kill: () => Promise<unknown>
}

/** Works on the workflows that a fixture makes from `setup`. */
export const spawnWorker = <Name extends keyof Fixtures>(
  store: string,
  fixture: Name,
  setup: Parameters<Fixtures[Name]>[0],
  options: WorkerOptions = {},
): WorkerProcess => {
  const child = fork(workerProgram(), [JSON.stringify({ store, fixture, setup, options })], {
    env: cleanEnv,
    execArgv: [],
  })
  const exited = once(child, "exit")
  const kill = (): Promise<unknown> => (child.kill("SIGKILL"), exited)
  onTestFinished(async () => {
    await kill()
  })
  return { child, exited, kill, started: Promise.race([once(child, "message"), exited]) }
}

export const linesOf = (file: string): Array<string> =>
  existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : []

export const isRunning = (pid: string): boolean =>
  /^[^Z]/.test(spawnSync("ps", ["-o", "state=", "-p", pid]).stdout.toString().trim())
