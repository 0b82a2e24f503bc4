// What the engine needs to know of a workflow, however it was written.
import type { StandardSchemaV1 } from "@standard-schema/spec"
import { Refusal } from "../base/errors.ts"
import type { Bundle } from "../formula/index.ts"
import type { Plan } from "../formula/plan.ts"
import type { RunSettings } from "../engine/run.ts"
import type { Handlers } from "../engine/worker/handler.ts"

export interface Definition {
  readonly bundle: Bundle
  readonly handlers: Handlers
  readonly handled: NonNullable<RunSettings["handlers"]>
  /** Whether its runs need a worker that runs commands and check scripts. */
  readonly usesCommands: boolean
  /** The workflows that its steps start. */
  readonly children: ReadonlyArray<Runnable>
  /** The agent of each step that is for one, by the step's id. */
  readonly agents: ReadonlyMap<string, string>
  /** Its limits that are shared by name, each in words. */
  readonly named: ReadonlyArray<readonly [name: string, terms: string]>
  /** The gates that have a schema. */
  readonly payloads: ReadonlyArray<{
    readonly step: string
    readonly signal: string | undefined
    readonly schema: StandardSchemaV1
  }>
  /** Checks a run's input, and gives what to store and what to run. */
  prepare(input: unknown): Prepared | Promise<Prepared>
}

export interface Prepared extends Pick<RunSettings, "timeoutMs" | "limits" | "keys"> {
  readonly input: unknown
  readonly plan: Plan
}

export const definitionOf: unique symbol = Symbol.for("gascity/definition")

/** A workflow that an engine can start: one from `workflow()` or from `loadFormula()`. */
export interface Runnable<Input = never, Outputs = unknown> {
  readonly name: string
  /** Compiles it on first use. Throws if it is not valid. */
  readonly [definitionOf]: () => Definition
  /** Only for type inference. */
  readonly "~types"?: { readonly input: (input: Input) => void; readonly outputs: Outputs }
}

/** The hidden step that works out a step's condition, wait, items or task. */
export const preludeIdOf = (id: string): string => `${id}-before`

/** What graphile-worker allows in the name of a task. */
const LONGEST_TASK = 128

/** The queue task for a workflow's handlers. Runs of one version are never given to another. */
export const taskOf = (name: string, version: string | number | undefined): string => {
  const parts = version === undefined ? [name] : [name, String(version)]
  const printable = parts.every((part) => typeof part === "string" && /^[^\p{Cc}\p{Cs}]+$/u.test(part))
  const task = printable && `handler:${parts.map((part) => part.replaceAll("@", "@@")).join(" @")}`
  if (task && task.length <= LONGEST_TASK) return task
  throw new Refusal(
    "invalid_argument",
    "A workflow's name and version must be printable text, of about 115 characters at most together.",
  )
}
