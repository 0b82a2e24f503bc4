// The functions that every Go template has. `and` and `or` are in the renderer, since they stop early.
import { UNPRINTABLE } from "./literals.ts"
import { printf } from "./printf.ts"
import { compareText, isMap, isTrue, show, typeName, type Value } from "./value.ts"

export type TemplateFunction = (...values: ReadonlyArray<Value>) => Value

const refuse = (problem: string): never => {
  throw new Error(problem)
}

export const asText = (value: Value): string =>
  typeof value === "string" ? value : refuse(`it needs a string, not ${typeName(value)}`)

/** Checks the number of arguments. */
export const taking =
  (least: number, most: number, call: TemplateFunction): TemplateFunction =>
  (...values) =>
    values.length >= least && values.length <= most
      ? call(...values)
      : refuse(`it needs ${most > least ? "at least " : ""}${least} argument(s), not ${values.length}`)

const equal = (a: Value, b: Value): boolean => {
  if (a === undefined || b === undefined) return a === b
  return typeof a === typeof b && !isMap(a) ? a === b : refuse(`it cannot compare ${typeName(a)} with ${typeName(b)}`)
}

const order = (a: Value, b: Value): number => {
  if (typeof a === "string" && typeof b === "string") return compareText(a, b)
  const numeric = typeof a === typeof b && (typeof a === "bigint" || typeof a === "number")
  return numeric ? Number(a) - Number(b) : refuse(`it cannot order ${typeName(a)} and ${typeName(b)}`)
}

const position = (index: Value, most: number): number =>
  typeof index === "bigint" && index >= 0 && index <= most ? Number(index) : refuse(`${show(index)} is out of range`)

const itemOf = (from: Value, key: Value): Value => {
  if (isMap(from)) return from.get(asText(key)) ?? ""
  const bytes = Buffer.from(asText(from))
  return BigInt(bytes[position(key, bytes.length - 1)]!)
}

const slice: TemplateFunction = (text, from = 0n, to) => {
  const bytes = Buffer.from(asText(text))
  const end = position(to ?? BigInt(bytes.length), bytes.length)
  return bytes.toString("utf8", position(from, end), end)
}

/** A space goes between two values only if neither is a string. */
const print = (...values: ReadonlyArray<Value>): string =>
  values
    .map(
      (value, at) =>
        (at > 0 && typeof value !== "string" && typeof values[at - 1] !== "string" ? " " : "") + show(value),
    )
    .join("")

const hex = (code: number, width: number): string => code.toString(16).toUpperCase().padStart(width, "0")
const HTML: Readonly<Record<string, string>> = {
  '"': "&#34;",
  "'": "&#39;",
  "&": "&amp;",
  "<": "&lt;",
  ">": "&gt;",
  "\0": "\uFFFD",
}

const forScript = (character: string): string => {
  if ("\\'\"".includes(character)) return `\\${character}`
  const escapes = "<>&=".includes(character) || (character !== "\x7f" && UNPRINTABLE.test(character))
  return escapes ? `\\u${hex(character.codePointAt(0)!, 4)}` : character
}

export const BUILTINS: Readonly<Record<string, TemplateFunction>> = {
  not: taking(1, 1, (value) => !isTrue(value)),
  eq: taking(2, Infinity, (first, ...others) => others.some((other) => equal(first, other))),
  ne: taking(2, 2, (a, b) => !equal(a, b)),
  lt: taking(2, 2, (a, b) => order(a, b) < 0),
  le: taking(2, 2, (a, b) => order(a, b) <= 0),
  gt: taking(2, 2, (a, b) => order(a, b) > 0),
  ge: taking(2, 2, (a, b) => order(a, b) >= 0),
  len: taking(1, 1, (value) => BigInt(isMap(value) ? value.size : Buffer.byteLength(asText(value)))),
  index: taking(1, Infinity, (from, ...keys) => keys.reduce(itemOf, from)),
  slice: taking(1, 3, slice),
  print,
  println: (...values) => `${values.map(show).join(" ")}\n`,
  printf: taking(1, Infinity, (format, ...values) => printf(asText(format), values)),
  html: (...values) => print(...values).replaceAll(/["'&<>\0]/g, (character) => HTML[character]!),
  js: (...values) => Array.from(print(...values), forScript).join(""),
  urlquery: (...values) =>
    encodeURIComponent(print(...values))
      .replaceAll(/[!'()*]/g, (character) => `%${hex(character.charCodeAt(0), 2)}`)
      .replaceAll("%20", "+"),
}
