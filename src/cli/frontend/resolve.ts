import { nearest } from "../../base/suggest.ts"
import { type Command, GLOBAL_FLAGS } from "./command.ts"
import type { Flag } from "./flag.ts"
import { looksLikeFlag } from "./tokens.ts"

export interface Resolved {
  readonly command: Command
  /** The words that named it, without `gc`. */
  readonly path: ReadonlyArray<string>
  /** Every other word, in order. */
  readonly rest: ReadonlyArray<string>
}

export const flagsOf = (command: Command): ReadonlyArray<Flag<unknown>> => [
  ...Object.values(command.flags ?? {}),
  ...Object.values(GLOBAL_FLAGS),
]

/** Where the next subcommand stands, or -1. Flags may come before it, even ones that only it knows. */
const findSubcommand = (command: Command, words: ReadonlyArray<string>): number => {
  let mayBeValue = false
  for (let at = 0; at < words.length && words[at] !== "--"; at++) {
    const word = words[at]!
    if (Object.hasOwn(command.subcommands ?? {}, word)) return at
    if (looksLikeFlag(word)) {
      const flag = flagsOf(command).find(({ spellings }) => spellings.includes(word))
      if (flag?.placeholder) at++
      mayBeValue = !flag && !word.includes("=")
    } else if (mayBeValue) mayBeValue = false
    else break
  }
  return -1
}

/** Follows the words down the tree as far as they name commands, loading only those. */
export const resolve = async (
  command: Command,
  rest: ReadonlyArray<string>,
  path: ReadonlyArray<string> = [],
): Promise<Resolved> => {
  const at = findSubcommand(command, rest)
  if (at < 0) return { command, path, rest }
  const name = rest[at]!
  return resolve(await command.subcommands![name]!(), rest.toSpliced(at, 1), [...path, name])
}

export const unknownCommand = ({ command, path }: Resolved, word: string): string => {
  const names = Object.keys(command.subcommands ?? {})
  const match = nearest(word, names) ?? names.find((name) => word !== "" && name.startsWith(word))
  const hint = match === undefined ? "" : ` Did you mean "${["gc", ...path, match].join(" ")}"?`
  return `unknown command "${word}".${hint}`
}
