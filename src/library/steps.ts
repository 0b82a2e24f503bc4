// What a step's options can say, and what the types make of them.
import type { StandardSchemaV1 } from "@standard-schema/spec"
import type { Awaitable } from "../base/awaitable.ts"
import type { Duration } from "./duration.ts"
import type { Limits } from "./limits.ts"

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

/** What is given to the functions that shape a step: its condition, its wait, its items and its child's input. */
export interface Known<Input = unknown, Outputs = Record<string, unknown>> {
  readonly input: Input
  readonly outputs: Outputs
}

/** How long to wait, or a function that gives that or the time to wait for. */
export type WaitTime<Context = Known> = Duration | ((context: Context) => Awaitable<Duration | Date>)

export type When = "passed" | "failed" | "always" | "finally"
export type OnTimeout = "fail" | "continue" | "skip"

export type GateOptions<Context = Known, Result = OnTimeout, Schema = StandardSchemaV1> =
  | { readonly type: "timer"; readonly timeout: WaitTime<Context> }
  | {
      /** A `signal` gate opens at `run.signal(id)`, and a `human` one at `run.approve(stepId)`. */
      readonly type: "signal" | "human"
      /** A signal's name. Default: the step's id. */
      readonly id?: string
      readonly timeout?: WaitTime<Context>
      /** Then the step fails, which is the default, runs with `gate.timedOut` set, or is skipped. */
      readonly onTimeout?: Result
      /** Checks and types `gate.payload`. */
      readonly payload?: Schema
    }

/** When a step of any kind starts. */
export interface Placement<
  Need = string,
  Context = Known,
  W = When,
  Condition = Awaitable<boolean>,
  Result = OnTimeout,
  Schema = StandardSchemaV1,
> {
  /** Steps that must end before this one starts. It gets their outputs. */
  readonly needs?: ReadonlyArray<Need>
  /** Run it when one of its needs has failed, in both cases, or even after a cancel. By default it is then skipped. */
  readonly when?: W
  /** If this gives false, the step is skipped and the run goes on without its output. */
  readonly if?: (context: Context) => Condition
  /** Holds the step, once its needs are met. */
  readonly gate?: GateOptions<Context, Result, Schema>
  /** From 0, the most urgent, to 4. Default: the run's. */
  readonly priority?: number
  readonly title?: string
}

/** How a step's function is called. */
export interface Attempts<Input = unknown, Exhausted = RetryOptions["onExhausted"]> extends Limits<Input> {
  readonly retry?: RetryOptions & { readonly onExhausted?: Exhausted }
  /** Aborts an attempt that takes longer, which then counts as failed. */
  readonly timeout?: Duration
}

export interface StepOptions<Need extends string = string> extends Placement<Need>, Attempts {}

export interface MapOptions<Input = unknown, Exhausted = RetryOptions["onExhausted"]> extends Omit<
  Attempts<Input, Exhausted>,
  "concurrency"
> {
  /** A number is how many of this map's items are under way at once. A limit holds across all runs. */
  readonly concurrency?: number | Limits<Input>["concurrency"]
}

export interface AgentOptions<Schema = StandardSchemaV1> {
  /** As `gc sling` names it: `reviewer`, `shop/claude`. */
  readonly agent: string
  /** Checks and types the `gc.output_json` that the agent closes the step with. What it refuses is done again. */
  readonly output?: Schema
  /** How often the agent may try, unless it reports a hard failure. Default 3 with `output`, and otherwise 1. */
  readonly maxAttempts?: number
}

/** An agent's output is stored as it was written, so a schema's defaults and transforms do not apply. */
export type Reported<Schema> = [Schema] extends [never]
  ? unknown
  : Schema extends StandardSchemaV1
    ? StandardSchemaV1.InferInput<Schema>
    : never

export type Flat<T> = { [K in keyof T]: T[K] } & {}

export type Needed<Outputs, Need extends keyof Outputs, W> = Flat<
  W extends "passed" ? Pick<Outputs, Need> : Partial<Pick<Outputs, Need>>
>

/** A step that the run can pass without has an optional output. */
export type Added<Id extends string, Output, Says, Condition = never> = [
  Extract<Says, "failed" | "soft_fail" | "skip"> | Condition,
] extends [never]
  ? { readonly [K in Id]: Output }
  : { readonly [K in Id]?: Output }

export type PayloadOf<Schema, Result> =
  | ([Schema] extends [never]
      ? unknown
      : Schema extends StandardSchemaV1
        ? StandardSchemaV1.InferOutput<Schema>
        : never)
  | ("continue" extends Result ? undefined : never)

/** A list cannot hold `undefined`, so an item with no output gives null. */
export type Collected<Output, Exhausted> = Array<
  (Output extends void | undefined ? null : Output) | ("soft_fail" extends Exhausted ? null : never)
>
