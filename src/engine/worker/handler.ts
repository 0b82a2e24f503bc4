// Calling an application's functions for steps and checks.
import { encodeValue, type Json, parseJson } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import { recordThrown } from "../../base/thrown.ts"
import type { Vars } from "../../formula/plan.ts"
import { merge } from "../bead.ts"
import type { Judgement } from "../control/check.ts"
import type { NewRun } from "../flow/start.ts"
import { parseOutputs } from "../read/outputs.ts"
import type { Claim, Result } from "./claim.ts"
import type { Notes, Usage } from "./notes.ts"
import { clip, failed, passed } from "./result.ts"

/** Throw this from a handler to fail its step for good, whatever its `retry` or `check` would allow. */
export class HardFailure extends Error {
  override readonly name: string = "HardFailure"
}

/** What a handler is given. */
export interface StepContext<Input = unknown, Outputs = Record<string, unknown>, Payload = unknown> {
  readonly input: Input
  /** The outputs of the steps that this one needs. */
  readonly outputs: Outputs
  /** A formula's variables, with those of the loop or fan-out item that the step is in. */
  readonly vars: Vars
  /** Fires when the step or its run times out, the run is cancelled, the worker stops, or the step has passed to another worker. */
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
  /** How the step's gate opened: with the payload of a signal or approval, or by timing out. */
  readonly gate: { readonly payload: Payload; readonly timedOut: boolean }
  /** For a step that cleans up: the first step of the run that failed, and whether the run was cancelled. */
  readonly failure: { readonly step: string; readonly reason: string } | undefined
  readonly canceled: boolean
  /** Adds a line to the run's log. It formats as `console.log` does. */
  readonly log: (...parts: ReadonlyArray<unknown>) => void
  /** Shows how far the step has got, as any small JSON value. */
  readonly progress: (value: Json) => void
  /** Records one call of a model, for `gc costs` and budgets. */
  readonly usage: (usage: Usage) => void
}

/** What the function of a map is given. */
export interface ItemContext<Input = unknown, Outputs = Record<string, unknown>, Item = unknown> extends StepContext<
  Input,
  Outputs
> {
  readonly item: Item
  /** From 0. */
  readonly index: number
}

/** What a handler's context needs from the worker. Each is made only if the handler asks for it. */
export interface Surroundings {
  signal(): AbortSignal
  notes(): Notes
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
  readonly timeouts?: ReadonlyMap<string, number> | undefined
  /** Wraps each call of a function, as tracing does. */
  readonly around?: (<A>(claim: Claim, call: () => A) => A) | undefined
}

const call = <C, A>({ around }: Handlers, handler: (context: C) => A, context: C, claim: Claim): A =>
  around ? around(claim, () => handler(context)) : handler(context)

/** A step's place in the retries and checks around it. */
export const positionOf = ({
  bead,
  owners,
  round,
}: Claim): Pick<StepContext, "attempt" | "iteration" | "idempotencyKey"> => {
  const roundUnder = (...kinds: ReadonlyArray<string>): number => {
    const index = owners.findIndex((owner) => kinds.includes(owner.step.action.kind))
    return index === -1 ? 1 : (owners[index - 1] ?? bead).step.round!
  }
  if (round) return { attempt: 1, iteration: round.step.round!, idempotencyKey: `${round.id}:check` }
  const retried = owners[0]!.step.action.kind === "retry"
  const { id, details } = retried ? owners[0]! : bead
  return {
    attempt: retried ? bead.step.round! : 1,
    iteration: roundUnder("check", "loop"),
    idempotencyKey: details.turn === undefined ? id : `${id}:${details.turn}`,
  }
}

export const varsOf = ({ bead, run }: Claim): Vars => merge(run.settings.vars, bead.step.vars)

/** Values are parsed afresh for each call, so a step sees the same ones with or without a crash before it. */
const contextOf = (claim: Claim, around: Surroundings): StepContext => {
  const { bead, run, round, owners, gate } = claim
  const root = owners.at(-1) ?? bead
  const failedStep = root.metadata[Key.failedStep]
  const { attempt, iteration, idempotencyKey } = positionOf(claim)
  const item = bead.step.value === undefined ? owners.find(({ step }) => step.value !== undefined) : bead
  const context: StepContext = {
    input: parseJson(run.input ?? undefined),
    outputs: parseOutputs(item ? [] : claim.outputs),
    vars: varsOf(claim),
    // An AbortSignal costs more than the rest of this together, and most handlers never look at it.
    get signal() {
      return around.signal()
    },
    feedback: (round ?? bead).metadata[Key.feedback],
    attempt,
    iteration,
    idempotencyKey,
    runId: run.id,
    stepId: bead.step.name,
    gate: { payload: parseJson(gate?.metadata[Key.outputJson]), timedOut: gate?.metadata[Key.timedOut] !== undefined },
    failure:
      failedStep === undefined ? undefined : { step: failedStep, reason: root.metadata[Key.failureReason] ?? "" },
    canceled: root.stage === "canceled" && root.metadata[Key.timedOut] === undefined,
    log: (...parts) => around.notes().log(...parts),
    progress: (value) => around.notes().progress(value),
    usage: (usage) => around.notes().usage(usage),
  }
  if (!item) return context
  // The list is most often one of the outputs, which each item would otherwise parse whole.
  let outputs: unknown
  Object.defineProperty(context, "outputs", { get: () => (outputs ??= parseOutputs(claim.outputs)) })
  return Object.assign(context, { item: parseJson(item.step.value), index: item.step.item })
}

export const runStepHandler = async (handlers: Handlers, claim: Claim, around: Surroundings): Promise<Result> => {
  const { handler, action } = claim.bead.step
  let returned = false
  try {
    const output = await call(handlers, handlers.steps.get(handler!)!, contextOf(claim, around), claim)
    returned = true
    return action.kind === "child"
      ? { kind: "child", run: output as NewRun }
      : passed(encodeValue("The output", output))
  } catch (thrown) {
    const error = recordThrown(thrown, clip)
    // An output that cannot be stored would be no better the next time.
    if (returned) return failed("hard", error.message)
    return failed(thrown instanceof HardFailure ? "hard" : "transient", error.message, {
      [Key.error]: JSON.stringify(error),
    })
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

export const runCheckHandler = async (handlers: Handlers, claim: Claim, around: Surroundings): Promise<Result> => {
  try {
    const context = Object.assign(contextOf(claim, around), {
      output: parseJson(claim.round!.metadata[Key.outputJson]),
    })
    return {
      kind: "check",
      judgement: judgementOf(await call(handlers, handlers.checks.get(claim.bead.step.handler!)!, context, claim)),
    }
  } catch (thrown) {
    const verdict = thrown instanceof HardFailure ? "stop" : "unjudged"
    return { kind: "check", judgement: { verdict, reason: recordThrown(thrown, clip).message } }
  }
}
