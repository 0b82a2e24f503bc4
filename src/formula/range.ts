// A loop's `range`: two integer expressions with + - * / ^ and parentheses, joined by two dots.
import { LIMITS } from "../base/limits.ts"

export type Bounds = { readonly first: number; readonly count: number } | { readonly fault: string }

const MOST_TOKENS = 16 * LIMITS.nesting

/** NaN if the text is no expression. */
const evaluate = (text: string): number => {
  const tokens = text.match(/\d+|\S/g) ?? []
  let position = 0
  const take = (...wanted: ReadonlyArray<string>) => (wanted.includes(tokens[position] ?? "") ? tokens[position++] : "")
  const operand = (): number => {
    if (take("-")) return -operand()
    if (!take("(")) return Number(tokens[position++])
    const inner = sum()
    return take(")") ? inner : NaN
  }
  const power = (): number => {
    const base = operand()
    return take("^") ? Math.trunc(base ** power()) : base
  }
  const product = (): number => {
    let value = power()
    for (let sign; (sign = take("*", "/"));)
      value = sign === "*" ? value * power() : Math.trunc(value / (power() || NaN))
    return value
  }
  const sum = (): number => {
    let value = product()
    for (let sign; (sign = take("+", "-"));) value += sign === "+" ? product() : -product()
    return value
  }
  const value = tokens.length > MOST_TOKENS ? NaN : sum()
  return position === tokens.length ? value : NaN
}

/** The bounds of a range whose variables are filled in. */
export const parseRange = (range: string): Bounds => {
  const unfilled = /\{(\w+)\}/.exec(range)?.[1]
  if (unfilled) return { fault: `uses variable "${unfilled}", which has no value` }
  const [first = NaN, last = NaN, ...more] = range.split("..").map(evaluate)
  if (Number.isNaN(first) || Number.isNaN(last) || more.length > 0)
    return { fault: 'must be two integer expressions joined by "..", such as "1..2^{n}"' }
  if (last < first) return { fault: `ends at ${last}, before its start at ${first}` }
  return Number.isSafeInteger(first) ? { first, count: last - first + 1 } : { fault: "starts at too large a number" }
}
