// A lower bound on the steps that a loop or an expansion makes, found without making them.
import { LIMITS } from "../../base/limits.ts"
import type { Bundle } from "../bundle.ts"
import { findFormula, type Formula } from "../formula.ts"
import { type Lookup, substitute } from "../placeholders.ts"
import { parseRange } from "../range.ts"
import type { Step, Steps } from "../step.ts"

const templateSizes = new WeakMap<Formula, number>()

export const leastOfTemplate = (bundle: Bundle, formula: Formula, depth = 0): number => {
  if (!templateSizes.has(formula)) {
    // A template that expands itself counts once here, and is stopped by the limit on depth.
    templateSizes.set(formula, 1)
    templateSizes.set(
      formula,
      leastSteps(bundle, formula.template, () => undefined, depth),
    )
  }
  return templateSizes.get(formula)!
}

const leastOfStep = (bundle: Bundle, step: Step, scope: Lookup, depth: number): number => {
  const { loop, expand } = step
  if (step.condition || depth > LIMITS.nesting) return 1
  if (loop) {
    const bounds = parseRange(substitute(loop.range ?? "", scope))
    const inner: Lookup = (name) => (name === loop.var ? undefined : scope(name))
    return (loop.count ?? ("count" in bounds ? bounds.count : 1)) * leastSteps(bundle, loop.body, inner, depth + 1)
  }
  if (expand && !expand.includes("{")) return leastOfTemplate(bundle, findFormula(bundle, expand, step.at), depth + 1)
  return 1 + leastSteps(bundle, step.children, scope, depth + 1)
}

export const leastSteps = (bundle: Bundle, steps: Steps, scope: Lookup, depth = 0): number =>
  steps.reduce((total, step) => total + leastOfStep(bundle, step, scope, depth), 0)
