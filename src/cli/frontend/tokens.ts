// Splits a command line as cobra does, which is what existing scripts expect. The tokenizer of @effect/cli drops
// the first of `-fd`, takes an unknown flag for an argument and `-m --help` for a call for help.
import { didYouMean } from "../../base/suggest.ts"
import type { Flag } from "./flag.ts"

export interface Tokens {
  /** By the flag's name. A switch has `true` or `false`. */
  readonly values: ReadonlyMap<string, ReadonlyArray<string>>
  readonly positionals: ReadonlyArray<string>
  /** The rest is still read after a problem, so that `--json` and `--help` count wherever they stand. */
  readonly problems: ReadonlyArray<string>
}

/** A word with a space before any `=`, such as "- fix the build", is text that happens to start with a dash. */
export const looksLikeFlag = (word: string): boolean => /^(--[^\s=]+(=|$)|-[^\s-])/.test(word)

const TRUTH: Readonly<Record<string, string>> = { 1: "true", t: "true", 0: "false", f: "false" }

export const tokenize = (words: ReadonlyArray<string>, flags: ReadonlyArray<Flag<unknown>>): Tokens => {
  // The first flag with a spelling keeps it, so a command's own `-h` or `--rig` beats the global one.
  const known = new Map(flags.toReversed().flatMap((flag) => flag.spellings.map((word) => [word, flag] as const)))
  const values = new Map<string, Array<string>>()
  const positionals: Array<string> = []
  const problems: Array<string> = []
  let next = 0

  const record = (flag: Flag<unknown>, attached: string | undefined): void => {
    const truth = attached?.toLowerCase() ?? "true"
    const value = flag.placeholder ? (attached ?? words[next++]) : Object.hasOwn(TRUTH, truth) ? TRUTH[truth] : truth
    if (value === undefined) problems.push(`${flag.name} needs a value`)
    else if (flag.repeats && values.has(flag.name)) values.get(flag.name)!.push(value)
    else values.set(flag.name, [value])
  }

  const refuse = (spelling: string, word: string): void => {
    const hint = didYouMean(word.split("=")[0]!, known.keys())
    problems.push(`unknown flag ${spelling}.${hint || (/\s/.test(word) ? ' If it is text, put "--" before it.' : "")}`)
  }

  const readLong = (word: string): void => {
    const [spelling = "", attached] = word.split(/=(.*)/s)
    const flag = known.get(spelling)
    if (flag) record(flag, attached)
    else refuse(spelling, word)
  }

  const readShorts = (word: string): void => {
    for (let at = 1; at < word.length; at++) {
      const flag = known.get(`-${word[at]}`)
      if (!flag) return refuse(`-${word[at]}`, word)
      const rest = word.slice(at + 1)
      if (rest.startsWith("=")) return record(flag, rest.slice(1))
      if (flag.placeholder) return record(flag, rest || undefined)
      record(flag, undefined)
    }
  }

  while (next < words.length) {
    const word = words[next++]!
    if (word === "--") return { values, positionals: positionals.concat(words.slice(next)), problems }
    if (!looksLikeFlag(word)) positionals.push(word)
    else if (word.startsWith("--")) readLong(word)
    else readShorts(word)
  }
  return { values, positionals, problems }
}
