import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type Diagnostic, formatDiagnostic } from "../../base/diagnostic.ts"
import { InvalidInput } from "../../base/errors.ts"
import { cityTree } from "../../city/config/resolved/city.ts"
import { withoutSecrets } from "../../city/config/resolved/tree.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { print, printError, printResult } from "../output.ts"
import { goJson, provenanceOf } from "./json.ts"
import { CONFIG_FLAGS, loadChecked } from "./load.ts"
import { tomlLines } from "./toml.ts"

export const show: Command = command({
  summary: "Print the config, with includes, packs and patches applied",
  details: "Problems go to standard error, or into the JSON. Without --json, an error makes the exit code 1.",
  examples: ["gc config show --validate", "gc config show --provenance -f staging.toml"],
  flags: {
    validate: flag.boolean("--validate", "Only check the config, and fail if it has an error"),
    provenance: flag.boolean("--provenance", "Give the file and line of each value"),
    ...CONFIG_FLAGS,
  },
  run: ({ validate, provenance, overlays, showSecrets, json }) =>
    Effect.gen(function* () {
      const { roster, diagnostics } = yield* loadChecked(overlays)
      const only = (wanted: Diagnostic["severity"]): Array<string> =>
        diagnostics.filter(({ severity }) => severity === wanted).map(formatDiagnostic)
      const [errors, warnings] = [only("error"), only("warning")]
      if (validate && errors.length > 0) return yield* new InvalidInput(diagnostics)
      if (validate && !json) {
        yield* Effect.forEach(warnings, printError)
        return yield* print("Config valid.")
      }

      const whole = yield* Effect.mapError(
        attempt(() => cityTree(roster)),
        (error) => (errors.length > 0 ? new InvalidInput(diagnostics) : error),
      )
      const tree = showSecrets ? whole : withoutSecrets(whole)
      const { path } = roster.city
      if (json) {
        return yield* printResult({
          city_path: path,
          config: goJson(tree),
          warnings,
          validation: { ok: errors.length === 0, warnings, errors },
          provenance: provenance ? Object.fromEntries(provenanceOf(tree)) : undefined,
        })
      }
      yield* print(tomlLines(tree, provenance ? path : undefined).slice(1))
      yield* Effect.forEach(diagnostics.map(formatDiagnostic), printError)
      return errors.length > 0 ? 1 : 0
    }),
})
