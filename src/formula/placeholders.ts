// `{{name}}` is a variable of the run. `{name}` is bound by a loop, an expansion or advice, and is filled earlier.
// So that a user's value is never read as a placeholder by a later pass, it is sealed on its way in:
// its opening braces are hidden behind a Unicode noncharacter until the text is finished.
import type { Vars } from "./plan.ts"

export type Lookup = (name: string) => string | undefined

const PLACEHOLDER = /\{\{(\w+)\}\}|\{([\w.]+)\}/g
const VARIABLE_OR_SEAL = /\{\{([A-Za-z_]\w*)\}\}|\uFDD0[()]/g

/** Names are users' text, so `constructor` must not find anything that is inherited. */
export const own = (vars: Vars | undefined, name: string): string | undefined =>
  vars !== undefined && Object.hasOwn(vars, name) ? vars[name] : undefined

export const mapValues = (vars: Vars, change: (value: string, name: string) => string): Vars => {
  // In a copy even `__proto__` is an own key, so assigning to it is safe.
  const changed = { ...vars }
  for (const name of Object.keys(vars)) changed[name] = change(vars[name]!, name)
  return changed
}

export const seal = (value: string): string =>
  value.replace(/[{\uFDD0]/g, (character) => (character === "{" ? "\uFDD0(" : "\uFDD0)"))

/** Fills the placeholders that have a value, in either spelling. */
export const substitute = (text: string, single: Lookup, double: Lookup = single): string =>
  text.includes("{")
    ? text.replace(PLACEHOLDER, (all, twice?: string, once?: string) => (twice ? double(twice) : single(once!)) ?? all)
    : text

/** Fills the run's variables and opens the seals, in one pass. Nothing reads the result as a template again. */
export const finish = (text: string, lookup: Lookup = () => undefined): string =>
  text.includes("{{") || text.includes("\uFDD0")
    ? text.replace(VARIABLE_OR_SEAL, (all, name?: string) =>
        name ? (lookup(name) ?? all) : all === "\uFDD0(" ? "{" : "\uFDD0",
      )
    : text

/** Stands for the variable of the `until` loop at this depth, which has a value only once an iteration is made. */
export const counterAt = (depth: number): string => `\uFDD1${depth}\uFDD1`

export const COUNTER: RegExp = /\uFDD1\d+\uFDD1/g

/** A glob that matches whatever a text with placeholders could become. */
export const asGlob = (text: string): string => text.replace(/[*?[\\]/g, "\\$&").replace(PLACEHOLDER, "*")

/** The variable of a command's environment that holds a formula's variable. */
export const environmentName = (name: string): string => `GC_VAR_${name.toUpperCase().replace(/[^A-Z0-9]/g, "_")}`
