// Removes the steps whose `condition` is false.
import { parseStepCondition } from "../conditions.ts"
import { COUNTER, finish } from "../placeholders.ts"
import { under } from "../report.ts"
import { asRemoved, type Step, type Steps, withChildren } from "../step.ts"
import { isRequired } from "../variables.ts"
import { badValue, type Context, scopeOf } from "./context.ts"

export const isWanted = (context: Context, step: Step): boolean => {
  const condition = step.condition ? parseStepCondition(step.condition) : undefined
  if (!condition) return true
  const value = scopeOf(context, step)(condition.variable)
  const declared = context.formula.vars.get(condition.variable)
  // A run checks every required variable first. To be shown, a formula needs only those that shape it.
  if (value === undefined && declared?.required && context.purpose === "show")
    context.report.error(under(step.at, "condition"), isRequired(declared.name))
  if (value?.match(COUNTER))
    badValue(context, under(step.at, "condition"), `step "${step.name}": condition cannot test ${value}`)
  return condition.holds(finish(value ?? ""))
}

export const applyConditions = (context: Context, steps: Steps): Steps =>
  steps.map((step) =>
    isWanted(context, step) ? withChildren(step, (children) => applyConditions(context, children)) : asRemoved(step),
  )

/** Decides a template's conditions as it is expanded, so that the steps which remain are the ones to be linked up. */
export const decideEarly = (context: Context, steps: Steps): Steps =>
  steps.map((step) => {
    const variable = step.condition ? parseStepCondition(step.condition)?.variable : undefined
    const known = variable !== undefined && scopeOf(context, step)(variable) !== undefined
    if (known && !isWanted(context, step)) return asRemoved(step)
    return withChildren(known ? { ...step, condition: undefined } : step, (children) => decideEarly(context, children))
  })
