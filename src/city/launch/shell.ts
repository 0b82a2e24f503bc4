// Templates that become shell commands. Packs write `{{.WorkDir}}` bare, in single quotes and in double quotes, so each
// value is escaped for the place where it lands.
import { quoted } from "../runtime/program.ts"

type Data = Readonly<Record<string, string>>
type Context = "'" | '"' | "(" | "`" | "#" | undefined

const PLAIN = /^[\w@%+:,./-]*$/
const TOKENS = /(GCVALUE\d+END|\$\(|[^])/

export const isPlainWord = (text: string): boolean => PLAIN.test(text)

const escaped = (value: string, context: Context): string => {
  if (context === "#") return ""
  if (context === "'") return quoted(value).slice(1, -1)
  return context === '"' ? value.replaceAll(/[$`"\\]/g, "\\$&") : quoted(value)
}

const advance = (open: Array<Context>, token: string, before: string): void => {
  const context = open.at(-1)
  const closer = context === "(" ? ")" : context === "#" ? "\n" : context
  if (token === closer) open.pop()
  else if (context === "'" || context === "#") return
  else if (token === "$(") open.push("(")
  else if (token === "`") open.push(token)
  else if (context === '"') return
  else if (token === "'" || token === '"' || token === "(") open.push(token)
  else if (token === "#" && /^[\s;&|(]?$/.test(before)) open.push(token)
}

const substitute = (text: string, values: ReadonlyMap<string, string>): string => {
  const open: Array<Context> = []
  let [result, isEscaped] = ["", false]
  for (const token of text.split(TOKENS).filter(Boolean)) {
    const [value, context] = [values.get(token), open.at(-1)]
    // The shell takes one layer of backslashes off what is between backticks.
    const once = value === undefined ? undefined : escaped(value, context)
    if (once === undefined && !isEscaped) advance(open, token, result.slice(-1))
    result += once === undefined ? token : open.includes("`") ? once.replaceAll(/[`\\]/g, "\\$&") : once
    isEscaped = !isEscaped && token === "\\" && context !== "'" && context !== "#"
  }
  return result
}

/** Fills a template so that the shell takes each value as text. */
export const fillForShell = (fill: (data: Data) => string, data: Data): string => {
  const plain = fill(data)
  const risky = Object.entries(data).filter(([, value]) => !isPlainWord(value))
  if (risky.length === 0) return plain
  const values = new Map(risky.map(([, value], at) => [`GCVALUE${at}END`, value]))
  const marked = fill({ ...data, ...Object.fromEntries(risky.map(([key], at) => [key, `GCVALUE${at}END`])) })
  // A template that compares or changes such a value has taken charge of it.
  const isPassedThrough = marked.replaceAll(/GCVALUE\d+END/g, (mark) => values.get(mark) ?? mark) === plain
  return isPassedThrough ? substitute(marked, values) : plain
}
