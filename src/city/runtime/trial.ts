// What the checks of a runtime program share: verdicts, and sessions that are always cleared away.
import { randomUUID } from "node:crypto"
import { mkdtemp, rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { messageOf } from "../../base/errors.ts"
import { type Handshake, handshakeOf, NO_HANDSHAKE, outputOf, type Reply, type Script, truthOf } from "./protocol.ts"

export interface Verdict {
  readonly status: "PASS" | "FAIL" | "SKIP"
  readonly detail?: string
}

export const skip = (detail: string): Verdict => ({ status: "SKIP", detail })
export const ABSENT: Verdict = skip("not implemented (exit 2)")

export const demand = (holds: boolean, complaint: string): void => {
  if (!holds) throw new Error(complaint)
}

/** A probe passes unless it throws or gives another verdict. */
export const judge = (probe: () => Promise<Verdict | void>): Promise<Verdict> =>
  probe().then(
    (verdict) => verdict ?? { status: "PASS" },
    (error: unknown) => ({ status: "FAIL", detail: messageOf(error) }),
  )

export const tally = (verdicts: ReadonlyArray<Verdict>): Record<"passed" | "failed" | "skipped", number> => {
  const count = (wanted: string): number => verdicts.filter(({ status }) => status === wanted).length
  return { passed: count("PASS"), failed: count("FAIL"), skipped: count("SKIP") }
}

export const shakeHands = async (script: Script): Promise<{ protocol: Handshake; verdict: Verdict }> => {
  let protocol = NO_HANDSHAKE
  const verdict = await judge(async () => void (protocol = handshakeOf(await script(["protocol"]))))
  return { protocol, verdict }
}

export interface Trial {
  readonly name: string
  readonly directory: string
  /** An operation on this session. */
  readonly call: (operation: string, input?: string, ...words: ReadonlyArray<string>) => Promise<Reply>
  /** Its start config, with more variables if need be. */
  readonly config: (env?: Readonly<Record<string, string>>) => string
  readonly must: (operation: "start" | "stop") => Promise<void>
  readonly expectRunning: (wanted: boolean) => Promise<void>
}

export interface TrialOptions {
  readonly name?: string | undefined
  readonly command?: string | undefined
  /** Ends the trial early. The session is still stopped. */
  readonly signal: AbortSignal
}

export const withTrial = async <A>(
  script: Script,
  options: TrialOptions,
  body: (trial: Trial) => Promise<A>,
): Promise<A> => {
  const { name = `gc-check-${randomUUID().slice(0, 8)}`, command = "sleep 300", signal } = options
  const directory = await mkdtemp(join(tmpdir(), "gc-check-"))
  const call: Trial["call"] = (operation, input = "", ...words) =>
    script([operation, name, ...words], { input, signal })
  const config: Trial["config"] = (env) => JSON.stringify({ work_dir: directory, command, env })
  const must: Trial["must"] = async (operation) =>
    void outputOf(await call(operation, operation === "start" ? config() : ""))
  const expectRunning: Trial["expectRunning"] = async (wanted) =>
    demand(truthOf(await call("is-running")) === wanted, `is-running printed ${!wanted}, not ${wanted}`)
  try {
    return await body({ name, directory, call, config, must, expectRunning })
  } finally {
    await script(["stop", name]).catch(() => {})
    await rm(directory, { recursive: true, force: true })
  }
}
