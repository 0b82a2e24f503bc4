// Go's printf, for the values that a template has. As there, a mistake shows in the output.
import { quote } from "./literals.ts"
import { show, typeName, type Value, withExponent } from "./value.ts"

const BASES: Readonly<Record<string, number>> = { d: 10, v: 10, b: 2, o: 8, x: 16, X: 16 }
const WIDEST = 10_000

const ofText = (text: string, verb: string, precision: number | undefined): string | undefined => {
  const cut = precision === undefined ? text : Array.from(text).slice(0, precision).join("")
  if (verb === "s" || verb === "v") return cut
  if (verb === "q") return quote(cut)
  return verb.toLowerCase() === "x" ? Buffer.from(text).subarray(0, precision).toString("hex") : undefined
}

const ofNumber = (value: bigint | number, verb: string, precision: number | undefined): string | undefined => {
  if (typeof value === "bigint") {
    if (verb === "c") return value >= 0 && value <= 0x10ffff ? String.fromCodePoint(Number(value)) : "\uFFFD"
    const digits = BASES[verb] && (value < 0 ? -value : value).toString(BASES[verb]).padStart(precision ?? 0, "0")
    return digits ? (value < 0 ? "-" : "") + digits : undefined
  }
  const digits = Math.min(precision ?? 6, 100)
  return verb === "f"
    ? value.toFixed(digits)
    : verb === "e"
      ? withExponent(value, digits)
      : "vg".includes(verb)
        ? show(value)
        : undefined
}

const described = (value: Value): string => (value === undefined ? "<nil>" : `${typeName(value)}=${show(value)}`)

const formatted = (value: Value, flags: string, width: number, precision: number | undefined, verb: string): string => {
  const isNumber = typeof value === "bigint" || typeof value === "number"
  const plain =
    verb === "v" || (verb === "t" && typeof value === "boolean") || (verb === "s" && typeof value === "object")
  const other = plain ? show(value) : undefined
  const body =
    verb === "T"
      ? typeName(value)
      : isNumber
        ? ofNumber(value, verb, precision)
        : typeof value === "string"
          ? ofText(value, verb, precision)
          : other
  if (body === undefined) return `%!${verb}(${described(value)})`
  const signed = isNumber && value >= 0 && !"vcT".includes(verb) && flags.includes("+") ? `+${body}` : body
  const text = verb === "X" ? signed.toUpperCase() : signed
  const lacking = Math.max(0, width - Array.from(text).length)
  if (flags.includes("-")) return text + " ".repeat(lacking)
  if (!flags.includes("0")) return " ".repeat(lacking) + text
  return text.replace(isNumber ? /^[+-]?/ : /^/, `$&${"0".repeat(lacking)}`)
}

export const printf = (format: string, values: ReadonlyArray<Value>): string => {
  let [next, picked] = [0, false]
  const directive = /%([-+0# ]*)(\d*)(?:\.(\d*))?(?:\[(\d+)\])?([^]?)/gu
  const text = format.replaceAll(
    directive,
    (_, flags: string, width: string, precision?: string, index?: string, verb = "") => {
      if (verb === "%" || verb === "") return (verb as string) || "%!(NOVERB)"
      if (Math.max(Number(width), Number(precision ?? 0)) > WIDEST) throw new Error(`a width may be at most ${WIDEST}`)
      if (index !== undefined) [next, picked] = [Number(index) - 1, true]
      if (next < 0 || next >= values.length) return `%!${verb}(${index === undefined ? "MISSING" : "BADINDEX"})`
      return formatted(
        values[next++],
        flags,
        Number(width),
        precision === undefined ? undefined : Number(precision),
        verb as string,
      )
    },
  )
  return picked || next === values.length ? text : `${text}%!(EXTRA ${values.slice(next).map(described).join(", ")})`
}
