// Typed reads of one table of a config file. A value of the wrong type is an error at its line.
import { existsSync } from "node:fs"
import { dirname, resolve } from "node:path"
import type { Diagnostic } from "../../base/diagnostic.ts"
import { type Document, readDocument } from "../../base/document.ts"
import { parseDuration } from "../../base/duration.ts"
import { InvalidInput } from "../../base/errors.ts"

export type Table = Readonly<Record<string, unknown>>

const isTable = (value: unknown): value is Table =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date)
const isText = (value: unknown): value is string => typeof value === "string"
const isInteger = (value: unknown): value is number => Number.isInteger(value)
const isBoolean = (value: unknown): value is boolean => typeof value === "boolean"
const isListOf =
  <A>(isItem: (item: unknown) => item is A) =>
  (value: unknown): value is ReadonlyArray<A> =>
    Array.isArray(value) && value.every(isItem)

export class Section {
  readonly file: string
  readonly #document: Document | undefined
  /** Where the table is in its file. */
  readonly path: ReadonlyArray<string | number>
  readonly #table: Table
  /** How the file spells a key that `select` renamed. */
  #spellings: Readonly<Record<string, string>> = {}

  private constructor(
    file: string,
    document: Document | undefined,
    path: ReadonlyArray<string | number>,
    table: Table,
  ) {
    this.file = file
    this.#document = document
    this.path = path
    this.#table = table
  }

  static read(file: string): Section {
    const document = readDocument(file)
    return new Section(file, document, [], isTable(document.value) ? document.value : {})
  }

  /** A file that does not exist reads as an empty one. */
  static readOptional(file: string): Section {
    return existsSync(file) ? Section.read(file) : new Section(file, undefined, [], {})
  }

  /** Values that gc supplies. `origin` stands where a file's name would. */
  static of(origin: string, table: Table): Section {
    return new Section(origin, undefined, [], table)
  }

  /** As it was parsed, with no type checked. */
  get values(): Table {
    return this.#table
  }

  has(key: string): boolean {
    return Object.hasOwn(this.#table, key)
  }

  /** Only some keys, as `{ newName: "old_name" }`. They keep their lines. */
  select(names: Readonly<Record<string, string>>, change = (value: unknown): unknown => value): Section {
    const present = Object.entries(names).filter(([, old]) => this.has(old))
    const table = Object.fromEntries(present.map(([name, old]) => [name, change(this.#table[old])]))
    const selection = new Section(this.file, this.#document, this.path, table)
    selection.#spellings = Object.fromEntries(present)
    return selection
  }

  #pathOf(key: string): ReadonlyArray<string | number> {
    return [...this.path, Object.hasOwn(this.#spellings, key) ? this.#spellings[key]! : key]
  }

  /** With the tables around it: `daemon.patrol_interval`. */
  nameOf(key: string): string {
    return this.#pathOf(key).filter(isText).join(".")
  }

  /** `file:line`. */
  placeOf(key: string): string {
    const line = this.#document?.lineOf(this.#pathOf(key))
    return line === undefined ? this.file : `${this.file}:${line}`
  }

  get keys(): ReadonlyArray<string> {
    return Object.keys(this.#table)
  }

  diagnostic(key: string, message: string, severity: Diagnostic["severity"] = "error"): Diagnostic {
    return { severity, message, file: this.file, line: this.#document?.lineOf(this.#pathOf(key)) }
  }

  /** `complaint` follows the key's full name. */
  fail(key: string, complaint: string): never {
    throw new InvalidInput([this.diagnostic(key, `${this.nameOf(key)} ${complaint}`)])
  }

  #get<A>(key: string, accepts: (value: unknown) => value is A, expected: string): A | undefined {
    if (!this.has(key)) return undefined
    const value = this.#table[key]
    return accepts(value) ? value : this.fail(key, `must be ${expected}`)
  }

  text(key: string): string | undefined {
    return this.#get(key, isText, "a string")
  }

  requiredText(key: string): string {
    return this.text(key) || this.fail(key, "is required")
  }

  texts(key: string): ReadonlyArray<string> {
    return this.#get(key, isListOf(isText), "a list of strings") ?? []
  }

  /** A list of lists of strings. */
  textLists(key: string): ReadonlyArray<ReadonlyArray<string>> {
    return this.#get(key, isListOf(isListOf(isText)), "a list of lists of strings") ?? []
  }

  integer(key: string): number | undefined {
    return this.#get(key, isInteger, "a whole number")
  }

  number(key: string): number | undefined {
    return this.#get(key, (value): value is number => Number.isFinite(value), "a number")
  }

  boolean(key: string): boolean | undefined {
    return this.#get(key, isBoolean, "true or false")
  }

  /** In milliseconds, and more than none. */
  duration(key: string): number | undefined {
    const text = this.#get(key, isText, 'a duration in quotes, such as "30s"')
    if (!text) return undefined
    const millis = Math.ceil(parseDuration(text) ?? 0)
    return millis || this.fail(key, `must be a duration above zero, such as "30s" or "1h30m", not "${text}"`)
  }

  /** One string, or a list of them. */
  oneOrMore(key: string): ReadonlyArray<string> {
    const value = this.#table[key]
    return isText(value) ? [value].filter(Boolean) : this.texts(key)
  }

  section(key: string): Section {
    return new Section(this.file, this.#document, [...this.path, key], this.#get(key, isTable, "a table") ?? {})
  }

  sections(key: string): ReadonlyArray<Section> {
    const tables = this.#get(key, isListOf(isTable), `a list of tables, each under [[${key}]]`) ?? []
    return tables.map((table, at) => new Section(this.file, this.#document, [...this.path, key, at], table))
  }

  /** Paths are relative to the file that holds them. */
  resolvePath(path: string): string {
    return resolve(dirname(this.file), path)
  }
}

/** The value from the last section that has one. */
export const lastSet = <A>(
  sections: ReadonlyArray<Section>,
  read: (section: Section) => A | undefined,
): A | undefined => sections.map(read).findLast((value) => value !== undefined)
