// How one formula names another, and what each kind of name must lead to.
import type { Bundle } from "./bundle.ts"
import { findFormula, type Formula } from "./formula.ts"
import { type Place, refusal, under } from "./report.ts"
import { allSteps, type Step } from "./step.ts"

export interface Reference {
  readonly role: "parent" | "expansion" | "aspect" | "bond" | "item"
  /** May hold placeholders. */
  readonly name: string
  readonly at: Place
}

export const referencesOfStep = ({ at, expand, on_complete, drain }: Step): ReadonlyArray<Reference> => [
  ...(expand ? [{ role: "expansion", name: expand, at: under(at, "expand") } as const] : []),
  ...(on_complete ? [{ role: "bond", name: on_complete.bond, at: under(at, "on_complete", "bond") } as const] : []),
  ...(drain ? [{ role: "item", name: drain.formula, at: under(at, "drain", "formula") } as const] : []),
]

const listed = new WeakMap<Formula, ReadonlyArray<Reference>>()

export const referencesOf = (formula: Formula): ReadonlyArray<Reference> => {
  const references = listed.get(formula) ?? [
    ...formula.parents.map(({ name, at }) => ({ role: "parent", name, at }) as const),
    ...formula.aspects.map(({ name, at }) => ({ role: "aspect", name, at }) as const),
    ...[...formula.expand, ...formula.map].map(
      (rule) => ({ role: "expansion", name: rule.with, at: under(rule.at, "with") }) as const,
    ),
    ...allSteps([...formula.steps, ...formula.template], "with bodies").flatMap(referencesOfStep),
  ]
  listed.set(formula, references)
  return references
}

/** Whether the named formula is compiled into the one that names it, whatever the variables are. */
export const isBuiltIn = ({ role, name }: Reference): boolean =>
  role !== "bond" && role !== "item" && name !== "" && !name.includes("{")

/** The formula that a reference names. Throws if it cannot play that role. */
export const follow = (bundle: Bundle, { role, name, at }: Reference): Formula => {
  const formula = findFormula(bundle, name, at)
  const type = role === "aspect" ? role : role === "expansion" || role === "bond" ? "expansion" : undefined
  if (type && formula.type !== type)
    throw refusal(at, `formula "${name}" is of type ${formula.type}, but only one with type = "${type}" fits here`)
  if (type === "expansion" && formula.template.length === 0)
    throw refusal(at, `expansion "${name}" has no [[template]] steps`)
  return formula
}
