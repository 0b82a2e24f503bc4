import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { loadFormula } from "../../city/formulas/load.ts"
import { compileRecipe } from "../../formula/index.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { print, printJson } from "../output.ts"
import { optionalPlace } from "../place.ts"

const show = command({
  summary: "Print a formula with the full text of its steps",
  details: "This is what the agent of a root-only wisp works from.",
  examples: ["gc bd formula show patrol"],
  args: { name: argument.required("name") },
  flags: { json: flag.json },
  run: ({ name, json }) =>
    Effect.gen(function* () {
      const place = yield* optionalPlace
      const { bundle } = yield* attempt(() => loadFormula(place, name, {}))
      const recipe = yield* attempt(() => compileRecipe(bundle, {}))
      // The steps as their author named them, without the formula's name before each.
      const short = (id: string): string => (id.startsWith(`${recipe.name}.`) ? id.slice(recipe.name.length + 1) : id)
      const steps = recipe.steps.slice(1).map((step) => ({
        ...step,
        id: short(step.id),
        needs: recipe.edges.flatMap(({ from, to, type }) =>
          from === step.id && type !== "parent-child" ? short(to) : [],
        ),
      }))
      const vars = Object.fromEntries(recipe.vars.map(({ name: key, ...variable }) => [key, variable]))
      if (json)
        return yield* printJson({
          formula: recipe.name,
          description: recipe.description,
          phase: recipe.phase,
          vars,
          steps,
        })
      return yield* print([
        `# ${recipe.name}`,
        ...(recipe.description ? ["", recipe.description.trim()] : []),
        ...(recipe.vars.length > 0 ? ["", "## Variables", ""] : []),
        ...recipe.vars.map(({ name: key, description = "", default: fallback }) =>
          `- ${key}${fallback === undefined ? "" : ` = ${JSON.stringify(fallback)}`} ${description}`.trimEnd(),
        ),
        ...steps.flatMap(({ id, title, description, needs }) => [
          "",
          `## ${id}: ${title}${needs.length > 0 ? ` [needs: ${needs.join(", ")}]` : ""}`,
          ...(description ? ["", description.trim()] : []),
        ]),
      ])
    }),
})

export const formula: Command = command({ summary: "Read a formula's steps", subcommands: { show: async () => show } })
