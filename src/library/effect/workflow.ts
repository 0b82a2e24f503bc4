// The builder of `gascity-ts`, with types that see through an Effect to its value and add up the services it needs.
import type { StandardSchemaV1 } from "@standard-schema/spec"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Awaitable } from "../../base/awaitable.ts"
import type { CheckContext, CheckVerdict, ItemContext, StepContext } from "../../engine/worker/handler.ts"
import type { Runnable } from "../definition.ts"
import type * as S from "../steps.ts"
import type { MustBeStorable } from "../storable.ts"
import { workflow as builder, type WorkflowOptions } from "../workflow.ts"

type Value<Output> = Output extends Effect.Effect<infer A, unknown, unknown> ? A : Awaited<Output>
/** Each call has a scope of its own. */
type Needs<Output> = Output extends Effect.Effect<unknown, unknown, infer R> ? Exclude<R, Scope.Scope> : never

/** The services that a workflow's handlers need, and those of its children. */
export type ServicesOf<Flow> = Flow extends unknown
  ? "~services" extends keyof Flow
    ? Flow["~services"] extends (() => infer R) | undefined
      ? R
      : never
    : never
  : never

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

export interface Workflow<Given = unknown, Input = unknown, Outputs = object, R = never> extends Runnable<
  Given,
  S.Flat<Outputs>
> {
  /** Only for type inference. */
  readonly "~services"?: () => R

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
    ...storable: MustBeStorable<Value<Output>>
  ): CheckableWorkflow<
    Given,
    Input,
    Outputs & S.Added<Id, Value<Output>, W | Exhausted | Result, If>,
    R | Needs<Output>,
    CheckContext<
      Input,
      S.Needed<Outputs, Need, W>,
      "soft_fail" extends Exhausted ? Value<Output> | undefined : Value<Output>
    >
  >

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
    R,
    CheckContext<Input, S.Needed<Outputs, Need, W>, S.Reported<Schema>>
  >

  sleep<const Id extends string, const Need extends keyof Outputs & string = never, W extends S.When = "passed">(
    id: Id,
    options: Omit<Placed<Input, Outputs, Need, W, Awaitable<boolean>, never>, "gate">,
    time: S.WaitTime<Sees<Input, Outputs, Need, W>>,
  ): Workflow<Given, Input, Outputs & { readonly [K in Id]?: undefined }, R>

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
    ...storable: MustBeStorable<Item | Value<Output>>
  ): Workflow<
    Given,
    Input,
    Outputs & S.Added<Id, S.Collected<Value<Output>, Exhausted>, W | Result, If>,
    R | Needs<Output>
  >

  mapChild<
    const Id extends string,
    Item,
    Output,
    const Need extends keyof Outputs & string = never,
    W extends S.When = "passed",
    If extends Awaitable<boolean> = never,
    Result extends S.OnTimeout = "fail",
    ChildR = never,
  >(
    id: Id,
    options: Placed<Input, Outputs, Need, W, If, Result> & { readonly concurrency?: number },
    child: Runnable<Item, Output> & { readonly "~services"?: () => ChildR },
    items: (context: Sees<Input, Outputs, Need, W>) => Awaitable<ReadonlyArray<NoInfer<Item>>>,
  ): Workflow<Given, Input, Outputs & S.Added<Id, Array<Output>, W | Result, If>, R | ChildR>

  child<
    const Id extends string,
    ChildInput,
    Output,
    const Need extends keyof Outputs & string = never,
    W extends S.When = "passed",
    If extends Awaitable<boolean> = never,
    Result extends S.OnTimeout = "fail",
    ChildR = never,
  >(
    id: Id,
    options: Placed<Input, Outputs, Need, W, If, Result>,
    child: Runnable<ChildInput, Output> & { readonly "~services"?: () => ChildR },
    input: (context: Sees<Input, Outputs, Need, W>) => Awaitable<NoInfer<ChildInput>>,
  ): Workflow<Given, Input, Outputs & S.Added<Id, Output, W | Result, If>, R | ChildR>

  finally<const Id extends string, Output, Exhausted extends Exhaustion = "hard_fail">(
    id: Id,
    options: S.Attempts<Input, Exhausted> & Pick<S.Placement, "priority" | "title">,
    handler: (context: StepContext<Input, S.Flat<Partial<Outputs>>>) => Output,
    ...storable: MustBeStorable<Value<Output>>
  ): Workflow<Given, Input, Outputs & S.Added<Id, Value<Output>, Exhausted>, R | Needs<Output>>
}

export interface CheckableWorkflow<Given, Input, Outputs, R, Context> extends Workflow<Given, Input, Outputs, R> {
  check<JudgeR = never>(
    options: { readonly maxAttempts: number },
    judge: (context: Context) => Awaitable<CheckVerdict> | Effect.Effect<CheckVerdict, unknown, JudgeR>,
  ): Workflow<Given, Input, Outputs, R | Exclude<JudgeR, Scope.Scope>>
}

interface Begin {
  <Schema extends StandardSchemaV1>(
    name: string,
    options: WorkflowOptions<Schema, StandardSchemaV1.InferOutput<Schema>> & { readonly input: Schema },
    ...storable: MustBeStorable<StandardSchemaV1.InferOutput<Schema>>
  ): Workflow<StandardSchemaV1.InferInput<Schema>, StandardSchemaV1.InferOutput<Schema>>
  <Input = unknown>(
    name: string,
    ...options: MustBeStorable<Input> extends [] ? [options?: WorkflowOptions<undefined, Input>] : MustBeStorable<Input>
  ): Workflow<Input, Input>
}

/** Starts the definition of a workflow whose steps and checks may return Effects. */
export const workflow = builder as unknown as Begin
