import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { formatDiagnostic } from "../../base/diagnostic.ts"
import { formulaLayers } from "../../city/config/formula-layers.ts"
import { listFormulas } from "../../formula/index.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { oneLine, print, printError, printResult } from "../output.ts"
import { currentPlace } from "../place.ts"

export const list: Command = command({
  summary: "List the formulas that this city or rig can use",
  examples: ["gc formula list", "gc formula list --rig shop --json"],
  flags: { json: flag.json },
  run: ({ json }) =>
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
      // Scripts read this as one name a line.
      yield* print(formulas.length > 0 ? formulas.map(({ name }) => oneLine(name)) : "No formulas found.")
    }),
})
