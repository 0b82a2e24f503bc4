// Running a shell command that a city's operator or one of its packs wrote.
import { formatDuration } from "../base/duration.ts"
import { redactData, redactTail, secretsIn } from "../base/secrets.ts"
import type { ProcessesService, ProcessSpec } from "../engine/processes.ts"
import { clip } from "../engine/worker/result.ts"
import type { Place } from "./config/city.ts"
import { type Host, shellEnvironment } from "./environment.ts"

export type ShellCommand = Pick<ProcessSpec, "tag" | "signal" | "env" | "keepBytes"> & {
  readonly text: string
  readonly timeoutMs: number
}

export interface ShellResult {
  /** Absent if it exited with 0. */
  readonly failure: string | undefined
  /** Whether it ended by itself. */
  readonly exited: boolean
  /** Absent if it never started. None of it holds a secret. */
  readonly output?: {
    readonly exitCode: number
    readonly stdout: string
    readonly stderr: string
    /** Standard output for a program to read, unless it was too long to keep. */
    readonly data: string | undefined
  }
}

/** It runs in the rig, or else in the city. */
export const runShell = async (
  processes: ProcessesService,
  place: Place,
  host: Host,
  { text, ...spec }: ShellCommand,
): Promise<ShellResult> => {
  const { city, rig } = place
  if (rig && !rig.path) return { failure: `rig ${rig.name} has no path on this machine`, exited: false }
  const env = shellEnvironment(place, host, spec.env)
  const ran = await processes.run({ ...spec, program: "/bin/sh", args: ["-c", text], cwd: rig?.path ?? city.path, env })
  if (ran.ended === "unstarted") return { failure: ran.message, exited: false }
  const secrets = secretsIn(host.env, env)
  const shown = (output: string): string => clip(redactTail(output, secrets, spec.keepBytes), Infinity)
  const failures = {
    exited: ran.exitCode === 0 ? undefined : `exited with ${ran.exitCode}`,
    timeout: `timed out after ${formatDuration(spec.timeoutMs)}`,
    aborted: "was stopped",
  }
  const data = ran.truncated ? undefined : redactData(ran.stdout, secrets)
  return {
    failure: failures[ran.ended],
    exited: ran.ended === "exited",
    output: { exitCode: ran.exitCode, stdout: shown(ran.stdout), stderr: shown(ran.stderr), data },
  }
}

const REASON_CHARS = 500

/** The failure, with the last that the command said. */
export const reasonOf = ({ failure, output }: ShellResult): string | undefined => {
  const said = (output?.stderr.trim() || output?.stdout.trim())?.slice(-REASON_CHARS)
  return failure && said ? `${failure}: ${said}` : failure
}
