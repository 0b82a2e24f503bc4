// What a caller must know about a formula before it can compile a plan of it.
import { Budget } from "./budget.ts"
import type { Bundle } from "./bundle.ts"
import { isV2 } from "./contract.ts"
import { formOf } from "./descriptors.ts"
import { elaborate } from "./elaborate.ts"
import { type Formula, formulaAsWritten, mainFormula, type Variable } from "./formula.ts"
import { environmentName, finish } from "./placeholders.ts"
import type { Plan, Vars } from "./plan.ts"
import { layOut, refOf, type Slot } from "./planner/layout.ts"
import { follow, referencesOfStep } from "./references.ts"
import { Report } from "./report.ts"
import { allSteps, type Step } from "./step.ts"
import { visitTexts } from "./texts.ts"
import { declarationsOf, defaultsOf } from "./variables.ts"

export interface BundleDescription {
  readonly name: string
  readonly form: Plan["form"]
  readonly vars: ReadonlyArray<Variable>
  /** A v2 formula that has a drain, or uses `convoy_id` or `issue`, can only be started on a convoy. */
  readonly needsConvoy: boolean
  readonly usesIssue: boolean
  /** The names and refs of its steps, and of those of its bonds and item formulas, whatever their conditions. */
  readonly stepNames: ReadonlyArray<string>
}

/** Problems are left for `compilePlan` to report, together with those that only it can find. */
const slotsOf = (bundle: Bundle, formula: Formula, given: Vars): ReadonlyArray<Slot> => {
  const vars = { ...defaultsOf(formula), ...given }
  return layOut(elaborate({ bundle, formula, vars, purpose: "show", report: new Report(), budget: new Budget() }))
}

const uses = (steps: ReadonlyArray<Step>, name: string): boolean =>
  steps.some((step) => {
    const command = step.exec?.command
    let found = typeof command === "string" && new RegExp(`${environmentName(name)}\\b`).test(command)
    visitTexts(step, (text) => (found ||= text.includes(`{{${name}}}`)))
    return found
  })

const namesAsWritten = (bundle: Bundle): ReadonlyArray<string> =>
  bundle.formulas
    .filter(({ document }) => document)
    .map(formulaAsWritten)
    .flatMap(({ steps, template }) => allSteps([...steps, ...template], "with bodies"))
    .flatMap(({ name, loop }) => (loop || name.includes("{") ? [] : [name]))

export const describeBundle = (bundle: Bundle, vars: Vars = {}): BundleDescription => {
  const formula = mainFormula(bundle)
  const slots = slotsOf(bundle, formula, vars).filter(({ step }) => !step.group)
  const form = formOf(formula, isV2(bundle, formula), slots.length > 0)

  // A bond's steps join this run, and see its variables. A drain's items get a convoy of their own.
  const steps = new Set(slots.map(({ step }) => step))
  const bonds = new Set<Formula>()
  for (const step of steps) {
    const bond = step.on_complete && new Report().attempt(() => follow(bundle, referencesOfStep(step)[0]!))
    if (!bond || bonds.has(bond)) continue
    bonds.add(bond)
    for (const inner of allSteps(bond.template, "with bodies")) steps.add(inner)
  }
  const reached = [...steps]
  const isUsed = (name: string) =>
    formula.vars.get(name)?.required === true || formula.description.includes(`{{${name}}}`) || uses(reached, name)

  const usesIssue = isUsed("issue")
  return {
    name: formula.name,
    form,
    vars: declarationsOf(formula),
    needsConvoy: form === "workflow" && (usesIssue || isUsed("convoy_id") || reached.some(({ drain }) => drain)),
    usesIssue,
    stepNames: [
      ...new Set([
        ...namesAsWritten(bundle),
        ...[...bonds].filter(({ template }) => template.some(({ id }) => id === "{target}")).map(({ name }) => name),
        ...slots.flatMap((slot) => [finish(slot.step.name), finish(refOf(slot))]),
      ]),
    ],
  }
}
