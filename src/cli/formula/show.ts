import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { formatDiagnostic } from "../../base/diagnostic.ts"
import { InvalidInput } from "../../base/errors.ts"
import { formulaLayers } from "../../city/config/formula-layers.ts"
import { compileRecipe, loadBundle, type Recipe } from "../../formula/index.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { oneLine, print, printError, printResult } from "../output.ts"
import { currentPlace, optionalPlace } from "../place.ts"

type RigVars = ReadonlyMap<string, string>

const NO_CITY: ReturnType<typeof formulaLayers> = { layers: [], rigVars: {}, formulaV2: true, unavailable: [] }

const variableLines = (heading: string, vars: Recipe["vars"], rigVars: RigVars): ReadonlyArray<string> => {
  const lines = vars.map(({ name, description = "", default: fallback }) => {
    const ofRig = rigVars.has(name) ? `(rig default=${JSON.stringify(rigVars.get(name))})` : undefined
    const value = ofRig ?? (fallback === undefined ? "" : `(default=${fallback})`)
    return oneLine(`  {{${name}}}: ${[description, value].filter(Boolean).join(" ")}`)
  })
  return lines.length > 0 ? ["", heading, ...lines] : []
}

const stepLines = ({ steps: [, ...steps], edges }: Recipe): ReadonlyArray<string> => {
  const needs = new Map(steps.map(({ id }) => [id, new Set<string>()]))
  for (const { from, to, type } of edges) if (type !== "parent-child") needs.get(from)?.add(to)
  return steps.map(({ id, title, type }, index) => {
    const branch = index === steps.length - 1 ? "└──" : "├──"
    const awaited = [...needs.get(id)!].join(", ")
    return oneLine(
      `  ${branch} ${id}: ${title}${type === "task" ? "" : ` (${type})`}${awaited && ` [needs: ${awaited}]`}`,
    )
  })
}

const asText = (recipe: Recipe, rigVars: RigVars): ReadonlyArray<string> => {
  const required = recipe.vars.filter((variable) => variable.required)
  const optional = recipe.vars.filter((variable) => !variable.required)
  return [
    `Formula: ${recipe.name}`,
    ...(recipe.description ? [`Description: ${recipe.description}`] : []),
    ...(recipe.phase ? [`Phase: ${recipe.phase}`] : []),
    ...(recipe.rootOnly ? ["Root only: true"] : []),
    ...variableLines("Required vars:", required, rigVars),
    ...variableLines(required.length > 0 ? "Optional vars:" : "Variables:", optional, rigVars),
    "",
    `Steps (${recipe.steps.length - 1}):`,
    ...stepLines(recipe),
  ]
}

const asJson = (
  { name, description, metadata, phase, pour, rootOnly, vars, steps, edges }: Recipe,
  rigVars: RigVars,
) => ({
  name,
  description,
  metadata,
  phase,
  pour,
  root_only: rootOnly,
  vars: vars.map((variable) => ({ ...variable, rig_default: rigVars.get(variable.name) })),
  steps: steps.map((step, index) => ({ ...step, is_root: index === 0 })),
  deps: edges.map(({ from, to, ...edge }) => ({ step_id: from, depends_on_id: to, ...edge })),
})

export const show: Command = command({
  summary: "Compile a formula, and print its steps",
  details: "Give a name, or the path of a file, which needs no city.",
  examples: ["gc formula show release --var tag=v1.2.0", "gc formula show ./release.toml --strict"],
  args: { name: argument.required("name|file") },
  flags: {
    vars: flag.pairs("--var, --param KEY=VALUE", "Set a variable"),
    strict: flag.boolean("--strict", "Fail on warnings"),
    json: flag.json,
  },
  run: ({ name, vars, strict, json }) =>
    Effect.gen(function* () {
      const isFile = /\/|\.(toml|json)$/i.test(name)
      const place = yield* isFile ? optionalPlace : currentPlace
      const { layers, formulaV2, ...city } = yield* attempt(() => (place ? formulaLayers(place) : NO_CITY))
      yield* Effect.forEach(city.unavailable, (warning) => printError(formatDiagnostic(warning())))
      const loaded = yield* attempt(() => loadBundle(isFile ? { path: name } : { name }, { layers, formulaV2, strict }))
      const recipe = yield* attempt(() => compileRecipe(loaded.bundle, { vars }))
      if (strict && recipe.warnings.length > 0)
        return yield* new InvalidInput(recipe.warnings.map((warning) => ({ ...warning, severity: "error" })))

      const warnings = [...loaded.warnings, ...recipe.warnings].map(formatDiagnostic)
      const rigVars = new Map(Object.entries(city.rigVars))
      if (!json) return yield* Effect.zipRight(Effect.forEach(warnings, printError), print(asText(recipe, rigVars)))
      return yield* printResult({
        city_path: place?.city.path,
        search_paths: layers,
        ...asJson(recipe, rigVars),
        provided_vars: vars,
        warnings: warnings.map((message) => ({ code: "formula_warning", message })),
      })
    }),
})
