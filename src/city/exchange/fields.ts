// Reading the fields of one object of an export. It is by hand, since what is left unread must be kept.
import { Refusal } from "../../base/errors.ts"
import { type Json, printExact } from "../../base/json.ts"
import type { Extra } from "../../engine/bead.ts"

export const invalid = (problem: string): Refusal => new Refusal("invalid_argument", problem)

export const isObject = (value: unknown): value is Extra =>
  typeof value === "object" && value !== null && !Array.isArray(value)

/** `parseExact` gives a long number as a string, which is not text. */
export const isText = (value: unknown): value is string => typeof value === "string" && printExact(value) === value

/** How an export of ours writes a time. */
export const spellTime = (millis: number): string => new Date(millis).toISOString().replace(".000Z", "Z")

const RFC_3339 = /^\d{4}-\d\d-(\d\d)T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/

const parseTime = (text: string): number => {
  const day = Number(RFC_3339.exec(text)?.[1])
  // Date.parse would take 30 February for a day in March.
  return day <= 28 || (day > 28 && new Date(text.slice(0, 10)).getUTCDate() === day) ? Date.parse(text) : NaN
}

export class Fields {
  /** The times that `spellTime` would not give back as they were. */
  times: Record<string, string> | undefined
  private readonly object: Extra
  private readonly path: string
  private readonly taken = new Set<string>()

  /** `path` is empty for a whole line. */
  constructor(value: unknown, path: string) {
    if (!isObject(value)) throw invalid(`${path || "the line"} must be a JSON object`)
    this.object = value
    this.path = path && `${path}.`
  }

  wrong(key: string, problem: string): Refusal {
    return invalid(`${this.path}${key} ${problem}`)
  }

  /** Null counts as absent, as it does in Beads. */
  any(key: string): Json | undefined {
    this.taken.add(key)
    return this.object[key] ?? undefined
  }

  /** Leaves the field among the rest. */
  peek(key: string): Json | undefined {
    return this.object[key]
  }

  text(key: string): string | undefined {
    return this.checked(key, isText, "text") || undefined
  }

  required(key: string): string {
    const text = this.text(key)
    if (text === undefined) throw this.wrong(key, "is missing")
    return text
  }

  count(key: string): number | undefined {
    return this.checked(
      key,
      (value): value is number => Number.isSafeInteger(value) && Number(value) >= 0,
      "a whole number, 0 or more",
    )
  }

  flag(key: string): true | undefined {
    return this.checked(key, (value) => typeof value === "boolean", "true or false") || undefined
  }

  list<A>(key: string, read: (item: Json, path: string) => A): Array<A> | undefined {
    const items = this.checked(key, (value): value is ReadonlyArray<Json> => Array.isArray(value), "a list")
    return items?.length ? items.map((item, at) => read(item, `${key}[${at}]`)) : undefined
  }

  time(key: string): number | undefined {
    const text = this.text(key)
    if (text === undefined) return undefined
    const millis = parseTime(text)
    if (Number.isNaN(millis)) throw this.wrong(key, "must be a time such as 2026-08-20T14:00:00Z")
    if (text.length !== 20 && text !== spellTime(millis)) (this.times ??= {})[key] = text
    return millis
  }

  /** The fields that have not been read, if there are any. */
  rest(): Extra | undefined {
    const keys = Object.keys(this.object).filter((key) => !this.taken.has(key))
    return keys.length === 0 ? undefined : Object.fromEntries(keys.map((key) => [key, this.object[key]!]))
  }

  private checked<A extends Json>(key: string, is: (value: Json) => value is A, what: string): A | undefined {
    const value = this.any(key)
    if (value === undefined || is(value)) return value
    throw this.wrong(key, `must be ${what}`)
  }
}
