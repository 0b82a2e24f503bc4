// A variable's `pattern`. Existing formulas write them for Go, whose matcher has a few more spellings and cannot hang.
import { runInNewContext } from "node:vm"

const GO_SPELLINGS: Readonly<Record<string, string>> = {
  "(?P<": "(?<",
  "\\A": "^",
  "\\z": "$",
  "[:alnum:]": "0-9A-Za-z",
  "[:alpha:]": "A-Za-z",
  "[:digit:]": "0-9",
  "[:lower:]": "a-z",
  "[:upper:]": "A-Z",
  "[:space:]": "\\s",
  "[:word:]": "\\w",
  "[:xdigit:]": "0-9A-Fa-f",
}

const PATIENCE_MS = 500
const HARMLESS_STEPS = 1e7

/** `undefined` if it is not a regular expression. */
export const compilePattern = (pattern: string): RegExp | undefined => {
  const [prefix = "", flags = ""] = /^\(\?([ims]+)\)/.exec(pattern) ?? []
  const source = pattern.slice(prefix.length).replace(/\(\?P<|\\.|\[:\w+:\]/g, (token) => GO_SPELLINGS[token] ?? token)
  try {
    return new RegExp(source, source.includes("\\p{") ? `${flags}u` : flags)
  } catch {
    return undefined
  }
}

/** Whether the value matches, or `undefined` if finding out takes too long. */
export const matchPattern = (pattern: RegExp, value: string): boolean | undefined => {
  const choices = pattern.source.match(/[*+?{|]/g)?.length ?? 0
  const repeatsGroup = /\)[*+{]/.test(pattern.source)
  // The watchdog costs a millisecond, so it is kept for patterns that could backtrack for long.
  if (!repeatsGroup && (value.length + 2) ** (choices + 1) < HARMLESS_STEPS) return pattern.test(value)
  try {
    return runInNewContext("pattern.test(value)", { pattern, value }, { timeout: PATIENCE_MS }) === true
  } catch {
    return undefined
  }
}
