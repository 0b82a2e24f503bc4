// Turns the builder's steps into a formula and its handlers.
import type { StandardSchemaV1 } from "@standard-schema/spec"
import { andThen } from "../base/awaitable.ts"
import { Refusal } from "../base/errors.ts"
import type { CheckContext, CheckVerdict, StepContext } from "../engine/worker/handler.ts"
import { bundleOf, compilePlan } from "../formula/index.ts"
import { type Definition, taskOf } from "./definition.ts"
import { checkOptions } from "./options.ts"
import type { Duration, StepOptions, WorkflowOptions } from "./workflow.ts"

export interface AnyStep {
  readonly id: string
  readonly options: StepOptions
  readonly handler: (context: StepContext) => unknown
  readonly check?: {
    readonly options: { readonly maxAttempts: number }
    readonly judge: (context: CheckContext) => CheckVerdict | Promise<CheckVerdict>
  }
}

const text = (duration: Duration | undefined): string | undefined =>
  typeof duration === "number" ? `${duration}ms` : duration

const defined = (table: Record<string, unknown>): Record<string, unknown> => {
  for (const key in table) if (table[key] === undefined) delete table[key]
  return table
}

/** A formula's step cannot have both `retry` and `check`, so such a step becomes a check around a child that retries. */
const innerId = (id: string): string => `${id}-work`

const formulaStep = ({ id, options, check }: AnyStep): Record<string, unknown> => {
  checkOptions(`Step "${id}"`, options, ["needs", "retry", "gate", "when", "priority", "title"])
  checkOptions(`The retry of step "${id}"`, options.retry, ["maxAttempts", "backoff", "maxBackoff", "onExhausted"])
  checkOptions(`The check of step "${id}"`, check?.options, ["maxAttempts"])
  const { needs, gate, when, priority } = options
  // A formula would read double braces as a variable, and a workflow has none.
  const title = (options.title ?? id).replaceAll(/\{(?=\{)/g, "{ ")
  const retry =
    options.retry &&
    defined({
      max_attempts: options.retry.maxAttempts,
      on_exhausted: options.retry.onExhausted,
      backoff: text(options.retry.backoff),
      max_backoff: text(options.retry.maxBackoff),
    })
  const common = { id, title, needs, gate, when, priority }
  if (!check) return defined({ ...common, retry })
  return defined({
    ...common,
    check: { max_attempts: check.options.maxAttempts, check: { mode: "handler" } },
    children: retry && [defined({ id: innerId(id), title, priority, retry })],
  })
}

const valueOf = (name: string, result: StandardSchemaV1.Result<unknown>): unknown => {
  if (!result.issues) return result.value
  const problems = result.issues.map(({ path = [], message }) => {
    const where = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".")
    return where ? `${where}: ${message}` : message
  })
  throw new Refusal("invalid_argument", `The input of "${name}" is not valid. ${problems.join("; ")}`)
}

export const define = (
  name: string,
  options: WorkflowOptions<StandardSchemaV1>,
  steps: ReadonlyArray<AnyStep>,
): Definition => {
  checkOptions(`Workflow "${name}"`, options, ["input", "version"])
  const task = taskOf(name, options.version)
  const bundle = bundleOf({ formula: name, requires: { formula_compiler: ">=2.0.0" }, steps: steps.map(formulaStep) })
  const plan = compilePlan(bundle, {})
  const handlers = {
    steps: new Map<string, AnyStep["handler"]>(),
    checks: new Map<string, NonNullable<AnyStep["check"]>["judge"]>(),
  }
  for (const {
    id,
    handler,
    check,
    options: { retry },
  } of steps) {
    handlers.steps.set(id, handler)
    if (check) handlers.checks.set(id, check.judge)
    if (check && retry) handlers.steps.set(innerId(id), (context) => handler(Object.assign(context, { stepId: id })))
  }
  const schema = options.input
  return {
    bundle,
    handlers,
    handled: { task, steps: "all" },
    usesCommands: false,
    prepare: (input) =>
      schema
        ? andThen(schema["~standard"].validate(input), (result) => ({ input: valueOf(name, result), plan }))
        : { input, plan },
  }
}
