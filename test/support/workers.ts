// Queue workers in processes of their own, which tests can kill and freeze.
import { type ChildProcess, fork, spawnSync } from "node:child_process"
import { once } from "node:events"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { inject, onTestFinished } from "vitest"
import type { WorkerOptions } from "../../src/index.ts"
import { cleanEnv } from "./city.ts"

export const LIBRARY: string = join(inject("build"), "lib/index.js")

export const fixture = (name: string): string => fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url))

export interface WorkerProcess {
  readonly child: ChildProcess
  readonly exited: Promise<unknown>
  /** Resolves once it is working, or has died. */
  readonly started: Promise<unknown>
  readonly kill: () => Promise<unknown>
}

/** Works on the workflows that `module`'s default export makes from the library and `setup`. */
export const spawnWorker = (
  store: string,
  module: string,
  setup: unknown,
  options: WorkerOptions = {},
): WorkerProcess => {
  const argument = JSON.stringify({ library: LIBRARY, store, module: fixture(module), setup, options })
  const child = fork(fixture("worker.mjs"), [argument], { env: cleanEnv, execArgv: [] })
  const exited = once(child, "exit")
  const kill = (): Promise<unknown> => (child.kill("SIGKILL"), exited)
  onTestFinished(async () => void (await kill()))
  return { child, exited, kill, started: Promise.race([once(child, "message"), exited]) }
}

export const linesOf = (file: string): Array<string> =>
  existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : []

export const isRunning = (pid: string): boolean =>
  /^[^Z]/.test(spawnSync("ps", ["-o", "state=", "-p", pid]).stdout.toString().trim())
