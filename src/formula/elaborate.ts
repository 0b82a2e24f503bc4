// The pipeline that plans and recipes share: from a formula and its variables to the final tree of steps.
import { applyAdvice, applyAspects } from "./passes/advice.ts"
import { applyConditions } from "./passes/conditions.ts"
import type { Context } from "./passes/context.ts"
import { applyCompose, applyExpand, instantiate } from "./passes/expansions.ts"
import { applyLoops } from "./passes/loops.ts"
import { settle } from "./passes/settle.ts"
import { applyWiring } from "./passes/wiring.ts"
import { mapValues, seal } from "./placeholders.ts"
import { allSteps, type Steps } from "./step.ts"

const PASSES: ReadonlyArray<(context: Context, steps: Steps) => Steps> = [
  (context, steps) => applyLoops(context, steps, 1),
  applyWiring,
  (context, steps) => applyAdvice(context, steps, context.formula.advice),
  (context, steps) => applyExpand(context, steps, 1),
  applyCompose,
  applyAspects,
  applyConditions,
  settle,
]

/** An expansion that is used by itself expands a step called `main`. */
const ownSteps = (context: Context): Steps => {
  const { at, name, description, type, steps } = context.formula
  context.budget.steps(at, allSteps(steps).length)
  if (type !== "expansion" || steps.length > 0) return steps
  const target = { at, id: "main", name: "main", title: name, description }
  return instantiate(context, context.formula, target, mapValues(context.vars, seal))
}

export const elaborate = (context: Context, steps: Steps = ownSteps(context)): Steps =>
  PASSES.reduce((tree, pass) => pass(context, tree), steps)
