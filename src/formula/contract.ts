// Decides between formula v1 and v2, from `[requires]`.
import Range from "semver/classes/range.js"
import { Key } from "../base/keys.ts"
import type { Bundle } from "./bundle.ts"
import { findFormula, type Formula, V2_RANGE } from "./formula.ts"
import { isBuiltIn, referencesOf } from "./references.ts"
import { type Report, under } from "./report.ts"
import { allSteps, type Step } from "./step.ts"
import { visitTexts } from "./texts.ts"

export const DECLARE_V2: string = `Add [requires] with formula_compiler = "${V2_RANGE}".`

/** In v2 these come from the invocation, never from a formula or its caller. */
export const RESERVED_VARIABLES: ReadonlyArray<string> = ["convoy_id", "bead_id"]

const V2_KEYS = ["check", "retry", "drain", "on_complete", "exec", "when", "concurrency", "rate"] as const
const V2_METADATA = [Key.scopeName, Key.scopeRole, Key.scopeRef, Key.continuationGroup, Key.onFail]
const RESERVED_REFERENCE = /\{\{[-\s.]{0,8}(bead_id|convoy_id)[-\s]{0,8}\}\}/g

/** `undefined` if the text is no range. Ranges may be written Go's way, with commas. */
const admits = (range: string, version: string): boolean | undefined => {
  try {
    return new Range(range.replaceAll(",", " ")).test(version)
  } catch {
    return undefined
  }
}

/** The formula, and the expansions and aspects that are compiled into it. */
const partsOf = (bundle: Bundle, formula: Formula): ReadonlyArray<Formula> => {
  const parts = new Set([formula])
  for (const part of parts)
    for (const reference of referencesOf(part))
      if (isBuiltIn(reference) && reference.role !== "parent")
        parts.add(findFormula(bundle, reference.name, reference.at))
  return [...parts]
}

export const declaresV2 = (formula: Formula): boolean =>
  formula.requires.some(({ range }) => admits(range, "1.0.0") === false)

export const isV2 = (bundle: Bundle, formula: Formula): boolean => partsOf(bundle, formula).some(declaresV2)

export const checkRequirements = (formula: Formula, formulaV2: boolean, report: Report): void => {
  for (const { range, at } of formula.requires) {
    const met = admits(range, formulaV2 ? "2.0.0" : "1.0.0")
    if (met === undefined)
      report.error(at, `formula_compiler must be a version range such as "${V2_RANGE}", not "${range}"`)
    else if (!met) {
      const reason = formulaV2 ? "this is version 2.0.0" : "[daemon] formula_v2 = false holds this city at 1.0.0"
      report.error(at, `the formula requires formula_compiler ${range}, but ${reason}`)
    }
  }
}

const checkV1Step = (step: Step, report: Report): void => {
  const { metadata = {} } = step
  const keys = [
    ...V2_KEYS.filter((key) => step[key]).map((key) => [key]),
    ...V2_METADATA.filter((key) => key in metadata).map((key) => ["metadata", key]),
    ...(["scope", "cleanup"].includes(metadata[Key.kind] ?? "") ? [["metadata", Key.kind]] : []),
  ]
  if (keys[0])
    report.error(under(step.at, ...keys[0]), `step "${step.id}": ${keys[0].at(-1)} needs formula v2. ${DECLARE_V2}`)
}

const checkV2Step = (step: Step, report: Report): void =>
  visitTexts(step, (text, ...key) => {
    if (!text.includes("{{")) return
    for (const [written] of text.matchAll(RESERVED_REFERENCE))
      if (written !== "{{convoy_id}}")
        report.error(under(step.at, ...key), `step "${step.id}": ${written} is never filled in v2. Use {{convoy_id}}.`)
  })

/** Checks a formula that is run by itself against the rules of its version. */
export const checkContract = (bundle: Bundle, formula: Formula, report: Report): void => {
  const v2 = isV2(bundle, formula)
  for (const part of partsOf(bundle, formula)) {
    for (const step of allSteps([...part.steps, ...part.template], "with bodies"))
      (v2 ? checkV2Step : checkV1Step)(step, report)
    for (const { name, at } of part.vars.values())
      if (v2 && RESERVED_VARIABLES.includes(name))
        report.error(at, `variable "${name}" is reserved in v2, and cannot be declared`)
  }
}
