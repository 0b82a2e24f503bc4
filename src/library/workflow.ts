// The builder. It writes a formula, which goes through the same compiler as one in TOML.
import type { StandardSchemaV1 } from "@standard-schema/spec"
import type { Awaitable } from "../base/awaitable.ts"
import { Refusal } from "../base/errors.ts"
import type { CheckContext, CheckVerdict, ItemContext, StepContext } from "../engine/worker/handler.ts"
import { define } from "./define.ts"
import { type Definition, definitionOf, type Runnable } from "./definition.ts"
import type { Duration } from "./duration.ts"
import type { Limits } from "./limits.ts"
import type { AnyStep } from "./lower.ts"
import type * as S from "./steps.ts"
import type { MustBeStorable } from "./storable.ts"

/** Its limits count whole runs. */
export interface WorkflowOptions<Schema extends StandardSchemaV1 | undefined, Input = unknown> extends Limits<Input> {
  /** Any Standard Schema: Zod, Valibot, ArkType, Effect's. Input is checked when a run starts. */
  readonly input?: Schema
  /** A run is worked on only by workers that have its version. Without one, it gets the current handlers. */
  readonly version?: string | number
  /** A run that takes longer, once it has begun, is aborted and fails. */
  readonly timeout?: Duration
}

type Sees<Input, Outputs, Need extends keyof Outputs, W> = S.Known<Input, S.Needed<Outputs, Need, W>>
type Placed<Input, Outputs, Need extends keyof Outputs, W, If, Result, Schema = StandardSchemaV1> = S.Placement<
  Need,
  Sees<Input, Outputs, NoInfer<Need>, NoInfer<W>>,
  W,
  If,
  Result,
  Schema
>
type Exhaustion = S.RetryOptions["onExhausted"]

/** Each method returns a new workflow and leaves this one as it is. */
export interface Workflow<Given = unknown, Input = unknown, Outputs = object> extends Runnable<Given, S.Flat<Outputs>> {
  step<
    const Id extends string,
    Output,
    const Need extends keyof Outputs & string = never,
    W extends S.When = "passed",
    Exhausted extends Exhaustion = "hard_fail",
    If extends Awaitable<boolean> = never,
    Result extends S.OnTimeout = "fail",
    Schema extends StandardSchemaV1 = never,
  >(
    id: Id,
    options: Placed<Input, Outputs, Need, W, If, Result, Schema> & S.Attempts<Input, Exhausted>,
    handler: (context: StepContext<Input, S.Needed<Outputs, Need, W>, S.PayloadOf<Schema, Result>>) => Output,
    ...storable: MustBeStorable<Awaited<Output>>
  ): CheckableWorkflow<
    Given,
    Input,
    Outputs & S.Added<Id, Awaited<Output>, W | Exhausted | Result, If>,
    CheckContext<
      Input,
      S.Needed<Outputs, Need, W>,
      "soft_fail" extends Exhausted ? Awaited<Output> | undefined : Awaited<Output>
    >
  >

  /** A step that one of a city's agents does. `description` gives its task. See `gascity-ts/city`. */
  agent<
    const Id extends string,
    const Need extends keyof Outputs & string = never,
    W extends S.When = "passed",
    If extends Awaitable<boolean> = never,
    Result extends S.OnTimeout = "fail",
    Schema extends StandardSchemaV1 = never,
  >(
    id: Id,
    options: Placed<Input, Outputs, Need, W, If, Result> & S.AgentOptions<Schema>,
    description: (context: Sees<Input, Outputs, Need, W>) => Awaitable<string>,
  ): CheckableWorkflow<
    Given,
    Input,
    Outputs & S.Added<Id, S.Reported<Schema>, W | Result, If>,
    CheckContext<Input, S.Needed<Outputs, Need, W>, S.Reported<Schema>>
  >

  /** A step that only waits. It holds no worker while it does. */
  sleep<const Id extends string, const Need extends keyof Outputs & string = never, W extends S.When = "passed">(
    id: Id,
    options: Omit<Placed<Input, Outputs, Need, W, Awaitable<boolean>, never>, "gate">,
    time: S.WaitTime<Sees<Input, Outputs, Need, W>>,
  ): Workflow<Given, Input, Outputs & { readonly [K in Id]?: undefined }>

  /** Calls `handler` for each of `items`, each as a step of its own. The output is their outputs, in order. */
  map<
    const Id extends string,
    Item,
    Output,
    const Need extends keyof Outputs & string = never,
    W extends S.When = "passed",
    Exhausted extends Exhaustion = "hard_fail",
    If extends Awaitable<boolean> = never,
    Result extends S.OnTimeout = "fail",
  >(
    id: Id,
    options: Placed<Input, Outputs, Need, W, If, Result> & S.MapOptions<Input, Exhausted>,
    items: (context: Sees<Input, Outputs, Need, W>) => Awaitable<ReadonlyArray<Item>>,
    handler: (context: ItemContext<Input, S.Needed<Outputs, Need, W>, Item>) => Output,
    ...storable: MustBeStorable<Item | Awaited<Output>>
  ): Workflow<Given, Input, Outputs & S.Added<Id, S.Collected<Awaited<Output>, Exhausted>, W | Result, If>>

  /** Runs `child` once for each of `items`, with the item as its input. */
  mapChild<
    const Id extends string,
    Item,
    Output,
    const Need extends keyof Outputs & string = never,
    W extends S.When = "passed",
    If extends Awaitable<boolean> = never,
    Result extends S.OnTimeout = "fail",
  >(
    id: Id,
    options: Placed<Input, Outputs, Need, W, If, Result> & { readonly concurrency?: number },
    child: Runnable<Item, Output>,
    items: (context: Sees<Input, Outputs, Need, W>) => Awaitable<ReadonlyArray<NoInfer<Item>>>,
  ): Workflow<Given, Input, Outputs & S.Added<Id, Array<Output>, W | Result, If>>

  /** Runs another workflow as a step. Its output is that run's result. */
  child<
    const Id extends string,
    ChildInput,
    Output,
    const Need extends keyof Outputs & string = never,
    W extends S.When = "passed",
    If extends Awaitable<boolean> = never,
    Result extends S.OnTimeout = "fail",
  >(
    id: Id,
    options: Placed<Input, Outputs, Need, W, If, Result>,
    child: Runnable<ChildInput, Output>,
    input: (context: Sees<Input, Outputs, Need, W>) => Awaitable<NoInfer<ChildInput>>,
  ): Workflow<Given, Input, Outputs & S.Added<Id, Output, W | Result, If>>

  /** A step that runs after all the steps above, whether they passed, failed, timed out or were cancelled. */
  finally<const Id extends string, Output, Exhausted extends Exhaustion = "hard_fail">(
    id: Id,
    options: S.Attempts<Input, Exhausted> & Pick<S.Placement, "priority" | "title">,
    handler: (context: StepContext<Input, S.Flat<Partial<Outputs>>>) => Output,
    ...storable: MustBeStorable<Awaited<Output>>
  ): Workflow<Given, Input, Outputs & S.Added<Id, Awaited<Output>, Exhausted>>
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

  step(id: string, options: AnyStep["options"], handler: AnyStep["handler"]): Builder {
    return this.add({ kind: "step", id, options, handler }, "() => …", handler)
  }

  agent(id: string, options: AnyStep["options"], describe: AnyStep["describe"]): Builder {
    const handler = (): never => {
      throw this.misuse(`step "${id}" is for an agent`)
    }
    return this.add({ kind: "agent", id, options, describe, handler }, "() => description", describe)
  }

  sleep(id: string, options: AnyStep["options"], time: S.WaitTime): Builder {
    if (time === undefined) throw this.misuse(`sleep "${id}" needs options and a time: sleep("${id}", {}, "1h")`)
    return this.add(
      { kind: "sleep", id, options: { ...options, gate: { type: "timer", timeout: time } }, handler: () => {} },
      "",
    )
  }

  map(id: string, options: AnyStep["options"], items: AnyStep["items"], handler: AnyStep["handler"]): Builder {
    return this.add({ kind: "map", id, options, items, handler }, "() => list, ({ item }) => …", items, handler)
  }

  mapChild(id: string, options: AnyStep["options"], child: Runnable, items: AnyStep["items"]): Builder {
    const handler = (context: StepContext): unknown => (context as ItemContext).item
    return this.add(
      { kind: "mapChild", id, options, child, items, handler },
      "workflow, () => list",
      child?.[definitionOf],
      items,
    )
  }

  child(id: string, options: AnyStep["options"], child: Runnable, input: AnyStep["handler"]): Builder {
    return this.add(
      { kind: "child", id, options, child, handler: input },
      "workflow, () => input",
      child?.[definitionOf],
      input,
    )
  }

  finally(id: string, options: AnyStep["options"], handler: AnyStep["handler"]): Builder {
    const needs = this.steps().map((step) => step.id)
    return this.add(
      { kind: "finally", id, options: { ...options, needs, when: "finally" }, handler },
      "() => …",
      handler,
    )
  }

  check(options: { readonly maxAttempts: number }, judge: NonNullable<AnyStep["check"]>["judge"]): Builder {
    if ((this.last?.step.kind !== "step" && this.last?.step.kind !== "agent") || this.last.step.check)
      throw this.misuse("check() must directly follow the step that it judges")
    if (typeof judge !== "function")
      throw this.misuse("check() needs options and a function: check({ maxAttempts: 3 }, () => …)")
    return new Builder(this.name, this.options, {
      ...this.last,
      step: { ...this.last.step, check: { options, judge } },
    })
  }

  [definitionOf](): Definition {
    return (this.definition ??= define(this.name, this.options, this.steps()))
  }

  private steps(): Array<AnyStep> {
    const steps: Array<AnyStep> = []
    for (let at = this.last; at; at = at.before.last) steps.push(at.step)
    return steps.reverse()
  }

  private add(step: AnyStep, usage: string, ...functions: ReadonlyArray<unknown>): Builder {
    const { kind, id } = step
    if (functions.some((given) => typeof given !== "function"))
      throw this.misuse(`${kind} "${id}" needs options and a function: ${kind}("${id}", {}, ${usage})`)
    return new Builder(this.name, this.options, { step, before: this })
  }

  private misuse(problem: string): Refusal {
    return new Refusal("invalid_argument", `Workflow "${this.name}": ${problem}.`)
  }
}

/** Starts a workflow's definition. Without a schema, the input's type can be given: `workflow<Order>("ship")`. */
export function workflow<Schema extends StandardSchemaV1>(
  name: string,
  options: WorkflowOptions<Schema, StandardSchemaV1.InferOutput<Schema>> & { readonly input: Schema },
  ...storable: MustBeStorable<StandardSchemaV1.InferOutput<Schema>>
): Workflow<StandardSchemaV1.InferInput<Schema>, StandardSchemaV1.InferOutput<Schema>>
export function workflow<Input = unknown>(
  name: string,
  ...options: MustBeStorable<Input> extends [] ? [options?: WorkflowOptions<undefined, Input>] : MustBeStorable<Input>
): Workflow<Input, Input>
export function workflow(name: string, ...[options = {}]: ReadonlyArray<unknown>): unknown {
  return new Builder(name, options as WorkflowOptions<StandardSchemaV1>)
}
