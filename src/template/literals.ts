// Go's literals, read and written.
import type { Token } from "./tokens.ts"
import type { Value } from "./value.ts"

const ESCAPES = new Map(Object.entries({ a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v", "\\": "\\" }))
const LETTERS = new Map([...ESCAPES].map(([letter, character]) => [character, letter]))

const unescape = (quotedText: string): string => {
  const parts = quotedText
    .slice(1, -1)
    .matchAll(/\\(?:x([\da-fA-F]{2})|([0-3][0-7]{2})|u([\da-fA-F]{4})|U([\da-fA-F]{8})|([^]))|[^\\]+/g)
  const bytes = Array.from(parts, ([whole, hex, octal, short, long, letter]) => {
    if (hex ?? octal) return Buffer.of(hex ? parseInt(hex, 16) : parseInt(octal!, 8))
    if (short ?? long) return Buffer.from(String.fromCodePoint(parseInt((short ?? long)!, 16)))
    const text = letter === undefined ? whole : letter === quotedText[0] ? letter : ESCAPES.get(letter)
    if (text === undefined) throw new Error(`${whole} is not an escape`)
    return Buffer.from(text)
  })
  return Buffer.concat(bytes).toString()
}

const numberOf = (written: string): bigint | number => {
  const digits = written.replace(/^[+-]/, "").replaceAll(/(?<=\w)_(?=\w)/g, "")
  const sign = written.startsWith("-") ? -1 : 1
  if (/^(0[xX][\da-fA-F]+|0[oO]?[0-7]+|0[bB][01]+|[1-9]\d*|0)$/.test(digits))
    return BigInt(sign) * BigInt(digits.replace(/^0(?=\d)/, "0o"))
  if (/[.eE]/.test(digits) && Number.isFinite(Number(digits))) return sign * Number(digits)
  throw new Error(`${written} is not a number`)
}

export const literalOf = ({ kind, text }: Token): Value => {
  if (kind === "number") return numberOf(text)
  if (kind === "string") return text.startsWith("`") ? text.slice(1, -1).replaceAll("\r", "") : unescape(text)
  const [character, ...more] = unescape(text)
  if (more.length > 0) throw new Error(`${text} is not one character. Text takes double quotes`)
  return BigInt(character!.codePointAt(0)!)
}

export const UNPRINTABLE: RegExp = /[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/u

/** As `%q` prints it. */
export const quote = (text: string): string => {
  const escaped = Array.from(text, (character) => {
    if (character === '"' || LETTERS.has(character)) return `\\${LETTERS.get(character) ?? character}`
    if (!UNPRINTABLE.test(character)) return character
    const code = character.codePointAt(0)!
    const [mark, width] = code < 0x80 ? (["x", 2] as const) : code < 0x10000 ? (["u", 4] as const) : (["U", 8] as const)
    return `\\${mark}${code.toString(16).padStart(width, "0")}`
  })
  return `"${escaped.join("")}"`
}
