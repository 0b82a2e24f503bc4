// Calling an application's functions for steps and checks.
import { inspect } from "node:util"
import { encodeValue, parseJson } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import type { Vars } from "../../formula/plan.ts"
import { merge } from "../bead.ts"
import type { Judgement } from "../control/check.ts"
import { parseOutputs } from "../read/outputs.ts"
import type { Claim, Result } from "./claim.ts"
import { clip, failed, passed } from "./result.ts"

/** Throw this from a handler to fail its step for good, whatever its `retry` or `check` would allow. */
export class HardFailure extends Error {
  override readonly name: string = "HardFailure"
}

/** What a handler is given. */
export interface StepContext<Input = unknown, Outputs = Record<string, unknown>> {
  readonly input: Input
  /** The outputs of the steps that this one needs. */
  readonly outputs: Outputs
  /** A formula's variables, with those of the loop or fan-out item that the step is in. */
  readonly vars: Vars
  /** Fires when the run is cancelled, the worker stops, or the step has passed to another worker. */
  readonly signal: AbortSignal
  /** What the check said of the previous iteration. */
  readonly feedback: string | undefined
  /** From 1, under `retry`. A crash does not raise it. */
  readonly attempt: number
  /** From 1, under `check`. */
  readonly iteration: number
  /** The same after a crash and on each retry, and new for each iteration of a check. */
  readonly idempotencyKey: string
  readonly runId: string
  readonly stepId: string
}

export interface CheckContext<Input = unknown, Outputs = Record<string, unknown>, Output = unknown> extends StepContext<
  Input,
  Outputs
> {
  /** What the step returned in this iteration. */
  readonly output: Output
}

/** `true` passes. `false` or a string fails, and the string is the next iteration's `feedback`. */
export type CheckVerdict = boolean | string | { readonly pass: boolean; readonly feedback?: string | undefined }

/** The functions of one version of a workflow, by step id. */
export interface Handlers {
  readonly steps: ReadonlyMap<string, (context: StepContext) => unknown>
  readonly checks: ReadonlyMap<string, (context: CheckContext) => CheckVerdict | Promise<CheckVerdict>>
}

/** A step's place in the retries and checks around it. */
export const positionOf = ({
  bead,
  owners,
  round,
}: Claim): Pick<StepContext, "attempt" | "iteration" | "idempotencyKey"> => {
  const roundUnder = (kind: string): number => {
    const index = owners.findIndex((owner) => owner.step.action.kind === kind)
    return index === -1 ? 1 : (owners[index - 1] ?? bead).step.round!
  }
  if (round) return { attempt: 1, iteration: round.step.round!, idempotencyKey: `${round.id}:check` }
  const retried = owners[0]!.step.action.kind === "retry"
  return {
    attempt: retried ? bead.step.round! : 1,
    iteration: roundUnder("check"),
    idempotencyKey: retried ? owners[0]!.id : bead.id,
  }
}

export const varsOf = ({ bead, run }: Claim): Vars => merge(run.settings.vars, bead.step.vars)

/** Values are parsed afresh for each call, so a step sees the same ones with or without a crash before it. */
const contextOf = (claim: Claim, signal: () => AbortSignal): StepContext => {
  const { bead, run, round } = claim
  const { attempt, iteration, idempotencyKey } = positionOf(claim)
  return {
    input: parseJson(run.input ?? undefined),
    outputs: parseOutputs(claim.outputs),
    vars: varsOf(claim),
    // An AbortSignal costs more than the rest of this together, and most handlers never look at it.
    get signal() {
      return signal()
    },
    feedback: (round ?? bead).metadata[Key.feedback],
    attempt,
    iteration,
    idempotencyKey,
    runId: run.id,
    stepId: bead.step.name,
  }
}

/** Whatever was thrown, as text. Even reading it may throw. */
const describe = (thrown: unknown): { message: string; stack: string | undefined } => {
  try {
    if (thrown instanceof Error) return { message: String(thrown.message || thrown.name), stack: inspect(thrown) }
    return { message: typeof thrown === "string" ? thrown : inspect(thrown), stack: undefined }
  } catch {
    return { message: "The handler threw a value that cannot be shown.", stack: undefined }
  }
}

export const runStepHandler = async (handlers: Handlers, claim: Claim, signal: () => AbortSignal): Promise<Result> => {
  let returned = false
  try {
    const output = await handlers.steps.get(claim.bead.step.handler!)!(contextOf(claim, signal))
    returned = true
    return passed(encodeValue("The output", output))
  } catch (thrown) {
    const { message, stack } = describe(thrown)
    // An output that cannot be stored would be no better the next time.
    if (returned) return failed("hard", message)
    return failed(
      thrown instanceof HardFailure ? "hard" : "transient",
      message,
      stack ? { [Key.errorStack]: clip(stack) } : {},
    )
  }
}

const judgementOf = (verdict: CheckVerdict): Judgement => {
  if (typeof verdict === "string") return { verdict: "fail", reason: clip(verdict) }
  const pass: unknown = typeof verdict === "boolean" ? verdict : verdict?.pass
  if (typeof pass !== "boolean")
    return { verdict: "broken", reason: "A check must return true, false, a string or { pass, feedback }." }
  return {
    verdict: pass ? "pass" : "fail",
    reason: typeof verdict === "object" ? clip(String(verdict.feedback ?? "")) : "",
  }
}

export const runCheckHandler = async (handlers: Handlers, claim: Claim, signal: () => AbortSignal): Promise<Result> => {
  try {
    const context = Object.assign(contextOf(claim, signal), {
      output: parseJson(claim.round!.metadata[Key.outputJson]),
    })
    return { kind: "check", judgement: judgementOf(await handlers.checks.get(claim.bead.step.handler!)!(context)) }
  } catch (thrown) {
    const verdict = thrown instanceof HardFailure ? "stop" : "unjudged"
    return { kind: "check", judgement: { verdict, reason: clip(describe(thrown).message) } }
  }
}
