// Reads a TOML or JSON file that a user wrote. Positions cost a second, slower parser,
// so they are worked out only when someone asks for one, which is when there is a problem to report.
import { createHash } from "node:crypto"
import { readFileSync, statSync } from "node:fs"
import { parse, TomlError } from "smol-toml"
import { InvalidInput, messageOf } from "./errors.ts"
import { LIMITS } from "./limits.ts"
import { jsonPositions, type KeyPath, lineAt, type Positions, tomlPositions } from "./positions.ts"

export interface Document {
  readonly value: unknown
  /** SHA-256 of the file's bytes, in hex. */
  readonly hash: string
  /** The line of that key or item, or else of the nearest thing that encloses it. */
  readonly lineOf: (path: KeyPath) => number | undefined
}

const invalid = (file: string, message: string, line?: number): InvalidInput =>
  new InvalidInput([{ severity: "error", message, file, line }])

const readBytes = (file: string): Buffer => {
  try {
    const stat = statSync(file)
    // Reading a pipe or a device might never end.
    if (!stat.isFile()) throw new Error("it is not a regular file")
    if (stat.size > LIMITS.fileBytes) throw new Error(`it is over the limit of ${LIMITS.fileBytes / 2 ** 20} MiB`)
    return readFileSync(file)
  } catch (error) {
    throw invalid(file, `cannot read the file: ${messageOf(error)}`)
  }
}

const decode = (file: string, bytes: Uint8Array): string => {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes)
  } catch {
    throw invalid(file, "the file is not valid UTF-8. Save it as UTF-8.")
  }
}

/** A UTF-8 file of a size within the limit, less any byte order mark. */
export const readText = (file: string): string => decode(file, readBytes(file))

/** What pasting and old editors leave behind, which a parser's message does not name and the eye does not see. */
const PASTED: ReadonlyArray<readonly [RegExp, string]> = [
  [/\r/, "Its lines end in a lone carriage return. Save it with LF or CRLF."],
  [/^\s*```/, "Remove the Markdown fence."],
  [/[\u00a0\u2000-\u200d\u202f\u3000\ufeff]/, "The line has a no-break or invisible space. Type a plain one."],
  [/[\u2018\u2019\u201c\u201d]/, "The line has curly quotes. Type straight ones."],
]

export const hintFor = (text: string, line = 1): string => {
  const written = text.split("\n", line)[line - 1] ?? ""
  const hint = PASTED.find(([pattern]) => pattern.test(written))?.[1]
  return hint === undefined ? "" : `. ${hint}`
}

const parseToml = (file: string, text: string): unknown => {
  try {
    return parse(text, { maxDepth: 8 * LIMITS.nesting })
  } catch (error) {
    const reason = messageOf(error).split("\n")[0]!.replace("Invalid TOML document: ", "")
    const line = error instanceof TomlError ? error.line : undefined
    throw invalid(file, `invalid TOML: ${reason}${hintFor(text, line)}`, line)
  }
}

const parseJson = (file: string, text: string): unknown => {
  try {
    return JSON.parse(text)
  } catch (error) {
    const offset = /at position (\d+)/.exec(messageOf(error))?.[1]
    const line = offset === undefined ? undefined : text.slice(0, Number(offset)).split("\n").length
    throw invalid(file, `invalid JSON: ${messageOf(error).replace(/\s+/g, " ")}${hintFor(text, line)}`, line)
  }
}

export const isJsonFile = (file: string): boolean => /\.json$/i.test(file)

/** Parses `file` as JSON if its name ends in `.json`, and otherwise as TOML. Throws `InvalidInput`. */
export const readDocument = (file: string): Document => {
  const bytes = readBytes(file)
  // A checkout with Windows line ends must give the same multi-line strings.
  const text = decode(file, bytes).replaceAll("\r\n", "\n")
  const isJson = isJsonFile(file)
  let positions: Positions | undefined
  return {
    value: isJson ? parseJson(file, text) : parseToml(file, text),
    get hash() {
      return createHash("sha256").update(bytes).digest("hex")
    },
    lineOf: (path) => lineAt((positions ??= isJson ? jsonPositions(text) : tomlPositions(text)), path),
  }
}
