// Reads a parsed file against the format's schema. Schema's own parser yields nothing once a value is wrong;
// this one reports the value, carries on with a blank, and so lets the later checks report their problems too.
import * as Option from "effect/Option"
import type { AST, TypeLiteral } from "effect/SchemaAST"
import { LIMITS } from "../../base/limits.ts"
import { nearest } from "../../base/suggest.ts"
import { type Place, refusal, type Report, under } from "../report.ts"
import { CLOSED, EXPECTED, type FormulaDocument, FormulaSyntax } from "./syntax.ts"

type Table = Readonly<Record<string, unknown>>

interface Reading {
  readonly root: unknown
  readonly file: Place
  readonly report: Report
  /** Where the reader is. It is changed in place, since most files need no path at all. */
  readonly path: Array<string | number>
}

const STEP_LISTS = new Set<unknown>(["steps", "template", "children", "body"])
/** A loop's body lies three keys under its step. */
const DEEPEST_PATH = 3 * LIMITS.nesting + 8

const isTable = (value: unknown): value is Table =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date)

/** `step "fetch": retry.max_attempts` */
const subject = ({ root, path }: Reading): string => {
  let [value, owner, keys] = [root, "", ""]
  for (const [index, key] of path.entries()) {
    value = (value as Table | undefined)?.[key]
    keys += typeof key === "number" ? `[${key}]` : keys ? `.${key}` : key
    const id = STEP_LISTS.has(path[index - 1]) && isTable(value) ? value.id : undefined
    if (id && typeof id === "string") [owner, keys] = [`step "${id}": `, ""]
  }
  return owner + keys || "a formula"
}

const expected = (ast: AST): string => {
  if (ast._tag === "Refinement") return String(ast.annotations[EXPECTED])
  if (ast._tag === "Union") return new Intl.ListFormat("en", { type: "disjunction" }).format(ast.types.map(expected))
  if (ast._tag === "Literal") return JSON.stringify(ast.literal)
  if (ast._tag === "StringKeyword") return "a string in quotes"
  if (ast._tag === "NumberKeyword") return "a number"
  if (ast._tag === "BooleanKeyword") return "a boolean"
  return ast._tag === "TupleType" ? "a list" : "a table"
}

const shown = (value: unknown): string => {
  if (typeof value === "string") return JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}…` : value)
  return Array.isArray(value) ? "a list" : isTable(value) ? "a table" : String(value)
}

const blank = (ast: AST): unknown => {
  if (ast._tag === "Suspend") return blank(ast.f())
  if (ast._tag === "Refinement") return blank(ast.from)
  if (ast._tag === "TupleType") return []
  if (ast._tag !== "TypeLiteral") return ast._tag === "NumberKeyword" ? 1 : ""
  return Object.fromEntries(ast.propertySignatures.flatMap((p) => (p.isOptional ? [] : [[p.name, blank(p.type)]])))
}

/** Whether the value is of the right kind. What a list or table holds is judged item by item. */
const fits = (ast: AST, value: unknown): boolean => {
  if (ast._tag === "StringKeyword") return typeof value === "string"
  if (ast._tag === "NumberKeyword") return typeof value === "number"
  if (ast._tag === "BooleanKeyword") return typeof value === "boolean"
  if (ast._tag === "Literal") return value === ast.literal
  if (ast._tag === "Refinement") return fits(ast.from, value) && Option.isNone(ast.filter(value, {}, ast))
  if (ast._tag === "Union") return ast.types.some((member) => fits(member, value))
  if (ast._tag === "TupleType") return Array.isArray(value)
  return ast._tag === "UnknownKeyword" || isTable(value)
}

const literals = (ast: AST): ReadonlyArray<string> =>
  ast._tag === "Union" ? ast.types.flatMap(literals) : ast._tag === "Literal" ? [String(ast.literal)] : []

const complain = (reading: Reading, problem: string): undefined => {
  reading.report.error(under(reading.file, ...reading.path), `${subject(reading)} ${problem}`)
  reading.report.excuse(under(reading.file, ...reading.path.slice(0, -1)))
}

const within = <A>(reading: Reading, key: string | number, body: () => A): A => {
  if (reading.path.push(key) > DEEPEST_PATH)
    throw refusal(under(reading.file, ...reading.path), `nesting is over the limit of ${LIMITS.nesting} levels`)
  const result = body()
  reading.path.pop()
  return result
}

const readUnknownKey = (reading: Reading, ast: TypeLiteral, table: Table, key: string): void => {
  const known = ast.propertySignatures.map(({ name }) => String(name))
  const meant = nearest(key, known)
  const at = under(reading.file, ...reading.path)
  if (key === "tally" && known.includes("on_complete"))
    reading.report.error(at, `${subject(reading)} is no longer supported. Count the results in a later step.`)
  else if (meant !== undefined && table[meant] === undefined) {
    complain(reading, `is not a known key. Did you mean "${meant}"?`)
    reading.report.excuse(under(reading.file, ...reading.path.slice(0, -1), meant))
  } else if (ast.annotations[CLOSED]) complain(reading, `is not a known key. Use only ${known.join(", ")}.`)
  else reading.report.warn(at, `${subject(reading)} is not a known key, and has no effect`)
}

const readStruct = (reading: Reading, ast: TypeLiteral, table: Table): Table => {
  const result: Record<string, unknown> = {}
  for (const [key, value] of Object.entries(table)) {
    const field = ast.propertySignatures.find(({ name }) => name === key)
    // Programs that write formulas give null or "" for a choice that was not made.
    if (value === undefined || value === null || (value === "" && field && literals(field.type).length > 0)) continue
    const decoded = within(reading, key, () =>
      field ? read(reading, field.type, value) : readUnknownKey(reading, ast, table, key),
    )
    if (decoded !== undefined) result[key] = decoded
  }
  for (const { name, type, isOptional } of ast.propertySignatures) {
    if (isOptional || name in result) continue
    within(reading, String(name), () => complain(reading, `is required, and must be ${expected(type)}`))
    result[String(name)] = blank(type)
  }
  return result
}

const readItems = (reading: Reading, ast: AST, items: object): unknown => {
  const item = (key: string | number, value: unknown) =>
    within(reading, key, () => read(reading, ast, value) ?? blank(ast))
  return Array.isArray(items)
    ? Array.from(items, (value, index) => item(index, value))
    : Object.fromEntries(Object.entries(items).map(([key, value]) => [key, item(key, value)]))
}

/** The decoded value, or `undefined` for one that is reported as wrong. */
const read = (reading: Reading, ast: AST, value: unknown): unknown => {
  if (ast._tag === "Suspend") return read(reading, ast.f(), value)
  if (!fits(ast, value)) {
    const hint = typeof value === "string" ? reading.report.suggest(value, literals(ast)) : ""
    return complain(reading, `must be ${expected(ast)}, not ${shown(value)}.${hint}`)
  }
  if (value instanceof Date) return value.toISOString()
  if (typeof value !== "object" || value === null) return value
  if (ast._tag === "Refinement") return read(reading, ast.from, value)
  if (ast._tag === "Union")
    return read(
      reading,
      ast.types.find((member) => fits(member, value))!,
      value,
    )
  if (ast._tag === "TupleType") return readItems(reading, ast.rest[0]!.type, value)
  if (ast._tag !== "TypeLiteral") return readItems(reading, ast, value)
  const [entries] = ast.indexSignatures
  return entries ? readItems(reading, entries.type, value) : readStruct(reading, ast, value as Table)
}

/** A copy of `value` that has the format's shape. It means what its author did only if no error was reported. */
export const decodeFormula = (value: unknown, file: Place, report: Report): FormulaDocument =>
  (read({ root: value, file, report, path: [] }, FormulaSyntax.ast, value) ??
    blank(FormulaSyntax.ast)) as FormulaDocument
