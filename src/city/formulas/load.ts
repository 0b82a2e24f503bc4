import { type Diagnostic, formatDiagnostic } from "../../base/diagnostic.ts"
import { Refusal } from "../../base/errors.ts"
import { type Bundle, loadBundle } from "../../formula/index.ts"
import type { Place } from "../config/city.ts"
import { type FormulaLayers, formulaLayers } from "../config/formula-layers.ts"

export interface Loaded extends FormulaLayers {
  readonly bundle: Bundle
  readonly warnings: ReadonlyArray<Diagnostic>
}

export interface LoadOptions {
  readonly strict?: boolean | undefined
  /** Directories to look in after all of the place's own. */
  readonly fallbacks?: ReadonlyArray<string> | undefined
}

const NO_CITY: FormulaLayers = { layers: [], rigVars: {}, formulaV2: true, unavailable: [] }

const isPath = (formula: string): boolean => /\/|\.(toml|json)$/.test(formula)

/** Reads a formula by its name or its path. Outside a city, a name is looked for in `./formulas` and `.`. */
export const loadFormula = (place: Place | undefined, formula: string, options: LoadOptions = {}): Loaded => {
  const found = place ? formulaLayers(place) : { ...NO_CITY, layers: isPath(formula) ? [] : [".", "formulas"] }
  const layers = [...(options.fallbacks ?? []), ...found.layers]
  try {
    const wanted = isPath(formula) ? { path: formula } : { name: formula }
    return { ...found, ...loadBundle(wanted, { layers, formulaV2: found.formulaV2, strict: options.strict }) }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error
    const missing = found.unavailable.map((describe) => formatDiagnostic(describe()))
    throw new Refusal(error.code, [error.message, ...missing].join("\n"))
  }
}
