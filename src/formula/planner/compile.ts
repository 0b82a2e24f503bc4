// The back end that makes plans: of a whole formula, or of one item of a fan-out.
import type { Diagnostic } from "../../base/diagnostic.ts"
import { Budget } from "../budget.ts"
import type { Bundle } from "../bundle.ts"
import { checkContract, DECLARE_V2, isV2 } from "../contract.ts"
import { formOf, rootText } from "../descriptors.ts"
import { elaborate } from "../elaborate.ts"
import { type Formula, mainFormula } from "../formula.ts"
import type { Context } from "../passes/context.ts"
import { instantiate, type Target } from "../passes/expansions.ts"
import { finish, mapValues, own, seal } from "../placeholders.ts"
import type { Plan, PlanStep, Vars } from "../plan.ts"
import { follow, referencesOfStep } from "../references.ts"
import { Report } from "../report.ts"
import { allSteps, type Step } from "../step.ts"
import { checkNotReserved, checkRequired, checkSupplied, checkValues, defaultsOf } from "../variables.ts"
import { emit, type OnDeferred } from "./emit.ts"
import { link } from "./link.ts"

export interface PlanOptions {
  /** The caller's variables. */
  readonly vars?: Vars | undefined
  /** `convoy_id`, `issue` and the city's values. They beat defaults, and lose to `vars`. */
  readonly injected?: Vars | undefined
  /** A drain's item formula, to compile in place of the bundle's own. `vars` are then those of the draining run. */
  readonly formula?: string | undefined
  /** Given the steps of each bond and item formula that the run can reach, with placeholders where items would be. */
  readonly onLaterSteps?: ((steps: ReadonlyArray<PlanStep>) => void) | undefined
  readonly onWarning?: ((warning: Diagnostic) => void) | undefined
}

export interface FragmentOptions {
  readonly bond: string
  /** What the refs start with, such as `scan.item.3`. */
  readonly target: string
  /** The item's values. They are data: no placeholder in them is filled. */
  readonly vars: Vars
  readonly runVars: Vars
  /** What `{target.title}` and `{target.description}` stand for. */
  readonly source?: { readonly title: string; readonly description: string } | undefined
}

/** What each item of a drain is given, whatever the draining run has. */
const ITEM_VARIABLES = ["convoy_id", "issue"]

const planOf = (context: Context, onDeferred: OnDeferred): Plan => {
  const { bundle, formula, vars, report } = context
  checkRequired(formula, vars, report)
  checkValues(formula, vars, report)
  const tree = elaborate(context)
  const form = formOf(
    formula,
    isV2(bundle, formula),
    allSteps(tree).some((step) => !step.group),
  )
  const steps = form === "wisp" ? [] : emit(context, link(context, tree, false), onDeferred)
  const root = rootText(formula, form, (name) => formula.vars.has(name) && Boolean(own(vars, name)))
  const fill = (text: string) =>
    finish(
      text,
      context.budget.text(formula.at, text)((name) => own(vars, name)),
    )
  return {
    name: formula.name,
    form,
    root: { ...root, title: fill(root.title), description: fill(root.description) },
    vars,
    steps,
  }
}

const fragmentOf = (context: Context, target: Target, vars: Vars, onDeferred?: OnDeferred): ReadonlyArray<PlanStep> => {
  const template = instantiate(context, context.formula, target, mapValues(vars, seal))
  return emit(context, link(context, elaborate(context, template), true), onDeferred)
}

/** Compiles each bond and item formula once, so that a mistake in one stops the run before it starts. */
const tryDeferred = (main: Context, first: ReadonlyArray<Step>, onSteps: PlanOptions["onLaterSteps"]): void => {
  const { bundle, report } = main
  const queue = first.map((step) => ({ step, vars: main.vars }))
  const tried = new Set<Step["at"]>()
  for (const { step, vars } of queue) {
    if (tried.has(step.at)) continue
    tried.add(step.at)
    const reference = referencesOfStep(step)[0]!
    // A bond that is named by the item of an enclosing fan-out is not known yet.
    if (/\{(item|index)\b/.test(reference.name)) continue
    const steps = report.attempt(() => {
      const formula = follow(bundle, reference)
      const context: Context = { ...main, formula, vars, purpose: "trial", budget: new Budget() }
      if (step.on_complete) {
        const target = { ...step, id: `${step.id}.item.1`, vars: undefined }
        return fragmentOf(context, target, step.on_complete.vars ?? {}, (next) => queue.push({ step: next, vars }))
      }
      if (!isV2(bundle, formula))
        return report.error(reference.at, `a drain's formula must be v2, and "${reference.name}" is not. ${DECLARE_V2}`)
      checkContract(bundle, formula, report)
      const given = { ...defaultsOf(formula), ...vars, ...Object.fromEntries(ITEM_VARIABLES.map((name) => [name, ""])) }
      return planOf({ ...context, vars: given }, (next) => queue.push({ step: next, vars: given })).steps
    })
    if (steps) onSteps?.(steps)
  }
}

const valuesOf = (formula: Formula, { vars, injected = {}, formula: item }: PlanOptions): Vars => {
  const ofItem = Object.entries(injected).filter(([name]) => item !== undefined && ITEM_VARIABLES.includes(name))
  return { ...defaultsOf(formula), ...injected, ...vars, ...Object.fromEntries(ofItem) }
}

export const compilePlan = (bundle: Bundle, options: PlanOptions = {}): Plan => {
  const formula = mainFormula(bundle, options.formula)
  const report = new Report()
  const context: Context = {
    bundle,
    formula,
    vars: valuesOf(formula, options),
    purpose: "run",
    report,
    budget: new Budget(),
  }
  const deferred: Array<Step> = []
  const plan = report.attempt(() => planOf(context, (step) => deferred.push(step)))
  // An item formula was tried, with all that it names, when the draining run was compiled.
  if (options.formula === undefined) {
    if (plan?.form === "workflow") checkNotReserved(formula, options.vars ?? {}, report)
    checkSupplied(bundle, formula, options.vars ?? {}, report)
    tryDeferred(context, deferred, options.onLaterSteps)
  }
  report.throwErrors()
  for (const warning of report.warnings) options.onWarning?.(warning)
  return plan!
}

export const compileFragment = (bundle: Bundle, options: FragmentOptions): ReadonlyArray<PlanStep> => {
  const { bond, target: id, vars, runVars, source = { title: id, description: "" } } = options
  const formula = follow(bundle, { role: "bond", name: bond, at: { file: bundle.source, path: [] } })
  const report = new Report()
  const context: Context = { bundle, formula, vars: runVars, purpose: "run", report, budget: new Budget() }
  const texts = { title: seal(source.title), description: seal(source.description) }
  const steps = fragmentOf(context, { at: formula.at, id: seal(id), name: formula.name, ...texts }, vars)
  report.throwErrors()
  return steps
}
