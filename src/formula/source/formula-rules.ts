// What a whole formula must satisfy, as far as that can be told without its variables.
import { LIMITS } from "../../base/limits.ts"
import { parseRunCondition, RUN_CONDITION_FORM } from "../run-condition.ts"
import { declaresV2 } from "../contract.ts"
import type { Formula } from "../formula.ts"
import { describeCycle, order } from "../order.ts"
import { compilePattern } from "../pattern.ts"
import { type Report, under } from "../report.ts"
import { allSteps, idsOf, needsOf, type Step, type Steps } from "../step.ts"
import { VARIABLE_TYPES } from "../variables.ts"
import { checkStep } from "./step-rules.ts"

const checkVariables = (formula: Formula, report: Report): void => {
  for (const { name, at, required, pattern, type, default: fallback } of formula.vars.values()) {
    if (name === "") report.error(at, "a variable must have a name")
    if (required && fallback !== undefined)
      report.error(under(at, "default"), `variable "${name}" is required and has a default. Remove one of the two.`)
    if (pattern && !compilePattern(pattern))
      report.error(under(at, "pattern"), `variable "${name}": pattern "${pattern}" is not a regular expression`)
    if (type && !VARIABLE_TYPES.has(type))
      report.warn(under(at, "type"), `variable "${name}": type "${type}" has no effect. Use string, int or bool.`)
  }
}

const checkNesting = (steps: Steps, depth: number, report: Report): void => {
  for (const step of steps)
    if (depth > LIMITS.nesting) report.error(step.at, `nesting is over the limit of ${LIMITS.nesting} levels`)
    else for (const inner of [step.children, step.loop?.body ?? []]) checkNesting(inner, depth + 1, report)
}

/** Checks what one file says, without what it inherits. */
export const checkAsWritten = (formula: Formula, inMemory: boolean, report: Report): void => {
  checkVariables(formula, report)
  checkNesting([...formula.steps, ...formula.template], 1, report)
  for (const step of allSteps([...formula.steps, ...formula.template], "with bodies")) checkStep(step, inMemory, report)
  for (const { condition, at } of formula.gate)
    if (!parseRunCondition(condition))
      report.error(under(at, "condition"), `compose.gate: condition must be ${RUN_CONDITION_FORM}, not "${condition}"`)
  for (const { steps, at } of formula.branch)
    if (steps.length === 0) report.error(under(at, "steps"), "compose.branch: steps must name at least one step")
  if (formula.type !== "expansion" && formula.template[0])
    report.warn(formula.template[0].at, 'template has no effect without type = "expansion"')
}

type Namespace = ReadonlyMap<string, Step>

function* idsIn(namespaces: ReadonlyArray<Namespace>): Iterable<string> {
  for (const namespace of namespaces) yield* namespace.keys()
}

/** A cycle through a step with a condition may never come about, so it is judged once the variables are known. */
const checkCycles = (steps: Steps, ids: Namespace, report: Report): void => {
  const certain = new Set(steps.filter((step) => !step.condition))
  const ordering = order(certain, (step) =>
    needsOf(step).flatMap(([id]) => (certain.has(ids.get(id)!) ? [ids.get(id)!] : [])),
  )
  if ("cycle" in ordering) report.error(ordering.cycle[0]!.at, describeCycle(ordering.cycle.map(({ id }) => id)))
}

/** A loop's body is a namespace of its own, from which the steps around the loop can be seen. */
const checkIds = (steps: Steps, outer: ReadonlyArray<Namespace>, report: Report): Namespace => {
  const ids = new Map<string, Step>()
  const all = allSteps(steps)
  for (const step of all)
    for (const id of step.id ? idsOf(step) : []) {
      if (ids.has(id)) report.error(under(step.at, "id"), `two steps have the id "${id}". Rename one.`)
      else ids.set(id, step)
    }
  const visible = [ids, ...outer]
  for (const step of all) {
    for (const [id, ...key] of needsOf(step)) {
      if (visible.some((namespace) => namespace.has(id))) continue
      const hint = report.suggest(id, idsIn(visible))
      report.error(under(step.at, ...key), `step "${step.id}" needs "${id}", which does not exist.${hint}`)
    }
    if (step.loop) checkIds(step.loop.body, visible, report)
  }
  checkCycles(steps, ids, report)
  return ids
}

/** Checks a formula together with what it inherits. A template's ids are checked when it is expanded. */
export const checkAsMerged = (formula: Formula, report: Report): void => {
  const ids = checkIds(formula.steps, [], report)
  for (const point of formula.bondPoints) {
    const id = point.after_step || point.before_step
    if (point.after_step && point.before_step)
      report.error(point.at, `bond point "${point.id}" takes after_step or before_step, not both`)
    else if (id && !ids.has(id))
      report.error(point.at, `bond point "${point.id}": step "${id}" does not exist.${report.suggest(id, ids.keys())}`)
  }
  for (const step of allSteps([...formula.steps, ...formula.template], "with bodies")) {
    if (!step.description_file) continue
    const problem = `step "${step.id}": description_file "${step.description_file}" does not exist`
    report[declaresV2(formula) ? "error" : "warn"](under(step.at, "description_file"), problem)
  }
}
