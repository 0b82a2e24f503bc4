// Sessions whose processes are on this machine. Each runs under a shell that holds its `alive` pipe and notes its exit
// code. Variables reach it in a private script that deletes itself, so that they are on no command line.
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { Refusal } from "../../base/errors.ts"
import { findProgram, quoted } from "../../city/runtime/program.ts"
import { RuntimeError, type SessionSpec } from "../../city/runtime/service.ts"
import { run } from "../processes/run.ts"
import { endTrees, TAG_VARIABLE } from "../processes/tree.ts"
import type { Driver } from "./driver.ts"
import { ifPresent, isHeld, released } from "./fifo.ts"
import type { Slot } from "./slots.ts"

/** It sits out the signals that are meant for the agent, and keeps the pipe from the agent's children. */
const KEEPER = 'trap : INT QUIT TERM; (shift; exec "$@" 9>&-); echo $? >"$1"'

const launcher = (slot: Slot, argv: ReadonlyArray<string>, { cwd, env }: SessionSpec): string =>
  [
    `exec 9<>${quoted(slot.file("alive"))}`,
    `export ${TAG_VARIABLE}=${slot.incarnation}`,
    `echo $$ >${quoted(slot.file("leader"))}`,
    `/bin/rm -f ${quoted(slot.file("launch"))}`,
    ...Object.entries(env).flatMap(([name, value]) =>
      // `command` keeps a variable that the shell holds read-only from being fatal.
      value !== undefined && name !== TAG_VARIABLE && /^[A-Za-z_]\w*$/.test(name)
        ? `command export ${name}=${quoted(value)}`
        : [],
    ),
    `cd ${quoted(resolve(cwd))} || exit`,
    `exec /bin/sh -c ${[KEEPER, "gc-session", slot.file("code"), ...argv].map(quoted).join(" ")}\n`,
  ].join("\n")

const nearest = (path: string): string => (existsSync(path) ? path : nearest(dirname(path)))

/** Says what went wrong, if anything. The directory may be one that setup is yet to make. */
const setUp = async (
  slot: Slot,
  command: string,
  { cwd, env, setup = {} }: SessionSpec,
  signal: AbortSignal,
): Promise<string | undefined> => {
  const silence = new AbortController()
  const timer = setup.silenceMs === undefined ? undefined : setTimeout(() => silence.abort(), setup.silenceMs)
  const tag = `${slot.incarnation}-setup`
  const result = await run(
    {
      program: "/bin/sh",
      args: ["-c", command],
      cwd: nearest(resolve(cwd)),
      env: { ...env, ...setup.env },
      tag,
      signal: AbortSignal.any([signal, silence.signal]),
      timeoutMs: setup.timeoutMs,
      keepBytes: 4096,
    },
    { onOutput: () => timer?.refresh() },
  )
  clearTimeout(timer)
  signal.throwIfAborted()
  if (result.ended === "unstarted") return result.message
  if (result.ended === "exited" && result.exitCode === 0) return undefined
  const what = {
    exited: `exited ${result.exitCode}`,
    timeout: `took more than ${setup.timeoutMs} ms`,
    aborted: `printed nothing for ${setup.silenceMs} ms`,
  }[result.ended]
  return `the setup command "${command}" ${what}. ${result.stderr || result.stdout}`.trim()
}

/** `begin` must have `/bin/sh` run the script that it is given. */
export const launchLocally = async (
  slot: Slot,
  spec: SessionSpec,
  signal: AbortSignal,
  begin: (script: string) => Promise<unknown>,
): Promise<Array<string>> => {
  for (const command of spec.setup?.before ?? []) {
    const problem = await setUp(slot, command, spec, signal)
    if (problem) throw new RuntimeError(problem)
  }
  const warnings = [...((await spec.prepare?.({ mayCreate: true })) ?? [])]
  const argv = "argv" in spec ? spec.argv : ["/bin/sh", "-c", spec.command]
  if (!existsSync(spec.cwd)) throw new Refusal("not_found", `the directory ${spec.cwd} does not exist.`)
  if (!findProgram(argv[0]!, spec.env["PATH"], spec.cwd))
    throw new Refusal("not_found", `the program "${argv[0]}" was not found, or is not executable.`)
  writeFileSync(slot.file("launch"), launcher(slot, argv, spec), { mode: 0o600 })
  await begin(slot.file("launch"))
  for (let wait = 1; existsSync(slot.file("launch")); wait = Math.min(wait + 1, 50)) await sleep(wait, null, { signal })
  for (const command of spec.setup?.after ?? []) {
    const problem = await setUp(slot, command, spec, signal)
    if (problem) warnings.push(problem)
  }
  return warnings
}

export const isAlive = (slot: Slot | undefined): boolean => slot !== undefined && isHeld(slot.file("alive"))

export const exitedLocally: Driver["exited"] = async (slot, signal) => {
  await released(slot.file("alive"), signal)
  const code = ifPresent(() => readFileSync(slot.file("code"), "utf8"))
  return code ? Number(code) : undefined
}

export const endLocally: Driver["end"] = async (slot, graceMs) => {
  // A process's tag cannot be read while it is changing programs, so the pipe has the last word.
  for (let tries = 0; tries < 4; tries++) {
    await endTrees([slot.incarnation, `${slot.incarnation}-setup`], [], graceMs)
    await released(slot.file("alive"), AbortSignal.timeout(100 * 3 ** tries)).catch(() => {})
    if (!isAlive(slot)) return
  }
  throw new RuntimeError(`session "${slot.name}" is still running after SIGKILL.`)
}
