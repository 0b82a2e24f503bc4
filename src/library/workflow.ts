// The builder. It writes a formula, which goes through the same compiler as one in TOML.
import type { StandardSchemaV1 } from "@standard-schema/spec"
import { Refusal } from "../base/errors.ts"
import type { CheckContext, CheckVerdict, StepContext } from "../engine/worker/handler.ts"
import { type AnyStep, define } from "./define.ts"
import { type Definition, definitionOf, type Runnable } from "./definition.ts"
import type { MustBeStorable } from "./storable.ts"

/** Milliseconds, or text such as `"250ms"` and `"1h30m"`. */
export type Duration = number | string

export interface RetryOptions {
  /** Including the first. */
  readonly maxAttempts: number
  /** The first wait, which doubles each time. Default 250 ms. */
  readonly backoff?: Duration
  /** Default five minutes. */
  readonly maxBackoff?: Duration
  /** With `soft_fail`, a step that runs out of attempts lets the run go on without its output. */
  readonly onExhausted?: "hard_fail" | "soft_fail"
}

export interface StepOptions<Need extends string = string> {
  /** Steps that must end before this one starts. It gets their outputs. */
  readonly needs?: ReadonlyArray<Need>
  readonly retry?: RetryOptions
  /** Holds the step until someone calls `approve` on the run, or closes the gate's bead. */
  readonly gate?: { readonly type: "human"; readonly id?: string }
  /** Run it when one of its needs has failed, or in both cases. By default it is then skipped. */
  readonly when?: "passed" | "failed" | "always"
  /** From 0, the most urgent, to 4. Default: the run's. */
  readonly priority?: number
  readonly title?: string
}

export interface WorkflowOptions<Schema extends StandardSchemaV1 | undefined> {
  /** Any Standard Schema: Zod, Valibot, ArkType, Effect's. Input is checked when a run starts. */
  readonly input?: Schema
  /** A run is worked on only by workers that have its version. Without one, it gets the current handlers. */
  readonly version?: string | number
}

type Flat<T> = { [K in keyof T]: T[K] } & {}

type Needed<Outputs, Need extends keyof Outputs, When> = When extends "failed" | "always"
  ? Partial<Pick<Outputs, Need>>
  : Pick<Outputs, Need>

/** A step that the run can pass without has an optional output. */
type Added<Id extends string, Output, When, Exhausted> = "failed" extends When
  ? { readonly [K in Id]?: Output }
  : "soft_fail" extends Exhausted
    ? { readonly [K in Id]?: Output }
    : { readonly [K in Id]: Output }

/** Each method returns a new workflow and leaves this one as it is. */
export interface Workflow<Given = unknown, Input = unknown, Outputs = object> extends Runnable<Given, Flat<Outputs>> {
  step<
    const Id extends string,
    Output,
    const Need extends keyof Outputs & string = never,
    When extends StepOptions["when"] = "passed",
    Exhausted extends RetryOptions["onExhausted"] = "hard_fail",
  >(
    id: Id,
    options: StepOptions<Need> & {
      readonly when?: When
      readonly retry?: RetryOptions & { readonly onExhausted?: Exhausted }
    },
    handler: (context: StepContext<Input, Flat<Needed<Outputs, Need, When>>>) => Output,
    ...storable: MustBeStorable<Awaited<Output>>
  ): CheckableWorkflow<
    Given,
    Input,
    Outputs & Added<Id, Awaited<Output>, When, Exhausted>,
    CheckContext<
      Input,
      Flat<Needed<Outputs, Need, When>>,
      "soft_fail" extends Exhausted ? Awaited<Output> | undefined : Awaited<Output>
    >
  >
}

export interface CheckableWorkflow<Given, Input, Outputs, Context> extends Workflow<Given, Input, Outputs> {
  /** Does the step above again until `judge` passes it, at most `maxAttempts` times in all. */
  check(
    options: { readonly maxAttempts: number },
    judge: (context: Context) => CheckVerdict | Promise<CheckVerdict>,
  ): Workflow<Given, Input, Outputs>
}

class Builder {
  readonly name: string
  private readonly options: WorkflowOptions<StandardSchemaV1>
  /** Steps are a linked list, so adding one costs the same however many there are. */
  private readonly last: { readonly step: AnyStep; readonly before: Builder } | undefined
  private definition: Definition | undefined

  constructor(name: string, options: Builder["options"], last?: Builder["last"]) {
    this.name = name
    this.options = options
    this.last = last
  }

  step(id: string, options: StepOptions, handler: AnyStep["handler"]): Builder {
    if (typeof handler !== "function")
      throw this.misuse(`step "${id}" needs options and a function: step("${id}", {}, () => …)`)
    return new Builder(this.name, this.options, { step: { id, options, handler }, before: this })
  }

  check(options: { readonly maxAttempts: number }, judge: NonNullable<AnyStep["check"]>["judge"]): Builder {
    if (!this.last || this.last.step.check) throw this.misuse("check() must directly follow the step that it judges")
    if (typeof judge !== "function")
      throw this.misuse("check() needs options and a function: check({ maxAttempts: 3 }, () => …)")
    return new Builder(this.name, this.options, {
      ...this.last,
      step: { ...this.last.step, check: { options, judge } },
    })
  }

  [definitionOf](): Definition {
    if (this.definition) return this.definition
    const steps: Array<AnyStep> = []
    for (let at = this.last; at; at = at.before.last) steps.push(at.step)
    return (this.definition = define(this.name, this.options, steps.reverse()))
  }

  private misuse(problem: string): Refusal {
    return new Refusal("invalid_argument", `Workflow "${this.name}": ${problem}.`)
  }
}

/** Starts a workflow's definition. Without a schema, the input's type can be given: `workflow<Order>("ship")`. */
export function workflow<Schema extends StandardSchemaV1>(
  name: string,
  options: WorkflowOptions<Schema> & { readonly input: Schema },
): Workflow<StandardSchemaV1.InferInput<Schema>, StandardSchemaV1.InferOutput<Schema>>
export function workflow<Input = unknown>(name: string, options?: WorkflowOptions<undefined>): Workflow<Input, Input>
export function workflow(name: string, options: WorkflowOptions<StandardSchemaV1 | undefined> = {}): unknown {
  return new Builder(name, options as WorkflowOptions<StandardSchemaV1>)
}
