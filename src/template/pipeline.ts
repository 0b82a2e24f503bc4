// Parses what is inside one pair of braces.
import { didYouMean } from "../base/suggest.ts"
import { literalOf } from "./literals.ts"
import type { Token } from "./tokens.ts"
import type { Value } from "./value.ts"

export type Operand = (
  | { readonly kind: "literal"; readonly value: Value }
  | { readonly kind: "dot" }
  | { readonly kind: "variable" | "function"; readonly name: string }
  | { readonly kind: "group"; readonly pipeline: Pipeline }
) & { readonly fields: ReadonlyArray<string> }

export interface Pipeline {
  /** The variables that it declares or, if `assigns`, sets. */
  readonly variables: ReadonlyArray<string>
  readonly assigns: boolean
  /** Each command's value is the last argument of the next. */
  readonly commands: ReadonlyArray<ReadonlyArray<Operand>>
}

export interface Names {
  readonly functions: ReadonlyArray<string>
  /** In scope. A declaration adds to it. */
  readonly variables: Array<string>
}

const WORDS = new Map<string, Value>([
  ["true", true],
  ["false", false],
  ["nil", undefined],
])
const DEEPEST = 100

const readOperand = (rest: Array<Token>, names: Names, depth: number): Operand => {
  const token = rest.pop()!
  const { kind, text } = token
  const fieldsAfter = (...fields: Array<string>): Array<string> => {
    while (rest.at(-1)?.kind === "field" && rest.at(-1)!.joined && rest.at(-1)!.text !== ".")
      fields.push(rest.pop()!.text.slice(1))
    return fields
  }
  if (kind === "field") return { kind: "dot", fields: text === "." ? [] : fieldsAfter(text.slice(1)) }
  if (kind === "variable") {
    if (!names.variables.includes(text)) throw new Error(`the variable ${text} is not declared`)
    return { kind, name: text, fields: fieldsAfter() }
  }
  if (kind === "word" && !WORDS.has(text)) {
    if (names.functions.includes(text)) return { kind: "function", name: text, fields: fieldsAfter() }
    const hint = /^[A-Z]/.test(text) ? ` Did you mean .${text}?` : didYouMean(text, names.functions)
    throw new Error(`there is no function "${text}".${hint} To keep braces as text, write {{"{{"}}`)
  }
  if (kind !== "mark")
    return { kind: "literal", value: kind === "word" ? WORDS.get(text) : literalOf(token), fields: [] }
  if (text !== "(") throw new Error(`unexpected ${text}`)
  const pipeline = readPipeline(rest, names, depth + 1, 1)
  if (rest.pop()?.text !== ")") throw new Error("a ( is never closed")
  return { kind: "group", pipeline, fields: fieldsAfter() }
}

const isMark = (token: Token | undefined, ...marks: ReadonlyArray<string>): boolean =>
  token?.kind === "mark" && marks.includes(token.text)

const readCommand = (rest: Array<Token>, names: Names, depth: number): Array<Operand> => {
  const operands: Array<Operand> = []
  while (rest.length > 0 && !isMark(rest.at(-1), "|", ")")) {
    if (operands.length > 0 && rest.at(-1)!.joined) throw new Error(`unexpected ${rest.at(-1)!.text}`)
    operands.push(readOperand(rest, names, depth))
  }
  if (operands.length === 0) throw new Error("a value is missing")
  return operands
}

/** `rest` has the next token last. */
const readPipeline = (rest: Array<Token>, names: Names, depth: number, mostVariables: number): Pipeline => {
  if (depth > DEEPEST) throw new Error(`parentheses are nested more than ${DEEPEST} deep`)
  const variables: Array<string> = []
  let mark = ","
  while (mark === "," && rest.at(-1)?.kind === "variable" && isMark(rest.at(-2), ",", ":=", "=")) {
    variables.push(rest.pop()!.text)
    mark = rest.pop()!.text
  }
  if (variables.length > mostVariables || (variables.length > 0 && mark === ",")) throw new Error("too many variables")
  const commands = [readCommand(rest, names, depth)]
  while (isMark(rest.at(-1), "|")) commands.push((rest.pop(), readCommand(rest, names, depth)))
  const unknown = mark === "=" ? variables.find((name) => !names.variables.includes(name)) : undefined
  if (unknown) throw new Error(`the variable ${unknown} is not declared`)
  names.variables.push(...variables)
  return { variables, assigns: mark === "=", commands }
}

export const parsePipeline = (tokens: ReadonlyArray<Token>, names: Names, mostVariables = 1): Pipeline => {
  const rest = tokens.toReversed()
  const pipeline = readPipeline(rest, names, 0, mostVariables)
  if (rest.length > 0) throw new Error("unexpected )")
  return pipeline
}
