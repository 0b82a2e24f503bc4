import { join } from "node:path"
import type { Diagnostic } from "../../base/diagnostic.ts"
import type { Place } from "./city.ts"
import { cityPacks, rigPacks } from "./packs.ts"

/** What the compiler needs to know of a place. */
export interface FormulaLayers {
  /** `formulas/` directories, lowest priority first. Some may not exist. */
  readonly layers: ReadonlyArray<string>
  /** The rig's `formula_vars`. They beat a formula's defaults, and `--var` beats them. */
  readonly rigVars: Readonly<Record<string, string>>
  readonly formulaV2: boolean
  /** A warning for each import whose formulas are missing from the layers. */
  readonly unavailable: ReadonlyArray<() => Diagnostic>
}

export const formulaLayers = ({ city, rig }: Place): FormulaLayers => {
  const sources = [cityPacks(city), ...(rig ? [rigPacks(city, rig)] : [])]
  const rigLocal = rig?.config.text("formulas_dir")
  const directories = [
    ...sources.flatMap(({ packs }) => packs.map(({ path }) => join(path, "formulas"))),
    ...(rig && rigLocal ? [rig.config.resolvePath(rigLocal)] : []),
  ]
  return {
    layers: directories.filter((directory, at) => directories.lastIndexOf(directory) === at),
    rigVars: rig?.formulaVars ?? {},
    formulaV2: city.formulaV2,
    unavailable: sources.flatMap(({ unavailable }) => unavailable),
  }
}
