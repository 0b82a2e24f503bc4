import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync } from "node:fs"
import { constants } from "node:os"
import type { Readable } from "node:stream"
import { settlesWithin, systemClock } from "../../base/clock.ts"
import { messageOf } from "../../base/errors.ts"
import type { ProcessesService, ProcessResult, ProcessSpec } from "../../engine/processes.ts"
import { endTrees, signal, TAG_VARIABLE } from "./tree.ts"

/** How long output may still arrive after a command has exited. A daemon that it started may hold the pipes for ever. */
const DRAIN_MS = 500

/** Keeps the last `most` bytes of a stream. */
const tail = (stream: Readable, most: number): (() => { text: string; truncated: boolean }) => {
  const chunks: Array<Buffer> = []
  let [kept, total] = [0, 0]
  stream.on("data", (chunk: Buffer) => {
    chunks.push(chunk)
    kept += chunk.length
    total += chunk.length
    while (kept - chunks[0]!.length >= most) kept -= chunks.shift()!.length
  })
  return () => ({ text: Buffer.concat(chunks).subarray(-most).toString(), truncated: total > most })
}

const unstarted = ({ program, cwd, env }: ProcessSpec, error: unknown): ProcessResult => {
  const { code } = error as NodeJS.ErrnoException
  const [largest] = Object.keys(env).sort((a, b) => (env[b]?.length ?? 0) - (env[a]?.length ?? 0))
  const missing = existsSync(cwd) ? "it, or its interpreter, was not found" : `the directory ${cwd} does not exist`
  const why =
    code === "ENOENT"
      ? missing
      : code === "E2BIG"
        ? `its arguments and variables are too large; the largest variable is ${largest}`
        : messageOf(error)
  return { ended: "unstarted", code, message: `${program} could not be started: ${why}.` }
}

interface Extras {
  readonly input?: string | undefined
  /** For a command whose job is to leave something running. */
  readonly spareGroup?: boolean
  readonly onOutput?: () => void
}

export const run = async (spec: ProcessSpec, { input, spareGroup, onOutput }: Extras = {}): Promise<ProcessResult> => {
  let child: ChildProcess
  try {
    const env = { ...spec.env, [TAG_VARIABLE]: spec.tag }
    child = spawn(spec.program, spec.args, {
      cwd: spec.cwd,
      env,
      detached: true,
      stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
    })
    await once(child, "spawn")
  } catch (error) {
    return unstarted(spec, error)
  }
  // A command need not read its input.
  child.stdin?.on("error", () => {}).end(input)
  const [stdout, stderr] = [tail(child.stdout!, spec.keepBytes), tail(child.stderr!, spec.keepBytes)]
  if (onOutput) for (const stream of [child.stdout!, child.stderr!]) stream.on("data", onOutput)
  const closed = once(child, "close")
  const exited = once(child, "exit") as Promise<[number | null, NodeJS.Signals | null]>

  let ended: "exited" | "timeout" | "aborted" = "exited"
  let ending: Promise<void> | undefined
  const stop = (why: typeof ended): void => {
    if (ending) return
    ended = why
    ending = endTrees([spec.tag], [child.pid!]).catch(() => signal(-child.pid!, "SIGKILL"))
  }
  const abort = (): void => stop("aborted")
  const cancelTimeout =
    spec.timeoutMs === undefined ? undefined : systemClock.after(spec.timeoutMs, () => stop("timeout"))
  spec.signal.addEventListener("abort", abort)
  if (spec.signal.aborted) abort()

  const [code, signalName] = await exited
  cancelTimeout?.()
  spec.signal.removeEventListener("abort", abort)
  await ending
  await settlesWithin(systemClock, DRAIN_MS, closed)
  // What it left in its group ends with it. A daemon, which has left the group, is meant to stay.
  if (!spareGroup) signal(-child.pid!, "SIGKILL")
  child.stdout!.destroy()
  child.stderr!.destroy()
  const { text, truncated } = stdout()
  return {
    ended,
    exitCode: code ?? 128 + constants.signals[signalName!],
    stdout: text,
    stderr: stderr().text,
    truncated,
  }
}

export const localProcesses: ProcessesService = { run, end: (tags) => endTrees(tags) }
