// What the engine needs to know of a workflow, however it was written.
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
  /** Checks a run's input, and gives what to store and what to run. */
  prepare(input: unknown): Prepared | Promise<Prepared>
}

export interface Prepared {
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

const LONGEST_NAME = 100

/** The queue task for a workflow's handlers. Runs of one version are never given to another. */
export const taskOf = (name: string, version: string | number | undefined): string => {
  const parts = version === undefined ? [name] : [name, String(version)]
  if (
    parts.some((part) => typeof part !== "string" || part === "" || part.length > LONGEST_NAME || /\p{Cc}/u.test(part))
  ) {
    throw new Refusal(
      "invalid_argument",
      `A workflow's name and version must each be 1 to ${LONGEST_NAME} printable characters.`,
    )
  }
  return `handler:${parts.map((part) => part.replaceAll("@", "@@")).join(" @")}`
}
