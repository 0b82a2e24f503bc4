// `exec` steps.
import { mkdtemp, rm, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { formatDuration } from "../../base/duration.ts"
import { parseJson } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import { LIMITS } from "../../base/limits.ts"
import { redactData, redactTail } from "../../base/secrets.ts"
import type { Exec } from "../../formula/plan.ts"
import type { ProcessesService, ProcessResult } from "../processes.ts"
import { printOutputs } from "../read/outputs.ts"
import { withTools } from "../tools.ts"
import { type Claim, type Result, tagOf } from "./claim.ts"
import { inherited, namedWorkDir, stepEnvironment, type Variables } from "./environment.ts"
import { clip, failed, passed } from "./result.ts"

/** The machine is short of something, which is no fault of the step's. */
export const SHORTAGES: ReadonlySet<string | undefined> = new Set([
  "EAGAIN",
  "EMFILE",
  "ENFILE",
  "ENOMEM",
  "ETXTBSY",
  "ENOSPC",
])

/** All of standard output if that is JSON, else its last line if that is an object or a list. */
const jsonIn = (stdout: string, truncated: boolean): string | undefined => {
  const whole = stdout.trim()
  if (!truncated && parseJson(whole) !== undefined) return whole
  const start = whole.lastIndexOf("\n")
  const last = whole.slice(start + 1)
  return start !== -1 && /^[[{]/.test(last) && parseJson(last) !== undefined ? last : undefined
}

const resultOf = ({ bead }: Claim, exec: Exec, ran: ProcessResult, { secrets }: Variables): Result => {
  if (ran.ended === "unstarted")
    return SHORTAGES.has(ran.code) ? { kind: "interrupted", delayMs: 1000 } : failed("hard", ran.message)
  if (ran.ended === "aborted") return { kind: "interrupted" }
  const shown = (text: string): string => redactTail(text, secrets, LIMITS.valueBytes)
  const [stdout, stderr] = [shown(ran.stdout), shown(ran.stderr)]
  const kept = {
    [Key.exitCode]: String(ran.exitCode),
    ...(stdout !== "" && { [Key.stdout]: clip(stdout, LIMITS.logBytes) }),
    ...(stderr !== "" && { [Key.stderr]: clip(stderr, LIMITS.logBytes) }),
  }
  if (ran.ended === "timeout")
    return failed("transient", `The command timed out after ${formatDuration(exec.timeoutMs!)}.`, kept)
  const said = (stderr.trim() || stdout.trim()).slice(-2000)
  if (ran.exitCode !== 0)
    return failed("transient", `The command exited with ${ran.exitCode}${said ? `: ${said}` : "."}`, kept)
  const output = jsonIn(redactData(ran.stdout, secrets), ran.truncated)
  const cutJson =
    ran.truncated &&
    (bead.metadata[Key.outputJsonRequired] === "true" || /(["\d\]}e]|null)\s*[\]}]\s*$/.test(ran.stdout.slice(-200)))
  if (output === undefined && cutJson)
    return failed("hard", `The output is larger than ${LIMITS.valueBytes / 2 ** 20} MiB.`, kept)
  return passed(output, kept)
}

export const runCommand = async (
  processes: ProcessesService,
  claim: Claim,
  exec: Exec,
  variables: Variables,
  signal: AbortSignal,
): Promise<Result> => {
  const scratch = await mkdtemp(join(tmpdir(), "gc-step-"))
  try {
    const payload = claim.gate?.metadata[Key.outputJson]
    const outputs = join(scratch, "outputs.json")
    await writeFile(
      outputs,
      printOutputs(payload === undefined ? claim.outputs : [...claim.outputs, [claim.gate!.step.name, payload]]),
    )
    const [program, ...args] = typeof exec.command === "string" ? ["/bin/sh", "-c", exec.command] : exec.command
    const ran = await processes.run({
      program: program!,
      args,
      cwd: resolve(namedWorkDir(claim) ?? claim.run.settings.place.dir, exec.cwd ?? "."),
      env: withTools({
        ...inherited(variables.ambient),
        ...variables.configured,
        ...(await stepEnvironment(claim)),
        GC_OUTPUTS: outputs,
        ...exec.env,
      }),
      tag: tagOf(claim.bead),
      timeoutMs: exec.timeoutMs,
      signal,
      keepBytes: LIMITS.valueBytes,
    })
    return resultOf(claim, exec, ran, variables)
  } finally {
    await rm(scratch, { recursive: true, force: true })
  }
}
