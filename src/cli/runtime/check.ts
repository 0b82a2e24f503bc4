import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, isGcError, messageOf, Refusal } from "../../base/errors.ts"
import { findPlace } from "../../city/config/city.ts"
import { capabilitiesOf } from "../../city/runtime/capabilities.ts"
import { checkRuntime } from "../../city/runtime/check.ts"
import { runtimeProgram } from "../../city/runtime/choose.ts"
import { conformanceOf } from "../../city/runtime/conformance.ts"
import { settling } from "../../city/runtime/settle.ts"
import { tally, type Verdict } from "../../city/runtime/trial.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command, Globals } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { runtimeScript } from "../layers.ts"
import { oneLine, print, printResult } from "../output.ts"

const args = { target: argument.required("name|executable") }

const open = (target: string) =>
  Effect.gen(function* () {
    const where = { ...(yield* Globals), cwd: process.cwd(), env: process.env }
    const found = yield* attempt(() => runtimeProgram(target, () => findPlace(where)?.city, where.env, where.cwd))
    const heading = found.declaredAt ? [`Runtime "${target}" is ${found.program} (${found.declaredAt})`] : []
    return { ...found, heading, script: yield* runtimeScript(found.program) }
  })

const trying = <A>(body: (signal: AbortSignal) => Promise<A>): Effect.Effect<A, GcError> =>
  Effect.mapError(settling(body), (error) =>
    isGcError(error) ? error : new Refusal("invalid_argument", messageOf(error)),
  )

const render = <A extends Verdict>(
  results: ReadonlyArray<A>,
  noun: string,
  label: (result: A) => string,
): Array<string> => {
  const { passed, failed, skipped } = tally(results)
  return [
    ...results.map((one) => oneLine(`${one.status} ${label(one)}${one.detail ? `: ${one.detail}` : ""}`)),
    "",
    `${results.length} ${noun}: ${passed} passed, ${failed} failed, ${skipped} skipped`,
  ]
}

export const check: Command = command({
  summary: "Take a runtime program through one session",
  details: "It exits 1 if a check fails. An optional operation that the program lacks is skipped.",
  examples: ["gc runtime check ./my-runtime"],
  args,
  flags: {
    run: flag.text("--command COMMAND", 'What the session runs (default "sleep 300")'),
    name: flag.text("--session-name NAME", "The session's name (default: a new one)"),
  },
  run: ({ target, run, name }) =>
    Effect.gen(function* () {
      const { script, needsNudge, heading } = yield* open(target)
      const results = yield* trying((signal) => checkRuntime(script, { command: run, name, needsNudge, signal }))
      yield* print([...heading, ...render(results, "checks", (result) => result.name)])
      return tally(results).failed > 0 ? 1 : 0
    }),
})

const coded = ({ code, title }: { code: string; title: string }): string => `${code}  ${title}`

export const conformance: Command = command({
  summary: "Test a runtime program against each requirement of the protocol",
  details: "It exits 1 if a requirement is not met.",
  examples: ["gc runtime conformance ./my-runtime --json"],
  args,
  flags: { env: flag.boolean("--env", "Also test the env.* capabilities that it declares"), json: flag.json },
  run: ({ target, env, json }) =>
    Effect.gen(function* () {
      const { script, program, heading } = yield* open(target)
      const report = yield* trying((signal) => conformanceOf(script, signal))
      const extra = env ? yield* trying((signal) => capabilitiesOf(script, report.protocol.capabilities, signal)) : []
      const ok = tally([...report.results, ...extra]).failed === 0
      const environment = env ? { results: extra, summary: tally(extra) } : undefined
      yield* json
        ? printResult({ ok, executable: program, ...report, environment })
        : print([
            ...heading,
            ...render(report.results, "requirements", coded),
            ...(env ? ["", ...render(extra, "capabilities", coded)] : []),
          ])
      return ok ? 0 : 1
    }),
})
