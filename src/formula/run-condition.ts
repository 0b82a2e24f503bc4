// The grammar of conditions over the state of a run, which `loop.until` and `compose.gate` are written in.
import { unquote } from "./conditions.ts"
import { COUNTER } from "./placeholders.ts"
import type { Comparison, RunTest, StepTest } from "./plan.ts"

export const RUN_CONDITION_FORM = `a test of the run, such as "probe.status == 'complete'"`

/** What a condition calls the step that it is about when it names none. */
export const CURRENT_STEP = "step"

export const STEP_STATUSES = ["complete", "failed", "skipped", "pending", "in_progress"] as const

const FILE = /^file\.exists\(\s*(["'])(.+)\1\s*\)$/s
const AGGREGATE = /^(children|descendants|steps)\(([^()\s]+)\)\.(all|any|count)\((.+)\)([^()]*)$/s
const SIDES = /^([^\s=!<>()'"]*)\s*([=!<>]+)\s*([^\s=!<>].*)$/s
const OPERATORS: ReadonlyArray<Comparison["operator"]> = ["==", "!=", "<", "<=", ">", ">="]
/** An id may hold dots, so it ends at the first word that is a field. */
const FIELD = /^(?:([^{}]+?)\.)??(?:status|output((?:\.[^.]+)*))$/
const COUNT = /^(\d+|\{\{\w+\}\})$/
/** One comparison is all there is. Read as a value, `1 && b.status == 2` would silently never match. */
const COMPOUND = /&&|\|\||[=!]=/

const sidesOf = (text: string): (Comparison & { readonly left: string }) | undefined => {
  const [, left = "", written, right = ""] = SIDES.exec(text.trim()) ?? []
  const operator = OPERATORS.find((known) => known === (written === "=" ? "==" : written))
  const isQuoted = /^("[^"]*"|'[^']*')$/.test(right)
  return operator && (isQuoted || !COMPOUND.test(right)) ? { left, operator, value: unquote(right) } : undefined
}

const fieldOf = (text: string): { readonly step: string; readonly test: StepTest } | undefined => {
  const sides = sidesOf(text)
  const field = sides && FIELD.exec(sides.left)
  if (!field) return undefined
  const [, step = CURRENT_STEP, path] = field
  return { step, test: { operator: sides.operator, value: sides.value, path: path?.split(".").slice(1) } }
}

const countOf = (text: string, left: string): Comparison | undefined => {
  const sides = sidesOf(text)
  return sides?.left === left && COUNT.test(sides.value.replace(COUNTER, "1"))
    ? { operator: sides.operator, value: sides.value }
    : undefined
}

const aggregateOf = ([, over, step = "", how, inner = "", rest = ""]: RegExpExecArray): RunTest | undefined => {
  const field = fieldOf(inner)
  const quorum = how === "count" || rest.trim() ? countOf(rest, "") : (how as "all" | "any")
  if (field?.step !== CURRENT_STEP || !quorum) return undefined
  return { kind: "aggregate", over: over as "children" | "descendants" | "steps", step, test: field.test, quorum }
}

/** Placeholders stay in the values, to be filled as data. */
export const parseRunCondition = (written: string): RunTest | undefined => {
  const text = written.trim()
  const path = FILE.exec(text)?.[2]
  if (path !== undefined) return { kind: "file", path }
  const aggregate = AGGREGATE.exec(text)
  if (aggregate) return aggregateOf(aggregate)
  const sides = sidesOf(text)
  const name = /^env\.(\w+)$/.exec(sides?.left ?? "")?.[1]
  if (sides && name) return { kind: "env", name, operator: sides.operator, value: sides.value }
  const status = STEP_STATUSES.find((known) => sides?.left === `steps.${known}`)
  const quorum = status && countOf(text, `steps.${status}`)
  if (quorum)
    return { kind: "aggregate", over: "steps", step: CURRENT_STEP, test: { operator: "==", value: status }, quorum }
  const field = fieldOf(text)
  return field && { kind: "field", ...field }
}
