// Hides the credentials in text that is about to be shown, going by their form alone.
import { REDACTED, isSecretName, passwordsIn, redact } from "../base/secrets.ts"

/** Over HTTP a token may stand in the user's place, or under any name in the query. */
const WEB_USER = /(https?:\/\/)(?:[^\s/]*|[^\s/:@]*:(?!\d+\/)\S*)@/gi
const WEB_QUERY = /(https?:\/\/[^\s?]*\?)[^\s"']+/gi
const HEADER = /\b((?:authorization|cookie|[\w-]*(?:api-?key|token|secret)):[ \t]+|authorization:|bearer )([^"'\n]+)/gi
/** `NAME=`, `--name=`, `--name ` or JSON's `"name":`. */
const LABEL = /(?<![\w-])(?:([\w-]+)(?:=|":\s*)|(--?\w[\w-]*)[ \t]+(?!-))/g
const WORD = /^(?:"(?:\\.|[^"\\])*"|'[^']*'|\$\([^)]*\)|[^\s;&|"'])+/

/** Whether it only says where a value comes from. */
export const isVariable = (text: string): boolean => /^"?\$(?:\{?\w+\}?|\(.*\))"?$/.test(text)

/** `--max-tokens` and `--token-file` hold none. */
const labelsSecret = (name: string): boolean =>
  (isSecretName(name) || /(^|[_-])(key|auth|pat)$/i.test(name)) && !/(tokens|[_-](file|path|env|stdin))$/i.test(name)

const withoutLabelled = (text: string): string => {
  let [shown, at] = ["", 0]
  for (const { 0: label, 1: name, 2: flag, index } of text.matchAll(LABEL)) {
    const start = index + label.length
    const value = index >= at && labelsSecret(name ?? flag!) ? WORD.exec(text.slice(start))?.[0] : undefined
    if (value === undefined || isVariable(value)) continue
    shown += text.slice(at, start) + REDACTED
    at = start + value.length
  }
  return shown + text.slice(at)
}

const inText = (text: string): string =>
  withoutLabelled(
    redact(
      text,
      passwordsIn(text).filter((word) => !isVariable(word)),
    ),
  )
    .replaceAll(WEB_USER, (all, scheme: string) => (/[/:]\$\{?\w+\}?@$/.test(all) ? all : `${scheme}${REDACTED}@`))
    .replaceAll(WEB_QUERY, `$1${REDACTED}`)
    .replaceAll(HEADER, (all, name: string, value: string) =>
      isVariable(value.split(" ").at(-1)!) ? all : name + REDACTED,
    )

/** An argument is one value, whatever spaces it holds. */
const inArgument = (word: string, before: unknown): string => {
  const follows = typeof before === "string" && /^--?[\w-]+$/.test(before) && !word.startsWith("--")
  const [, label = "", value = word] = follows ? [] : (/^(--?[\w-]+=)(.*)$/s.exec(word) ?? [])
  const isSecret = labelsSecret(follows ? before : label.slice(0, -1))
  return isSecret && value !== "" && !isVariable(value) ? label + REDACTED : inText(word)
}

/** Takes text, such as a URL or a shell command, or a list of arguments. Any other value is returned as it is. */
export function withoutCredentials(value: string): string
export function withoutCredentials(value: ReadonlyArray<string>): ReadonlyArray<string>
export function withoutCredentials(value: unknown): unknown
export function withoutCredentials(value: unknown): unknown {
  if (typeof value === "string") return inText(value)
  if (!Array.isArray(value)) return value
  return value.map((item: unknown, at) =>
    typeof item === "string" ? inArgument(item, value[at - 1]) : withoutCredentials(item),
  )
}
