// Finds the `gc` and `bd` command lines in prompts, formulas and config, and splits them as a shell would.
import { readFileSync } from "node:fs"
import { parse } from "smol-toml"

/** Stands for what only the running shell, template or agent knows. */
export const UNKNOWN = "§"

/** An ellipsis, or an expansion outside quotes, which may stand for any number of words. */
export const ANY_WORDS = "¤"

export interface Call {
  /** Without `gc`, so a call of bare `bd` starts with "bd". */
  readonly words: ReadonlyArray<string>
  /** False in a sentence, which may name only the part of a command that it is about. */
  readonly isWhole: boolean
}

const withoutPlaceholders = (text: string): string =>
  text
    .replaceAll(/\{\{-?\s*cmd\s*-?\}\}|"?\$\{?GC_BIN(:-gc)?\}?"?/g, "gc")
    .replaceAll(/\$\{\w+:\+([^{}\n]*)\}/g, "$1")
    .replaceAll(/\{\{.*?\}\}|(?<!<)<[a-zA-Z][^<>\n]*(?<! )>/g, UNKNOWN)
    .replaceAll(/\$\{[^}\n]*\}|\$[\w@*?]+|…|\.\.\./g, ANY_WORDS)

/** Where the `$(` before `from` is closed. */
const closing = (text: string, from: number): number => {
  let at = from
  for (let depth = 1; at < text.length && depth > 0; at++) depth += text[at] === "(" ? 1 : text[at] === ")" ? -1 : 0
  return at
}

/** The words of the simple command that starts at `from`. */
const wordsAt = (text: string, from: number): { words: Array<string>; end: number } => {
  const words: Array<string> = []
  let [word, quote]: Array<string | undefined> = []
  const add = (piece: string): void => void (word = (word ?? "") + (quote && piece === ANY_WORDS ? UNKNOWN : piece))
  let at = from
  for (; at < text.length; at++) {
    const char = text[at]!
    if (char === quote) quote = undefined
    else if (quote === "'") add(char)
    else if (text.startsWith("$(", at)) {
      add(ANY_WORDS)
      at = closing(text, at + 2) - 1
    } else if (char === "\\") {
      if (text[++at] !== "\n") add(text[at] ?? "")
    } else if (quote) add(char)
    else if (char === '"' || char === "'") {
      quote = char
      add("")
    } else if (char === ">" && /^\d$/.test(word ?? "")) return { words, end: at }
    else if (/[\n|;&()<>`]/.test(char) || (char === "#" && word === undefined)) break
    else if (!/\s/.test(char)) add(char)
    else if (word !== undefined) {
      words.push(word)
      word = undefined
    }
  }
  return { words: word === undefined ? words : [...words, word], end: at }
}

const START =
  /(?:^|[|;&]|[$<]\()[ \t]*(?:(?:if|elif|then|else|do|until|while|exec|xargs|[!{]) +|\( *)*(?:[A-Z_]+=\S* +)*(?=(?:gc|bd) )/gm

const callsInShell = (source: string, isWhole: boolean): Array<Call> => {
  const text = source.replaceAll(/^\s*#.*/gm, "")
  let reached = 0
  return [...text.matchAll(START)].flatMap(({ index, 0: before }) => {
    // What looks like a call in another's quoted argument is only text.
    if (index < reached && !before.startsWith("$(")) return []
    const found = wordsAt(text, index + before.length)
    reached = Math.max(reached, found.end)
    // A synopsis puts what is optional in brackets.
    const words = found.words.map((word) => word.replaceAll(/^\[(?=[-§])|(?<=^[^[]*)\]$|(?<=^\[[-§].*)\]$/g, ""))
    return { words: words[0] === "gc" ? words.slice(1) : words, isWhole }
  })
}

/** In Markdown, only code holds calls: fenced, indented, or between backticks and not after "no". */
export const callsInMarkdown = (source: string): Array<Call> =>
  withoutPlaceholders(source)
    .split(/^[ \t>]*```.*$/m)
    .flatMap((part, at) => {
      if (at % 2 === 1) return callsInShell(part, true)
      const indented = part.match(/(?<=\n\n)(?: {4}.*\n)+/g) ?? []
      const spans = [...part.matchAll(/(\bno )?`((?:[^`\n]|\n(?!\n))+)`/g)]
        .filter(([, denied]) => !denied)
        .map(([, , span]) => span!.replaceAll(/\\?\n/g, " ").replaceAll("\\|", "|"))
      return [
        ...indented.flatMap((block) => callsInShell(block, true)),
        ...spans.flatMap((span) => callsInShell(span, false)),
      ]
    })

const SHELL_KEY = /^(exec|check|command|bash|pre_start|session_\w+|on_boot|on_death|\w+_(query|check|command))$/

const callsInValue = (value: unknown, key: string): Array<Call> => {
  if (typeof value === "string")
    return SHELL_KEY.test(key) ? callsInShell(withoutPlaceholders(value), true) : callsInMarkdown(value)
  if (Array.isArray(value)) return value.flatMap((item) => callsInValue(item, key))
  return Object.entries(value ?? {}).flatMap(([name, item]) => callsInValue(item, name))
}

export const callsInFile = (file: string): Array<Call> => {
  const text = readFileSync(file, "utf8")
  if (!/\b(gc|bd|cmd)\b[ }]/.test(text)) return []
  if (file.endsWith(".toml")) return callsInValue(parse(text), "")
  if (file.endsWith(".json")) return callsInValue(JSON.parse(text), "")
  return /\.(md|tmpl)$/.test(file) ? callsInMarkdown(text) : []
}
