import * as Effect from "effect/Effect"
import { attempt } from "../base/attempt.ts"
import { formatDiagnostic } from "../base/diagnostic.ts"
import { findPacks } from "../city/lint/find.ts"
import { type LintedPack, lintPack } from "../city/lint/pack.ts"
import * as argument from "./frontend/argument.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { print, printError, printResult } from "./output.ts"

const errorsIn = ({ diagnostics }: LintedPack): number =>
  diagnostics.filter(({ severity }) => severity === "error").length

const packJson = (pack: LintedPack): object => ({
  ...pack,
  ok: errorsIn(pack) === 0,
  diagnostics: pack.diagnostics.map(({ file = pack.path, ...rest }) => ({ path: file, ...rest })),
})

export const lint: Command = command({
  summary: "Check a pack: its pack.toml, agents, prompts, formulas and orders",
  details:
    'Give "." for every pack in and below this directory. Nothing is run or fetched.\nAn error makes the exit code 1.',
  examples: ["gc lint packs/review", "gc lint ."],
  args: { pack: argument.required("pack") },
  flags: { strict: flag.boolean("--strict", "Count a formula that cannot start as an error"), json: flag.json },
  run: ({ pack: target, strict, json }) =>
    Effect.gen(function* () {
      const packs = yield* attempt(() => findPacks(target, process.cwd()).map((path) => lintPack(path, { strict })))
      const count = packs.reduce((sum, pack) => sum + errorsIn(pack), 0)
      if (json)
        yield* printResult({ schema_version: "2", passed: count === 0, error_count: count, packs: packs.map(packJson) })
      for (const pack of json ? [] : packs) {
        yield* Effect.forEach(pack.diagnostics.map(formatDiagnostic), printError)
        const errors = errorsIn(pack)
        yield* print(`gc lint: ${pack.path}: ${errors === 0 ? "ok" : errors === 1 ? "1 error" : `${errors} errors`}`)
      }
      return count === 0 ? 0 : 1
    }),
})
