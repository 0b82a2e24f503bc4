// Checks values against a formula's `[vars]`.
import { didYouMean, nearest } from "../base/suggest.ts"
import type { Bundle } from "./bundle.ts"
import { RESERVED_VARIABLES } from "./contract.ts"
import type { Formula, Variable } from "./formula.ts"
import { compilePattern, matchPattern } from "./pattern.ts"
import { environmentName, own } from "./placeholders.ts"
import type { Vars } from "./plan.ts"
import { diagnose, type Report } from "./report.ts"

export const VARIABLE_TYPES: ReadonlyMap<string, { readonly form: RegExp; readonly words: string }> = new Map([
  ["string", { form: /^/, words: "a string" }],
  ["int", { form: /^[+-]?\d+$/, words: "an integer" }],
  ["bool", { form: /^(true|false|yes|no|on|off|1|0)$/i, words: "true or false" }],
])

export const defaultsOf = (formula: Formula): Vars =>
  Object.fromEntries([...formula.vars.values()].flatMap((v) => (v.default === undefined ? [] : [[v.name, v.default]])))

export const declarationsOf = (formula: Formula): ReadonlyArray<Variable> =>
  [...formula.vars.values()].map(({ at: _at, ...variable }) => variable)

export const isRequired = (name: string): string => `variable "${name}" is required. Give it with --var ${name}=VALUE.`

/** What is wrong with the value, if anything. An empty one stands for "none", and always fits. */
export const faultOf = (variable: Variable, value: string): string | undefined => {
  if (value === "") return undefined
  const mustBe = (words: string) =>
    `variable "${variable.name}" must ${words}, not ${JSON.stringify(value.slice(0, 200))}.`
  const type = VARIABLE_TYPES.get(variable.type ?? "")
  if (type && !type.form.test(value)) return mustBe(`be ${type.words}`)
  if (variable.enum?.length && !variable.enum.includes(value))
    return mustBe(`be one of ${variable.enum.join(", ")}`) + didYouMean(value, variable.enum)
  const pattern = variable.pattern ? compilePattern(variable.pattern) : undefined
  const matches = pattern ? matchPattern(pattern, value) : true
  if (matches === undefined) return `the pattern of variable "${variable.name}" takes too long to match. Simplify it.`
  return matches ? undefined : mustBe(`match ${variable.pattern}`)
}

export const checkValues = (formula: Formula, values: Vars, report: Report): void => {
  for (const variable of formula.vars.values()) {
    const fault = faultOf(variable, own(values, variable.name) ?? "")
    if (fault) report.error(variable.at, fault)
  }
}

export const checkRequired = (formula: Formula, values: Vars, report: Report): void => {
  for (const { name, required, at } of formula.vars.values())
    if (required && own(values, name) === undefined) report.error(at, isRequired(name))
}

/** Catches a caller's variable that would have no effect, which is most often a misspelt one. */
export const checkSupplied = (bundle: Bundle, formula: Formula, supplied: Vars, report: Report): void => {
  const strangers = Object.keys(supplied).filter((name) => !formula.vars.has(name))
  const text = strangers.length > 0 ? JSON.stringify(bundle.formulas) : ""
  for (const name of strangers) {
    if (text.includes(`{${name}}`) || text.includes(environmentName(name))) continue
    if (bundle.formulas.some(({ document }) => Object.hasOwn(document?.vars ?? {}, name))) continue
    const meant = nearest(name, formula.vars.keys())
    const problem = `formula "${formula.name}" neither declares nor uses variable "${name}"`
    if (meant === undefined || Object.hasOwn(supplied, meant)) report.warn(formula.at, problem)
    else report.add(diagnose(formula.vars.get(meant)!.at, `${problem}. Did you mean "${meant}"?`))
  }
}

export const checkNotReserved = (formula: Formula, supplied: Vars, report: Report): void => {
  for (const name of RESERVED_VARIABLES)
    if (Object.hasOwn(supplied, name))
      report.add(diagnose(formula.at, `variable "${name}" is reserved in v2. Start the formula on a bead or a convoy.`))
}
