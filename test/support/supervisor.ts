// A city under a supervisor of its own, which ends with the test.
import { rmSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished } from "vitest"
import type { Sandbox } from "./city.ts"
import { eventually } from "./engine.ts"
import { isRunning } from "./workers.ts"

export interface Supervised {
  /** The sandbox, with a `HOME` of its own. */
  readonly city: Sandbox
  /** Of the supervisor that is running now, or 0. */
  readonly pid: () => Promise<number>
  /** Signals the supervisor, and waits until it has gone. Agents run on, and `gc start` adopts them. */
  readonly kill: (signal?: NodeJS.Signals) => Promise<void>
}

const end = async (pid: number, signal: NodeJS.Signals): Promise<void> => {
  // Pid 0 would mean the tests' own process group.
  expect(pid).toBeGreaterThan(0)
  if (isRunning(String(pid))) process.kill(pid, signal)
  await eventually(() => expect(isRunning(String(pid))).toBe(false))
}

/** For a test that starts a supervisor by itself. `others` are its cities, if they are below the sandbox. */
export const withSupervisor = (sandbox: Sandbox, ...others: ReadonlyArray<string>): Supervised => {
  const home = `${sandbox.path}-home`
  const city = sandbox.with({ env: { HOME: home, XDG_CONFIG_HOME: "" } })
  const pid = async (): Promise<number> => (await city.json<{ pid: number }>("supervisor", "status")).pid
  // These run in reverse order, so the directory is still there.
  onTestFinished(async () => {
    const { pid: running } = JSON.parse(city.afterwards("supervisor", "status", "--json") || "{}") as { pid?: number }
    for (const path of others.length > 0 ? others : ["."]) city.afterwards("stop", path, "--force", "--timeout", "30s")
    if (running) await end(running, "SIGKILL")
    rmSync(join(home, "supervisor"), { recursive: true, force: true })
  })
  return { city, pid, kill: async (signal = "SIGKILL") => end(await pid(), signal) }
}

/** Runs `gc start` in a sandbox from `makeCity`. All that it starts is stopped when the test ends, however it ends. */
export const startCity = async (sandbox: Sandbox): Promise<Supervised> => {
  const supervised = withSupervisor(sandbox)
  await supervised.city.ok("start")
  return supervised
}
