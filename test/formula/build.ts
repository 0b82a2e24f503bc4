// Short ways to write formulas and to read what they compile to.
import { join } from "node:path"
import { InvalidInput } from "../../src/base/errors.ts"
import { type Bundle, bundleOf, compilePlan, compileRecipe, loadBundle } from "../../src/formula/index.ts"
import type { PlanStep, Vars } from "../../src/formula/plan.ts"
import { type Files, makeDirectory } from "../support/city.ts"

export const V2 = { requires: { formula_compiler: ">=2.0.0" } }
export const V2_TOML = '[requires]\nformula_compiler = ">=2.0.0"\n'
export const CHECK = { max_attempts: 2, check: { mode: "exec", path: "judge.sh" } }

export const step = (id: string, more: object = {}): object => ({ id, title: id, ...more })

export const expansion = (formula: string, template: ReadonlyArray<object>, more: object = {}): object => ({
  formula,
  type: "expansion",
  template,
  ...more,
})

export const workflow = (steps: ReadonlyArray<object>, more: object = {}, ...others: ReadonlyArray<object>): Bundle =>
  bundleOf({ formula: "f", ...V2, steps, ...more }, others)

/** Loads `formulas/f.toml` from these files. */
export const load = (files: Files, options: object = {}): ReturnType<typeof loadBundle> =>
  loadBundle({ name: "f" }, { layers: [join(makeDirectory(files).path, "formulas")], ...options })

export const needsIn = (steps: ReadonlyArray<PlanStep>): Record<string, ReadonlyArray<string>> =>
  Object.fromEntries(steps.map(({ ref, needs }) => [ref, needs.toSorted()]))

export const planNeeds = (bundle: Bundle, vars: Vars = {}): Record<string, ReadonlyArray<string>> =>
  needsIn(compilePlan(bundle, { vars }).steps)

/** The same for a recipe, less its root and its last control. */
export const recipeNeeds = (bundle: Bundle): Record<string, ReadonlyArray<string>> => {
  const { steps, edges } = compileRecipe(bundle)
  const short = (id: string) => id.slice(bundle.name.length + 1)
  const needs = (id: string) => edges.filter((edge) => edge.from === id && edge.type === "blocks")
  const shown = steps.slice(1).filter(({ id }) => short(id) !== "workflow-finalize")
  return Object.fromEntries(
    shown.map(({ id }) => [
      short(id),
      needs(id)
        .map(({ to }) => short(to))
        .sort(),
    ]),
  )
}

/** The errors that `body` refuses with, each as `line: message`. */
export const errorsOf = (body: () => unknown): ReadonlyArray<string> => {
  try {
    body()
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error
    const errors = error.diagnostics.filter(({ severity }) => severity === "error")
    return errors.map(({ line, message }) => (line ? `${line}: ${message}` : message))
  }
  return []
}
