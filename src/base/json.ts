import { Refusal } from "./errors.ts"
import { LIMITS } from "./limits.ts"

export type Json = null | boolean | number | string | ReadonlyArray<Json> | { readonly [key: string]: Json | undefined }

const DEEPEST = 500

const describe = (value: unknown): string => {
  if (typeof value === "object" && value !== null) return `a ${value.constructor?.name ?? "class instance"}`
  return typeof value === "number" || value === undefined ? String(value) : `a ${typeof value}`
}

/** The path to, and a name for, the first thing in `value` that JSON would change or drop. */
const findLoss = (value: unknown, ancestors: Array<object>): [path: string, what: string] | undefined => {
  if (value === null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value))
    return undefined
  if (typeof value !== "object") return ["", describe(value)]
  if (ancestors.includes(value)) return ["", "a circular reference"]
  if (ancestors.length >= DEEPEST) return ["", `nested more than ${DEEPEST} deep`]
  const isArray = Array.isArray(value)
  const prototype: unknown = Object.getPrototypeOf(value)
  // A plain object of another realm has another Object.prototype, so look at the length of the chain.
  if (!isArray && prototype !== null && Object.getPrototypeOf(prototype) !== null) return ["", describe(value)]
  ancestors.push(value)
  for (const [key, item] of isArray ? value.entries() : Object.entries(value)) {
    const loss = item === undefined && !isArray ? undefined : findLoss(item, ancestors)
    if (loss) return [(isArray ? `[${key}]` : `.${key}`) + loss[0], loss[1]]
  }
  ancestors.pop()
  return undefined
}

/** Refuses text too large to keep on a bead. */
export const checkSize = (what: string, text: string): string => {
  if (text.length * 3 <= LIMITS.valueBytes || Buffer.byteLength(text) <= LIMITS.valueBytes) return text
  const limit = `${LIMITS.valueBytes / 2 ** 20} MiB`
  throw new Refusal("limit_exceeded", `${what} is larger than ${limit}. Keep the data elsewhere and pass a reference.`)
}

/** JSON that reads back as an equal value, or a refusal. `undefined` stays `undefined`. */
export const encodeValue = (what: string, value: unknown): string | undefined => {
  if (value === undefined) return undefined
  const loss = findLoss(value, [])
  if (loss) {
    const where = `${what}${loss[0].slice(0, 200)}`
    throw new Refusal("invalid_argument", `${where} is ${loss[1]}, which JSON cannot hold. Convert it to plain data.`)
  }
  return checkSize(what, JSON.stringify(value))
}

/** The value of `text`, or `undefined` if it is absent or not JSON. */
export const parseJson = (text: string | undefined): Json | undefined => {
  if (!text) return undefined
  try {
    return JSON.parse(text) as Json
  } catch {
    return undefined
  }
}

const MARK = "\u0000number:"
const STRING_OR_LONG_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?[\d.]{16,}(?:e[+-]?\d+)?|[\d.e+-]+/gi

/** Like `parseJson`, but a number with more digits than a double keeps survives a trip through `printExact`. */
export const parseExact = (text: string | undefined): Json | undefined => {
  const value = parseJson(text)
  if (value === undefined || !/[\d.]{16}/.test(text!)) return value
  return parseJson(
    text!.replaceAll(STRING_OR_LONG_NUMBER, (token) =>
      /^-?[\d.]{16}/.test(token) ? JSON.stringify(MARK + token) : token,
    ),
  )
}

/** A string as it is, and anything else as JSON. */
export const printExact = (value: Json): string =>
  typeof value === "string" && !value.startsWith(MARK)
    ? value
    : JSON.stringify(value).replaceAll(/"\\u0000number:([\d.eE+-]+)"/g, "$1")
