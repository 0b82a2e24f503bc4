// Turns the builder's steps into a formula and its handlers.
import type { StandardSchemaV1 } from "@standard-schema/spec"
import { andThen } from "../base/awaitable.ts"
import { bindLimit } from "../engine/limiter.ts"
import { bundleOf, compilePlan } from "../formula/index.ts"
import { withAgentCheck } from "./agent.ts"
import { type Definition, type Prepared, taskOf } from "./definition.ts"
import { millisIn } from "./duration.ts"
import { limitsIn, namedTerms } from "./limits.ts"
import { type AnyStep, gateOf, lower } from "./lower.ts"
import { checkOptions } from "./options.ts"
import { validate } from "./schema.ts"
import type { WorkflowOptions } from "./workflow.ts"

const payloadSchemas = (steps: ReadonlyArray<AnyStep>): Definition["payloads"] =>
  steps.flatMap((step) => {
    const { type, id = step.id, payload: schema } = gateOf(step) ?? {}
    return schema ? { step: step.id, signal: type === "signal" ? id : undefined, schema } : []
  })

export const define = (
  name: string,
  options: WorkflowOptions<StandardSchemaV1>,
  written: ReadonlyArray<AnyStep>,
): Definition => {
  const steps = written.map(withAgentCheck)
  checkOptions(`Workflow "${name}"`, options, ["input", "version", "timeout", "concurrency", "rate"])
  const task = taskOf(name, options.version)
  const lowered = steps.map(lower)
  const documents = lowered.flatMap((step) => step.documents)
  const bundle = bundleOf({ formula: name, requires: { formula_compiler: ">=2.0.0" }, steps: documents })
  const plan = compilePlan(bundle, {})
  const handlers = lowered.flatMap((step) => step.handlers)
  const [runLimits, stepLimits] = [limitsIn(`workflow "${name}"`, options), lowered.flatMap((step) => step.limits)]
  const timeoutMs = options.timeout === undefined ? undefined : millisIn(`The timeout of "${name}"`, options.timeout)
  const prepared = (input: unknown): Prepared => ({
    input,
    plan,
    timeoutMs,
    limits: runLimits[0] && runLimits.map((limit) => bindLimit({ ...limit, key: limit.keyOf(input) }, "run", name)),
    keys: stepLimits[0] && Object.fromEntries(stepLimits.map(([token, limit]) => [token, limit.keyOf(input)])),
  })
  return {
    bundle,
    handlers: {
      steps: new Map(handlers.map(([id, handler]) => [id, handler])),
      checks: new Map(steps.flatMap(({ id, check }) => (check ? [[id, check.judge] as const] : []))),
      timeouts: new Map(handlers.flatMap(([id, , millis]) => (millis ? [[id, millis] as const] : []))),
    },
    handled: { task, steps: "all" },
    usesCommands: false,
    children: steps.flatMap(({ child }) => child ?? []),
    agents: new Map(steps.flatMap(({ id, options: { agent } }) => (agent === undefined ? [] : [[id, agent]]))),
    named: [
      ...namedTerms("runs", runLimits),
      ...namedTerms(
        "steps",
        stepLimits.map(([, limit]) => limit),
      ),
    ],
    payloads: payloadSchemas(steps),
    prepare: (input) =>
      options.input ? andThen(validate(`The input of "${name}"`, options.input, input), prepared) : prepared(input),
  }
}
