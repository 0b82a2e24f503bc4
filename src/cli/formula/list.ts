import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { formatDiagnostic } from "../../base/diagnostic.ts"
import { isGcError } from "../../base/errors.ts"
import { formulaLayers } from "../../city/config/formula-layers.ts"
import { compileRecipe, listFormulas, loadBundle } from "../../formula/index.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { columns, oneLine, print, printError, printResult } from "../output.ts"
import { currentPlace } from "../place.ts"

const stepCount = (name: string, layers: ReadonlyArray<string>): string => {
  try {
    const { steps } = compileRecipe(loadBundle({ name }, { layers }).bundle)
    return String(steps.slice(1).filter(({ id }) => !id.endsWith("workflow-finalize")).length)
  } catch (error) {
    if (isGcError(error)) return "?"
    throw error
  }
}

export const list: Command = command({
  summary: "List the formulas that this city or rig can use",
  examples: ["gc formula list", "gc formula list --rig shop --json"],
  flags: { long: flag.boolean("-l, --long", "Add how many steps each has, and its description"), json: flag.json },
  run: ({ long, json }) =>
    Effect.gen(function* () {
      const place = yield* currentPlace
      const { layers, unavailable } = yield* attempt(() => formulaLayers(place))
      const formulas = listFormulas(layers)
      const warnings = [
        ...unavailable.map((warning) => ({ code: "pack_unavailable", message: formatDiagnostic(warning()) })),
        ...formulas.flatMap(({ problem }) => (problem ? [{ code: "formula_unreadable", message: problem }] : [])),
      ]
      if (json) {
        const summary = { count: formulas.length }
        return yield* printResult({ city_path: place.city.path, search_paths: layers, formulas, summary, warnings })
      }
      yield* Effect.forEach(warnings, ({ message }) => printError(message))
      if (long && formulas.length > 0) {
        const rows = formulas.map(({ name, description }) => [
          name,
          stepCount(name, layers),
          description.trim().split("\n")[0]!,
        ])
        return yield* print(columns([["NAME", "STEPS", "DESCRIPTION"], ...rows]))
      }
      // Scripts read this as one name a line.
      yield* print(formulas.length > 0 ? formulas.map(({ name }) => oneLine(name)) : "No formulas found.")
    }),
})
