import { existsSync } from "node:fs"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { draftFormula, formulaFile, madeSource, sourceInFile, sourceOfMolecule } from "../../city/formulas/create.ts"
import { replaceFile } from "../../city/launch/files/place.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller, currentWorkspace, reading } from "../layers.ts"
import { print, printError, printResult } from "../output.ts"
import { optionalPlace } from "../place.ts"
import { confirm } from "../terminal.ts"
import { askFormula } from "./questions.ts"

export const create: Command = command({
  summary: "Write a new formula, from a file, a molecule or your answers",
  examples: ["gc formula create deploy", "gc formula create deploy --from deploy.yaml"],
  args: { name: argument.required("name") },
  flags: {
    from: flag.text("--from FILE", "A formula in YAML, JSON or TOML"),
    molecule: flag.text("--from-molecule ID", "A molecule or workflow whose structure to copy"),
    description: flag.text("--description TEXT", "What it does"),
    force: flag.boolean("-f, --force", "Replace a file of that name without asking"),
    json: flag.json,
  },
  run: ({ name, from, molecule, description, force, json }) =>
    Effect.gen(function* () {
      if (from !== undefined && molecule !== undefined)
        return yield* new Refusal("invalid_argument", "choose one of --from and --from-molecule")
      const place = yield* optionalPlace
      const file = yield* attempt(() => formulaFile(place, name))
      if (existsSync(file)) yield* confirm(`Replace ${file}?`, force)
      const source =
        from !== undefined
          ? yield* sourceInFile(from)
          : molecule !== undefined
            ? yield* reading(yield* currentWorkspace, sourceOfMolecule(caller, molecule))
            : madeSource(yield* askFormula(description))
      const { text, steps, warnings } = yield* attempt(() => draftFormula(place, name, source, description))
      yield* attempt(() => replaceFile(file, text, 0o666))
      if (json) return yield* printResult({ formula: name, path: file, steps, warnings })
      yield* Effect.forEach(warnings, printError)
      return yield* print(`Wrote ${file}, with ${steps} step(s). To see it: gc formula show ${name}`)
    }),
})
