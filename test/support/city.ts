// A directory of its own for each test, and the built `gc` to run in it.
import { type ChildProcessWithoutNullStreams, spawn, spawnSync } from "node:child_process"
import { chmodSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { inject, onTestFinished } from "vitest"

export const GC: string = join(inject("build"), "gc.js")

/** By path. A text that starts with `#!` is made executable. */
export type Files = Readonly<Record<string, string>>

export interface Outcome {
  readonly code: number | null
  readonly stdout: string
  readonly stderr: string
}

export interface Options {
  /** Relative to the directory. */
  readonly cwd?: string
  readonly env?: Readonly<Record<string, string>>
  readonly stdin?: string
}

export interface Running {
  readonly child: ChildProcessWithoutNullStreams
  readonly finished: Promise<Outcome>
  /** Resolves once either stream has shown this. */
  readonly printed: (text: string) => Promise<void>
}

export interface Sandbox {
  readonly path: string
  readonly write: (files: Files) => void
  readonly start: (...args: ReadonlyArray<string>) => Running
  readonly gc: (...args: ReadonlyArray<string>) => Promise<Outcome>
  /** The output of a command that must succeed. */
  readonly ok: (...args: ReadonlyArray<string>) => Promise<string>
  /** The parsed output of a command that must succeed, with `--json` added. */
  readonly json: <A = Record<string, unknown>>(...args: ReadonlyArray<string>) => Promise<A>
  /** For cleaning up, once the test has ended. It gives standard output, and does not mind a failure. */
  readonly afterwards: (...args: ReadonlyArray<string>) => string
  readonly with: (options: Options) => Sandbox
}

/** Without the settings of whatever city the tests are run from, or a certificate bundle that slows every start. */
export const cleanEnv: NodeJS.ProcessEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(GC_|BEADS_|NODE_EXTRA_CA_CERTS$)/.test(name)),
)

const launch = (path: string, options: Options, args: ReadonlyArray<string>): Running => {
  const env = { ...cleanEnv, ...options.env }
  const child = spawn(process.execPath, [GC, ...args], { cwd: join(path, options.cwd ?? ""), env })
  onTestFinished(() => void child.kill("SIGKILL"))
  const seen = { stdout: "", stderr: "" }
  child.stdout.setEncoding("utf8").on("data", (text: string) => (seen.stdout += text))
  child.stderr.setEncoding("utf8").on("data", (text: string) => (seen.stderr += text))
  child.stdin.on("error", () => {}).end(options.stdin)
  const finished = new Promise<Outcome>((resolve) => child.on("close", (code) => resolve({ code, ...seen })))
  const printed = (text: string): Promise<void> =>
    new Promise((resolve, reject) => {
      const look = (): void => {
        if (seen.stdout.includes(text) || seen.stderr.includes(text)) resolve()
      }
      for (const stream of [child.stdout, child.stderr]) stream.on("data", look)
      look()
      void finished.then(() => reject(new Error(`gc ended without printing "${text}":\n${seen.stdout}${seen.stderr}`)))
    })
  return { child, finished, printed }
}

const sandboxAt = (path: string, options: Options): Sandbox => {
  const ok: Sandbox["ok"] = async (...args) => {
    const { code, stdout, stderr } = await launch(path, options, args).finished
    if (code !== 0) throw new Error(`gc ${args.join(" ")} exited with ${code}:\n${stderr}${stdout}`)
    return stdout
  }
  return {
    path,
    write: (files) => {
      for (const [name, text] of Object.entries(files)) {
        mkdirSync(dirname(join(path, name)), { recursive: true })
        writeFileSync(join(path, name), text)
        if (text.startsWith("#!")) chmodSync(join(path, name), 0o755)
      }
    },
    start: (...args) => launch(path, options, args),
    gc: (...args) => launch(path, options, args).finished,
    ok,
    json: async (...args) => JSON.parse(await ok(...args, "--json")),
    afterwards: (...args) =>
      spawnSync(process.execPath, [GC, ...args], { cwd: path, env: { ...cleanEnv, ...options.env }, encoding: "utf8" })
        .stdout,
    with: (more) => sandboxAt(path, { ...options, ...more, env: { ...options.env, ...more.env } }),
  }
}

/** A directory that is removed when the test ends, with a `GC_HOME` of its own beside it. */
export const makeDirectory = (files: Files = {}): Sandbox => {
  const path = realpathSync(mkdtempSync(join(tmpdir(), "gc-test-")))
  const home = `${path}-home`
  const sandbox = sandboxAt(path, { env: { GC_HOME: home } })
  onTestFinished(() => {
    // `gc init` starts one.
    if (existsSync(join(home, "supervisor", "control.sock"))) sandbox.afterwards("supervisor", "stop", "--wait")
    for (const made of [path, home]) rmSync(made, { recursive: true, force: true, maxRetries: 3 })
  })
  sandbox.write(files)
  return sandbox
}

/** A city whose beads start with `tc-`. */
export const makeCity = (files: Files = {}): Sandbox =>
  makeDirectory({ "city.toml": '[workspace]\nname = "test-city"\n', ...files })

/** The same, with a config that takes its store from a variable. */
export const makeCityOn = (store: string, files: Files = {}): Sandbox =>
  makeCity({ "city.toml": '[workspace]\nname = "test-city"\n[storage]\nurl = "$STORE"\n', ...files }).with({
    env: { STORE: store },
  })
