// A builder's step that an agent does. Its prelude writes the task, and a check holds the agent to its schema.
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec"
import { messageOf, Refusal } from "../base/errors.ts"
import { Key } from "../base/keys.ts"
import type { Prelude } from "../engine/control/prelude.ts"
import {
  type CheckContext,
  type CheckVerdict,
  type Handlers,
  HardFailure,
  type StepContext,
} from "../engine/worker/handler.ts"
import { definitionOf, preludeIdOf, type Runnable } from "./definition.ts"
import { validate } from "./schema.ts"
import type { AgentOptions } from "./steps.ts"

type Judge = (context: CheckContext) => CheckVerdict | Promise<CheckVerdict>

interface AgentStep {
  readonly kind: string
  readonly id: string
  readonly options: Partial<AgentOptions>
  readonly check?: { readonly options: { readonly maxAttempts: number }; readonly judge: Judge }
}

const TRIES_WITH_SCHEMA = 3

/** Not every library has a JSON Schema, nor one for every type. */
const shapeOf = (schema: StandardSchemaV1): string | undefined => {
  try {
    const { jsonSchema } = schema["~standard"] as Partial<StandardJSONSchemaV1.Props>
    return jsonSchema && JSON.stringify({ ...jsonSchema.input({ target: "draft-2020-12" }), $schema: undefined })
  } catch {
    return undefined
  }
}

const howToReport = (schema: StandardSchemaV1): string => {
  const shape = shapeOf(schema)
  return [
    "## Your result",
    "Close this step with your result as JSON:",
    `    gc bd update <this step> --set-metadata ${Key.outputJson}='<JSON>' --set-metadata ${Key.outcome}=pass --status closed`,
    ...(shape ? ["It must fit this JSON Schema:", `    ${shape}`] : []),
  ].join("\n\n")
}

export const briefOf = ({ id, options: { agent, output } }: AgentStep, task: unknown): Prelude["brief"] => {
  if (typeof task !== "string" || task.trim() === "" || task.includes("\0"))
    throw new HardFailure(`The description of step "${id}" must be text that is not empty and has no NUL.`)
  return { agent: agent!, description: output ? `${task}\n\n${howToReport(output)}` : task }
}

/** The schema judges first, so that a step's own check sees only what fits. */
export const withAgentCheck = <Step extends AgentStep>(step: Step): Step => {
  const { output, maxAttempts } = step.options
  if (step.kind !== "agent" || (!output && maxAttempts === undefined)) return step
  if (step.check && maxAttempts !== undefined)
    throw new Refusal("invalid_argument", `Step "${step.id}": give maxAttempts to its check alone.`)
  if (output && typeof output["~standard"]?.validate !== "function")
    throw new Refusal("invalid_argument", `Step "${step.id}": output must be a Standard Schema.`)
  const judge: Judge = async (context) => {
    try {
      await validate(Key.outputJson, output, context.output)
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      return context.output === undefined ? `${Key.outputJson} was not set, or is not JSON.` : error.message
    }
    return step.check ? step.check.judge(context) : true
  }
  return {
    ...step,
    check: { options: step.check?.options ?? { maxAttempts: maxAttempts ?? TRIES_WITH_SCHEMA }, judge },
  }
}

/** A step's prelude, with another brief. Without one, the step is left to its handler. */
export const rebriefing =
  (handlers: Handlers, id: string, change: (brief: NonNullable<Prelude["brief"]>) => Prelude["brief"]) =>
  async (context: StepContext): Promise<Prelude> => {
    const prelude = (await handlers.steps.get(preludeIdOf(id))!(context)) as Prelude
    return { ...prelude, brief: prelude.brief && change(prelude.brief) }
  }

/** A workflow's handlers, with each agent's name turned into its address. A name that has none is refused now. */
export const addressing = (workflow: Runnable, handlers: Handlers, addressOf: (name: string) => string): Handlers => {
  const steps = new Map(handlers.steps)
  for (const [id, name] of workflow[definitionOf]().agents) {
    try {
      const agent = addressOf(name)
      steps.set(
        preludeIdOf(id),
        rebriefing(handlers, id, (brief) => ({ ...brief, agent })),
      )
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      throw new Refusal(error.code, `Step "${id}" of "${workflow.name}": ${messageOf(error)}`)
    }
  }
  return { ...handlers, steps }
}
