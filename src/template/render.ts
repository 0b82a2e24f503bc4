// Runs a parsed template.
import { isGcError, messageOf } from "../base/errors.ts"
import { LIMITS } from "../base/limits.ts"
import { didYouMean } from "../base/suggest.ts"
import { BUILTINS, type TemplateFunction } from "./builtins.ts"
import type { Body, Node } from "./parse.ts"
import type { Operand, Pipeline } from "./pipeline.ts"
import { invalidAt } from "./tokens.ts"
import { entriesOf, isMap, isTrue, show, typeName, type Value } from "./value.ts"

interface Scope {
  readonly dot: Value
  /** Innermost last. */
  readonly variables: Array<{ readonly name: string; value: Value }>
}

type Jump = "break" | "continue" | undefined

const DEEPEST = 100
const MOST_STEPS = 1_000_000

const fieldOf = (value: Value, name: string): Value => {
  if (isMap(value)) return value.get(name) ?? ""
  if (value !== undefined) throw new Error(`a ${typeName(value)} has no field ${name}`)
  return undefined
}

const turnsOf = function* (value: Value): Generator<readonly [Value, Value]> {
  if (isMap(value)) yield* entriesOf(value)
  else if (typeof value === "bigint") for (let turn = 0n; turn < value; turn++) yield [turn, turn]
  else if (value !== undefined) throw new Error(`range cannot go through a ${typeName(value)}`)
}

const bounded = (text: string): string => {
  if (text.length > LIMITS.fileBytes) throw new Error(`the text grows past ${LIMITS.fileBytes / 2 ** 20} MiB`)
  return text
}

/** A key that the data lacks prints nothing. Every failure is an `InvalidInput` at its line. */
export class Renderer {
  private readonly templates: ReadonlyMap<string, Body>
  private readonly functions: Readonly<Record<string, TemplateFunction>>
  private output = ""
  private depth = 0
  private steps = 0

  constructor(templates: ReadonlyMap<string, Body>, functions: Readonly<Record<string, TemplateFunction>>) {
    this.templates = templates
    this.functions = { ...BUILTINS, ...functions }
  }

  /** A function may call this in turn. */
  render(body: Body, data: Value): string {
    const outer = this.output
    try {
      if (this.depth++ > DEEPEST) throw new Error(`templates call each other more than ${DEEPEST} deep`)
      this.output = ""
      this.list(body, { dot: data, variables: [{ name: "$", value: data }] })
      return this.output
    } finally {
      this.output = outer
      this.depth--
    }
  }

  private list(body: Body, scope: Scope): Jump {
    for (const node of body) {
      try {
        const jump = this.node(node, scope)
        if (jump) return jump
      } catch (error) {
        throw isGcError(error) ? error : invalidAt(node, messageOf(error))
      }
    }
    return undefined
  }

  private count(): void {
    if (this.steps++ > MOST_STEPS) throw new Error(`the template takes more than ${MOST_STEPS} steps`)
  }

  private write(text: string): undefined {
    this.output = bounded(this.output + text)
  }

  private node(node: Node, scope: Scope): Jump {
    this.count()
    switch (node.kind) {
      case "text":
        return this.write(node.text)
      case "action": {
        const value = this.pipeline(node.pipeline, scope)
        return node.pipeline.variables.length > 0
          ? undefined
          : this.write(value === undefined ? "<no value>" : show(value))
      }
      case "template": {
        const body = this.templates.get(node.name)
        if (!body)
          throw new Error(`there is no template "${node.name}".${didYouMean(node.name, this.templates.keys())}`)
        return this.write(this.render(body, node.pipeline && this.pipeline(node.pipeline, scope)))
      }
      case "break":
      case "continue":
        return node.kind
      default:
        return this.block(node, { dot: scope.dot, variables: [...scope.variables] })
    }
  }

  private block({ kind, pipeline, body, otherwise }: Extract<Node, { body: Body }>, scope: Scope): Jump {
    const value = this.pipeline(pipeline, scope)
    if (kind !== "range")
      return isTrue(value)
        ? this.list(body, kind === "if" ? scope : { ...scope, dot: value })
        : this.list(otherwise, scope)
    if (typeof value === "bigint" && pipeline.variables.length > 1)
      throw new Error("a range over a number has one variable")
    let empty = true
    for (const turn of turnsOf(value)) {
      this.count()
      empty = false
      pipeline.variables.forEach((name, at, { length }) => (this.variable(name, scope).value = turn[at + 2 - length]))
      if (this.list(body, { dot: turn[1], variables: [...scope.variables] }) === "break") break
    }
    return empty ? this.list(otherwise, scope) : undefined
  }

  private variable(name: string, { variables }: Scope): Scope["variables"][number] {
    const found = variables.findLast((variable) => variable.name === name)
    if (!found) throw new Error(`the variable ${name} is not declared`)
    return found
  }

  private pipeline({ commands, variables, assigns }: Pipeline, scope: Scope): Value {
    const [value] = commands.reduce<Array<Value>>((piped, command) => [this.command(command, piped, scope)], [])
    for (const name of variables) {
      if (assigns) this.variable(name, scope).value = value
      else scope.variables.push({ name, value })
    }
    return value
  }

  private command(operands: ReadonlyArray<Operand>, piped: ReadonlyArray<Value>, scope: Scope): Value {
    const [head, rest] = [operands[0]!, operands.slice(1)]
    if (head.kind === "function" && head.fields.length === 0) return this.call(head.name, rest, piped, scope)
    if (rest.length + piped.length > 0) throw new Error("only a function takes arguments")
    if (head.kind === "literal" && head.value === undefined) throw new Error("nil is not a command")
    return this.operand(head, scope)
  }

  private operand(operand: Operand, scope: Scope): Value {
    const base = (): Value => {
      if (operand.kind === "dot") return scope.dot
      if (operand.kind === "literal") return operand.value
      if (operand.kind === "group") return this.pipeline(operand.pipeline, scope)
      return operand.kind === "variable"
        ? this.variable(operand.name, scope).value
        : this.call(operand.name, [], [], scope)
    }
    return operand.fields.reduce(fieldOf, base())
  }

  private call(name: string, operands: ReadonlyArray<Operand>, piped: ReadonlyArray<Value>, scope: Scope): Value {
    const stopsAt = name === "or" ? true : name === "and" ? false : undefined
    const values: Array<Value> = []
    for (const operand of operands) {
      values.push(this.operand(operand, scope))
      if (isTrue(values.at(-1)) === stopsAt) return values.at(-1)
    }
    values.push(...piped)
    try {
      if (stopsAt !== undefined && values.length === 0) throw new Error("it needs an argument")
      const result = stopsAt === undefined ? this.functions[name]!(...values) : values.at(-1)
      return typeof result === "string" ? bounded(result) : result
    } catch (error) {
      throw isGcError(error) ? error : new Error(`${name}: ${messageOf(error)}`)
    }
  }
}
