// A YAML file that a user wrote, as values that can report a mistake at their own line.
import { hintFor, readText } from "../../base/document.ts"
import { InvalidInput, messageOf } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"

type Path = ReadonlyArray<string | number>

interface Source {
  readonly file: string
  lineOf(path: Path): number | undefined
}

export class Value {
  readonly #raw: unknown
  readonly #path: Path
  readonly #source: Source

  constructor(raw: unknown, path: Path, source: Source) {
    this.#raw = raw
    this.#path = path
    this.#source = source
  }

  get line(): number | undefined {
    return this.#source.lineOf(this.#path)
  }

  fail(complaint: string): never {
    const name = this.#path.findLast((part) => typeof part === "string") ?? "the script"
    const subject = typeof this.#path.at(-1) === "number" ? `an item of ${name}` : name
    const { file } = this.#source
    throw new InvalidInput([{ severity: "error", message: `${subject} ${complaint}`, file, line: this.line }])
  }

  text(): string {
    return typeof this.#raw === "string"
      ? this.#raw
      : this.fail(this.#raw ? "must be text. Put it in quotes." : "is missing")
  }

  items(): Array<Value> {
    const items = this.#raw || []
    if (!Array.isArray(items)) return this.fail("must be a list")
    return items.map((item, at) => new Value(item, [...this.#path, at], this.#source))
  }

  /** A key that is not one of `known` is ignored, unless it looks like a slip for one. */
  keys(known?: ReadonlyArray<string>): Array<string> {
    const keys =
      this.#raw instanceof Map ? [...this.#raw.keys()].map(String) : this.#raw ? this.fail("must be a mapping") : []
    for (const key of keys) {
      const hint = known && !known.includes(key) && didYouMean(key, known)
      if (hint) this.at(key).fail(`is not a key here.${hint}`)
    }
    return keys.filter((key) => known?.includes(key) ?? true)
  }

  at(key: string): Value {
    return new Value(this.#raw instanceof Map ? this.#raw.get(key) : undefined, [...this.#path, key], this.#source)
  }
}

interface YamlDocument extends Source {
  readonly lineOf: Source["lineOf"]
  readonly toJs: (mapAsMap: boolean) => unknown
}

export const readYamlDocument = async (file: string, schema: "core" | "failsafe"): Promise<YamlDocument> => {
  const { isNode, LineCounter, parseDocument } = await import("yaml")
  const lineCounter = new LineCounter()
  const text = readText(file)
  const document = parseDocument(text, { schema, merge: true, prettyErrors: false, lineCounter })
  const invalid = (why: string, line?: number): InvalidInput =>
    new InvalidInput([
      { severity: "error", message: `invalid YAML: ${why}${hintFor(text.replaceAll("\r\n", "\n"), line)}`, file, line },
    ])
  const [error] = document.errors
  if (error) throw invalid(error.message, lineCounter.linePos(error.pos[0]).line)
  const lineOf = (path: Path): number | undefined => {
    const node = document.getIn(path, true)
    if (isNode(node) && node.range) return lineCounter.linePos(node.range[0]).line
    return path.length > 0 ? lineOf(path.slice(0, -1)) : undefined
  }
  const toJs = (mapAsMap: boolean): unknown => {
    try {
      return document.toJS({ mapAsMap })
    } catch (thrown) {
      throw invalid(messageOf(thrown))
    }
  }
  return { file, lineOf, toJs }
}

export const readYaml = async (file: string): Promise<Value> => {
  // In this schema every scalar is text, so `1.10` and `no` stay as they were written.
  const document = await readYamlDocument(file, "failsafe")
  return new Value(document.toJs(true), [], document)
}
