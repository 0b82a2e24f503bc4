// Running an order's `exec` or `check`.
import { formatDuration } from "../../base/duration.ts"
import { orderedId } from "../../base/ids.ts"
import { Key, type Metadata } from "../../base/keys.ts"
import { LIMITS } from "../../base/limits.ts"
import type { ProcessesService, ProcessSpec } from "../../engine/processes.ts"
import type { Environment } from "../../engine/worker/environment.ts"
import { clip } from "../../engine/worker/result.ts"
import type { City } from "../config/city.ts"
import { orderEnvironment } from "./environment.ts"
import type { Order, OrderTrigger } from "./order.ts"
import { redact, secretsIn } from "./secrets.ts"

export interface Ran {
  /** Absent if it exited with 0. */
  readonly failure: string | undefined
  /** Whether it ended by itself. */
  readonly exited: boolean
  /** Its exit code and the end of its output, without secrets. */
  readonly kept: Metadata
}

type Command = Pick<ProcessSpec, "tag" | "signal"> & {
  readonly text: string
  readonly timeoutMs: number
  readonly env: Environment
}

export const runShell = async (
  processes: ProcessesService,
  city: City,
  order: Order,
  command: Command,
): Promise<Ran> => {
  const { rig } = order
  if (rig && !rig.path) return { failure: `rig ${rig.name} has no path on this machine`, exited: false, kept: {} }
  const { text, ...spec } = command
  const env = orderEnvironment(city, order, command.env)
  const secrets = secretsIn(process.env, env)
  const [cwd, keepBytes] = [rig?.path ?? city.path, LIMITS.logBytes]
  const ran = await processes.run({ ...spec, program: "/bin/sh", args: ["-c", text], cwd, env, keepBytes })
  if (ran.ended === "unstarted") return { failure: ran.message, exited: false, kept: {} }
  // Output that was cut may start in the middle of a secret, which would no longer be recognised.
  const clean = (output: string): string =>
    clip(redact(output, secrets).slice(Buffer.byteLength(output) < keepBytes ? 0 : secrets[0]?.length), Infinity)
  const failures = {
    exited: ran.exitCode === 0 ? undefined : `exited with ${ran.exitCode}`,
    timeout: `timed out after ${formatDuration(command.timeoutMs)}`,
    aborted: "was stopped",
  }
  return {
    failure: failures[ran.ended],
    exited: ran.ended === "exited",
    kept: { [Key.exitCode]: String(ran.exitCode), [Key.stdout]: clean(ran.stdout), [Key.stderr]: clean(ran.stderr) },
  }
}

export const runCheck = (
  processes: ProcessesService,
  city: City,
  order: Order,
  { check, timeoutMs }: Extract<OrderTrigger, { kind: "condition" }>,
  signal: AbortSignal,
): Promise<Ran> =>
  runShell(processes, city, order, { text: check, timeoutMs, env: {}, tag: orderedId("check"), signal })
