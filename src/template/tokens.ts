// Splits a template into text and the tokens of its actions.
import { InvalidInput } from "../base/errors.ts"

export interface Origin {
  readonly file: string
  readonly line: number
}

export const invalidAt = ({ file, line }: Origin, message: string): InvalidInput =>
  new InvalidInput([{ severity: "error", message, file, line }])

export interface Token {
  readonly kind: "word" | "field" | "variable" | "string" | "character" | "number" | "mark"
  readonly text: string
  /** Whether it touches the token before, as the second field of `.a.b` does. */
  readonly joined: boolean
}

export type Piece = Origin & ({ readonly text: string } | { readonly tokens: ReadonlyArray<Token> })

const NAME = String.raw`[\p{L}_][\p{L}\p{Nd}_]*`
const FORMS: ReadonlyArray<readonly [Token["kind"], RegExp]> = [
  ["string", /"(?:[^"\\\n]|\\.)*"|`[^`]*`/y],
  ["character", /'(?:[^'\\\n]|\\.)+'/y],
  ["number", /[+-]?\.?\d(?:[eE][+-]|[\w.])*/y],
  ["field", new RegExp(String.raw`\.(?:${NAME})?`, "uy")],
  ["variable", /\$[\p{L}\p{Nd}_]*/uy],
  ["word", new RegExp(NAME, "uy")],
  ["mark", /:=|[=|(),]/y],
]
const SPACE = /[ \t\r\n]*/y
const CLOSE = /[ \t\r\n]+-\}\}[ \t\r\n]*|[ \t\r\n]*\}\}/y
const COMMENT = /\/\*[^]*?\*\//y

const matchAt = (pattern: RegExp, text: string, at: number): string | undefined => {
  pattern.lastIndex = at
  return pattern.exec(text)?.[0]
}

const trimEnd = (text: string): string => {
  let end = text.length
  while (end > 0 && " \t\r\n".includes(text[end - 1]!)) end--
  return text.slice(0, end)
}

/** The tokens from `start` to the action's closing braces, and where the next text begins. */
const readAction = (source: string, start: number, origin: Origin): readonly [Array<Token>, number] => {
  const tokens: Array<Token> = []
  for (let at = start; ;) {
    const close = matchAt(CLOSE, source, at)
    if (close !== undefined) return [tokens, at + close.length]
    const gap = matchAt(SPACE, source, at)!.length
    at += gap
    const form = FORMS.find(([, pattern]) => matchAt(pattern, source, at) !== undefined)
    if (!form) {
      const found = JSON.stringify(source.slice(at, at + 1))
      throw invalidAt(origin, at < source.length ? `unexpected ${found} after {{` : "this {{ is never closed")
    }
    const text = matchAt(form[1], source, at)!
    tokens.push({ kind: form[0], text, joined: gap === 0 && tokens.length > 0 })
    at += text.length
  }
}

const skipComment = (source: string, start: number, origin: Origin): number => {
  const end = start + (matchAt(COMMENT, source, start)?.length ?? 0)
  const close = end > start ? matchAt(/[ \t\r\n]-\}\}[ \t\r\n]*|\}\}/y, source, end) : undefined
  if (close === undefined) throw invalidAt(origin, "a comment must end with */}}")
  return end + close.length
}

export const piecesOf = (source: string, { file, line }: Origin): Array<Piece> => {
  const pieces: Array<Piece> = []
  let counted = 0
  for (let at = 0; at < source.length;) {
    const found = source.indexOf("{{", at)
    const open = found === -1 ? source.length : found
    const trims = /^-[ \t\r\n]/.test(source.slice(open + 2, open + 4))
    const text = trims ? trimEnd(source.slice(at, open)) : source.slice(at, open)
    if (text !== "") pieces.push({ file, line, text })
    if (found === -1) break
    for (; counted < open; counted++) if (source[counted] === "\n") line++
    const start = open + (trims ? 4 : 2)
    if (source.startsWith("/*", start)) {
      at = skipComment(source, start, { file, line })
      continue
    }
    const [tokens, next] = readAction(source, start, { file, line })
    pieces.push({ file, line, tokens })
    at = next
  }
  return pieces
}
