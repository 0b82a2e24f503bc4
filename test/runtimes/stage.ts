// A runtime in a directory of its own, and the scripted agent to run in it.
import { existsSync, mkdirSync, readFileSync } from "node:fs"
import { execFileSync, spawnSync } from "node:child_process"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import * as Effect from "effect/Effect"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { inject, onTestFinished } from "vitest"
import { Runtime, type RuntimeChoice, runtimeLayer, type RuntimeService, type SessionSpec } from "../../src/effect.ts"
import { makeDirectory } from "../support/city.ts"
import { eventually } from "../support/engine.ts"

const AGENT = fileURLToPath(new URL("../fixtures/runtimes/agent.mjs", import.meta.url))
const CALLER = fileURLToPath(new URL("../fixtures/runtimes/caller.mjs", import.meta.url))
export const PROVIDER = readFileSync(new URL("../fixtures/runtimes/provider.sh", import.meta.url), "utf8")

export const lacksTmux = !process.env["GC_TEST_ALL_STORES"] && spawnSync("tmux", ["-V"]).status !== 0
if (lacksTmux) console.warn("tmux is not installed, so its tests are skipped.")

export const run = Effect.runPromise
export const failure = <A, E>(effect: Effect.Effect<A, E>): Promise<E> => run(Effect.flip(effect))
export const RECEIPT = { receipt: /working on/, timeoutMs: 60_000 }

export const isAlive = (pid: number): boolean =>
  /^[^Z]/.test(spawnSync("ps", ["-o", "state=", "-p", `${pid}`], { encoding: "utf8" }).stdout.trim())
export const commandLines = (): string => execFileSync("ps", ["-Aww", "-o", "args="], { encoding: "utf8" })

/** The command for a process that makes these calls on the built library, and then dies without warning. */
export const elsewhere = (
  calls: ReadonlyArray<readonly [RuntimeChoice, keyof RuntimeService, ...Array<unknown>]>,
): Array<string> => [process.execPath, CALLER, join(inject("build"), "lib/effect.js"), JSON.stringify(calls)]

interface Started {
  readonly pid: number
  readonly child: number
  readonly env: Record<string, string>
  readonly args: ReadonlyArray<string>
}

export const stage = async (
  kind: RuntimeChoice["kind"],
  more: Partial<RuntimeChoice> = {},
  folder = "it's a #{city} é",
) => {
  const box = makeDirectory({ "provider.sh": PROVIDER })
  const directory = join(box.path, folder)
  const choice = {
    kind,
    directory,
    ...(kind === "exec" && { program: join(box.path, "provider.sh") }),
    ...more,
  } as RuntimeChoice
  /** As a new process would. */
  const open = async (): Promise<RuntimeService & { close: () => Promise<void> }> => {
    const managed = ManagedRuntime.make(runtimeLayer(choice))
    onTestFinished(() => managed.dispose())
    return { ...(await managed.runPromise(Runtime)), close: () => managed.dispose() }
  }
  const runtime = await open()
  onTestFinished(() => run(runtime.shutdown(0)))

  let lives = 0
  const specOf = (env: SessionSpec["env"] = {}, ...args: ReadonlyArray<string>) => {
    const cwd = join(box.path, `work '${lives++}' #S`)
    mkdirSync(cwd)
    return {
      argv: [process.execPath, AGENT, kind, ...args],
      cwd,
      env: { PATH: process.env["PATH"], ...env },
    }
  }
  const hire = async (name: string, spec: SessionSpec = specOf()) => {
    const session = await run(runtime.start(name, spec))
    const read = (file: string): string => readFileSync(join(spec.cwd, file), "utf8")
    const started: Started = await eventually(() => JSON.parse(read("started")))
    const received = (): Array<string> =>
      existsSync(join(spec.cwd, "received"))
        ? read("received")
            .trim()
            .split("\n")
            .map((line) => JSON.parse(line))
        : []
    return { ...session, ...started, read, received }
  }
  return { choice, box, directory, runtime, open, specOf, hire }
}
