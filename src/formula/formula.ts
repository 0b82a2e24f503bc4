// A formula as the passes see it: located for error messages, and merged with those that it extends.
import { InvalidInput } from "../base/errors.ts"
import { LIMITS } from "../base/limits.ts"
import { type Bundle, type BundledFormula, lineFinders } from "./bundle.ts"
import { type Place, refusal, under } from "./report.ts"
import type { FormulaDocument } from "./source/syntax.ts"
import { type Steps, toSteps } from "./step.ts"

export interface Variable {
  readonly name: string
  readonly description?: string | undefined
  readonly default?: string | undefined
  readonly required?: boolean | undefined
  readonly enum?: ReadonlyArray<string> | undefined
  readonly pattern?: string | undefined
  readonly type?: string | undefined
}

type Located<A> = A & { readonly at: Place }

type Compose = Required<NonNullable<FormulaDocument["compose"]>>
type Rules<A extends ReadonlyArray<object>> = ReadonlyArray<Located<A[number]>>
type Names = Rules<Array<{ readonly name: string }>>
type Data = Readonly<Record<string, unknown>>

export interface Formula {
  readonly at: Place
  readonly name: string
  readonly description: string
  readonly type: NonNullable<FormulaDocument["type"]>
  readonly phase: string
  readonly pour: boolean
  readonly metadata: Data
  readonly parents: Names
  readonly requires: Rules<Array<{ readonly range: string }>>
  readonly vars: ReadonlyMap<string, Located<Variable>>
  readonly steps: Steps
  readonly template: Steps
  readonly advice: Rules<NonNullable<FormulaDocument["advice"]>>
  readonly aspects: Names
  readonly expand: Rules<Compose["expand"]>
  readonly map: Rules<Compose["map"]>
  readonly branch: Rules<Compose["branch"]>
  readonly gate: Rules<Compose["gate"]>
  readonly bondPoints: Rules<Compose["bond_points"]>
}

export const V2_RANGE = ">=2.0.0"

const locate = ({ requires, contract, compose, ...document }: FormulaDocument, at: Place): Formula => {
  const rules = <A>(list: ReadonlyArray<A> | undefined, ...path: ReadonlyArray<string>) =>
    (list ?? []).map((rule, index) => ({ ...rule, at: under(at, ...path, index) }))
  const names = (list: ReadonlyArray<string> | undefined) => list?.map((name) => ({ name }))
  const vars = Object.entries(document.vars ?? {}).map(([name, written]): [string, Located<Variable>] => {
    const declared = typeof written === "string" ? { default: written } : written
    const values = { default: declared.default?.toString(), enum: declared.enum?.map(String) }
    return [name, { name, ...declared, ...values, at: under(at, "vars", name) }]
  })
  const range = requires?.formula_compiler
  return {
    at,
    name: document.formula,
    description: document.description ?? "",
    type: document.type ?? "workflow",
    phase: document.phase ?? "",
    pour: document.pour ?? false,
    metadata: document.metadata ?? {},
    parents: rules(names(document.extends), "extends"),
    requires: [
      ...(range ? [{ range, at: under(at, "requires", "formula_compiler") }] : []),
      ...(contract ? [{ range: V2_RANGE, at: under(at, "contract") }] : []),
    ],
    vars: new Map(vars),
    steps: toSteps(document.steps, under(at, "steps")),
    template: toSteps(document.template, under(at, "template")),
    advice: rules(document.advice, "advice"),
    aspects: rules(names(compose?.aspects), "compose", "aspects"),
    expand: rules(compose?.expand, "compose", "expand"),
    map: rules(compose?.map, "compose", "map"),
    branch: rules(compose?.branch, "compose", "branch"),
    gate: rules(compose?.gate, "compose", "gate"),
    bondPoints: rules(compose?.bond_points, "compose", "bond_points"),
  }
}

const written = new WeakMap<BundledFormula, Formula>()

/** The formula without what it inherits. Throws if it is missing or broken. */
export const formulaAsWritten = (entry: BundledFormula): Formula => {
  if (!entry.document) throw new InvalidInput(entry.problems ?? [])
  if (!written.has(entry))
    written.set(entry, locate(entry.document, { file: entry.source, lineOf: lineFinders.get(entry), path: [] }))
  return written.get(entry)!
}

const isData = (value: unknown): value is Data => typeof value === "object" && value !== null && !Array.isArray(value)

const mergeData = (base: Data, overlay: Data): Data => {
  const merged = Object.entries(overlay).map(([key, value]) => {
    const beneath = Object.hasOwn(base, key) ? base[key] : undefined
    return [key, isData(value) && isData(beneath) ? mergeData(beneath, value) : value] as const
  })
  return { ...base, ...Object.fromEntries(merged) }
}

/** A step of the child takes the place of the inherited one with its id. */
const overrideSteps = (inherited: Steps, own: Steps): Steps => {
  const replacements = new Map(own.map((step) => [step.id, step]))
  const steps = inherited.map((step) => replacements.get(step.id) ?? step)
  return [...new Set([...steps, ...own])]
}

const inherit = (child: Formula, parents: ReadonlyArray<Formula>): Formula => {
  // Two parents may share an ancestor, whose parts count once.
  const gather = <A>(part: (formula: Formula) => ReadonlyArray<A>, from = [...parents, child]) => [
    ...new Set(from.flatMap(part)),
  ]
  const weakestFirst = [...parents.toReversed(), child]
  return {
    ...child,
    phase: weakestFirst.findLast(({ phase }) => phase)?.phase ?? "",
    pour: weakestFirst.some(({ pour }) => pour),
    metadata: weakestFirst.map(({ metadata }) => metadata).reduce(mergeData),
    vars: new Map(weakestFirst.flatMap(({ vars }) => [...vars])),
    steps: overrideSteps(
      gather((f) => f.steps, [...parents]),
      child.steps,
    ),
    template: overrideSteps(
      gather((f) => f.template, [...parents]),
      child.template,
    ),
    requires: gather((f) => f.requires),
    advice: gather((f) => f.advice),
    aspects: [...new Map(gather((f) => f.aspects).map((aspect) => [aspect.name, aspect])).values()],
    expand: gather((f) => f.expand),
    map: gather((f) => f.map),
    branch: gather((f) => f.branch),
    gate: gather((f) => f.gate),
    bondPoints: gather((f) => f.bondPoints),
  }
}

const merged = new WeakMap<Bundle, Map<string, Formula>>()

/** The bundle's formula of that name, with all that it inherits. `at` is where the name was written. */
export const findFormula = (bundle: Bundle, name: string, at: Place, heirs: ReadonlyArray<string> = []): Formula => {
  const known = merged.get(bundle) ?? merged.set(bundle, new Map()).get(bundle)!
  if (known.has(name)) return known.get(name)!
  const line = [...heirs, name]
  if (heirs.includes(name)) throw refusal(at, `extends forms a cycle: ${line.join(" extends ")}`)
  if (heirs.length > LIMITS.nesting) throw refusal(at, `extends is over the limit of ${LIMITS.nesting} levels`)
  const entry = bundle.formulas.find((candidate) => candidate.name === name)
  if (!entry) throw refusal(at, `formula "${name}" does not exist`)
  const own = formulaAsWritten(entry)
  const parents = own.parents.map((parent) => findFormula(bundle, parent.name, parent.at, line))
  return known.set(name, parents.length > 0 ? inherit(own, parents) : own).get(name)!
}

export const mainFormula = (bundle: Bundle, name: string = bundle.formulas[0]!.name): Formula =>
  findFormula(bundle, name, { file: bundle.source, path: [] })
