// The back end that makes recipes: the picture of a formula that `formula show` prints, and existing tools read.
import type { Diagnostic } from "../../base/diagnostic.ts"
import { Budget } from "../budget.ts"
import type { Bundle } from "../bundle.ts"
import { isV2 } from "../contract.ts"
import { formOf, isRootOnly, rootText } from "../descriptors.ts"
import { elaborate } from "../elaborate.ts"
import { mainFormula, type Variable } from "../formula.ts"
import type { Context } from "../passes/context.ts"
import { finish, type Lookup, mapValues, own } from "../placeholders.ts"
import type { Vars } from "../plan.ts"
import { link } from "../planner/link.ts"
import { Report } from "../report.ts"
import { checkSupplied, checkValues, declarationsOf, defaultsOf } from "../variables.ts"
import { drawControls } from "./controls.ts"
import { dissolve } from "./dissolve.ts"
import { flatten, type RecipeEdge, type RecipeStep } from "./flatten.ts"
import { drawRounds } from "./rounds.ts"

export interface Recipe {
  readonly name: string
  readonly description: string
  readonly metadata: Readonly<Record<string, unknown>>
  readonly phase: string
  readonly pour: boolean
  readonly rootOnly: boolean
  readonly vars: ReadonlyArray<Variable>
  /** The root is first. */
  readonly steps: ReadonlyArray<RecipeStep>
  readonly edges: ReadonlyArray<RecipeEdge>
  /** What does not stop the formula from being shown, though it may stop a run. */
  readonly warnings: ReadonlyArray<Diagnostic>
}

/** Only titles, descriptions and notes are filled. */
const present = ({ budget, formula }: Context, step: RecipeStep, lookup: Lookup): RecipeStep => {
  const fill = (text: string, values: Lookup) => finish(text, budget.text(formula.at, text)(values))
  const asJson: Lookup = (name) => lookup(name) && JSON.stringify(lookup(name)).slice(1, -1)
  return {
    ...step,
    id: finish(step.id),
    title: fill(step.title, lookup),
    description: fill(step.description, step.type === "spec" ? asJson : lookup),
    notes: fill(step.notes, lookup),
    assignee: finish(step.assignee),
    labels: step.labels.map((label) => finish(label)),
    metadata: mapValues(step.metadata, (value) => finish(value)),
    exec: step.exec && (JSON.parse(finish(JSON.stringify(step.exec))) as typeof step.exec),
  }
}

/** With no `vars`, placeholders are left as they are. With any, the defaults are filled in too. With `sound`, what would stop a run is an error. */
export const compileRecipe = (
  bundle: Bundle,
  options: { readonly vars?: Vars | undefined; readonly sound?: boolean } = {},
): Recipe => {
  const { vars: given = {} } = options
  const formula = mainFormula(bundle)
  const vars = { ...defaultsOf(formula), ...given }
  const context: Context = { bundle, formula, vars, purpose: "show", report: new Report(), budget: new Budget() }
  const { report, budget } = context
  checkValues(formula, given, report)
  const tree = report.attempt(() => elaborate(context)) ?? []
  report.throwErrors()

  const v2 = isV2(bundle, formula)
  const steps = dissolve(tree, budget)
  const graph = flatten(v2 ? drawControls(drawRounds(steps, budget)) : steps, formula.name, v2)
  const root = rootText(formula, formOf(formula, v2, steps.length > 0), (name) => formula.vars.has(name))

  const ofRun = new Report()
  checkSupplied(bundle, formula, given, ofRun)
  ofRun.attempt(() => link({ ...context, report: ofRun, budget: new Budget() }, tree, formula.type === "expansion"))
  if (options.sound) ofRun.throwErrors()

  const isFilled = Object.keys(given).length > 0
  const lookup: Lookup = (name) => (isFilled ? own(vars, name) : undefined)
  return {
    name: formula.name,
    description: finish(formula.description, lookup),
    metadata: formula.metadata,
    phase: formula.phase,
    pour: formula.pour,
    rootOnly: isRootOnly(formula, steps.length > 0),
    vars: declarationsOf(formula).toSorted((a, b) => (a.name < b.name ? -1 : 1)),
    steps: [{ id: formula.name, ...root }, ...graph.steps].map((step) => present(context, step, lookup)),
    edges: graph.edges.map((edge) => ({ ...edge, from: finish(edge.from), to: finish(edge.to) })),
    warnings: [...ofRun.errors, ...ofRun.warnings].map((problem) => ({ ...problem, severity: "warning" })),
  }
}
