// Concurrency and rate limits, as the library's users write them.
import { formatDuration } from "../base/duration.ts"
import { Refusal } from "../base/errors.ts"
import type { Limit } from "../formula/plan.ts"
import { type Duration, millisIn } from "./duration.ts"
import { checkOptions } from "./options.ts"

export interface ConcurrencyLimit<Input = unknown> {
  readonly limit: number
  /** Each key has a limit of its own. It is worked out once, when the run starts. */
  readonly key?: (context: { readonly input: Input }) => string | number
  /** Limits with the same name are one limit, in any workflow. */
  readonly name?: string
}

export interface RateLimit<Input = unknown> extends ConcurrencyLimit<Input> {
  /** No more than `limit` start in any time of this length. */
  readonly per: Duration
}

export interface Limits<Input = unknown> {
  /** How many may run at once, across all workers. */
  readonly concurrency?: ConcurrencyLimit<Input>
  /** How often one may start, across all workers. */
  readonly rate?: RateLimit<Input>
}

export interface KeyedLimit extends Omit<Limit, "key"> {
  readonly kind: keyof Limits
  readonly keyOf: (input: unknown) => string
}

const keyedLimit = (owner: string, kind: keyof Limits, given: ConcurrencyLimit): KeyedLimit => {
  const what = `The ${kind} of ${owner}`
  const refuse = (problem: string): Refusal => new Refusal("invalid_argument", `${what} ${problem}.`)
  const { limit, key, name, per } = given as RateLimit
  if (!Number.isSafeInteger(limit) || limit < 1) throw refuse("needs a limit, a whole number from 1: { limit: 5 }")
  checkOptions(what, given, ["limit", "key", "name", ...(kind === "rate" ? ["per"] : [])])
  if (key !== undefined && typeof key !== "function") throw refuse("takes a function as its key")
  const keyOf = (input: unknown): string => {
    const value = key ? key({ input }) : ""
    if (typeof value === "string" || Number.isFinite(value)) return String(value)
    throw refuse(`has a key that gave ${String(value)}, not a string or a number`)
  }
  return { kind, limit, name, keyOf, periodMs: kind === "rate" ? millisIn(`${what}: per`, per) : undefined }
}

export const limitsIn = (owner: string, limits: Limits): Array<KeyedLimit> =>
  (["concurrency", "rate"] as const).flatMap((kind) =>
    limits[kind] === undefined ? [] : keyedLimit(owner, kind, limits[kind]),
  )

export const namedTerms = (of: "runs" | "steps", limits: ReadonlyArray<KeyedLimit>): Array<readonly [string, string]> =>
  limits.flatMap(({ kind, name, limit, periodMs }) =>
    name === undefined
      ? []
      : [[`${kind} limit "${name}"`, `${limit} ${of}${periodMs ? ` per ${formatDuration(periodMs)}` : ""}`] as const],
  )

/** Refuses a name that stands for two different limits. */
export const checkNames = (named: ReadonlyArray<readonly [string, string]>): void => {
  const last = new Map(named)
  const [name, terms] = named.find(([each, own]) => last.get(each) !== own) ?? []
  if (name) throw new Refusal("conflict", `The ${name} is given both as ${terms} and as ${last.get(name)}.`)
}
