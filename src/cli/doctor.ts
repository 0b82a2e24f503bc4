import * as Effect from "effect/Effect"
import type { Subject } from "../city/doctor/check.ts"
import { type Result, examine } from "../city/doctor/examine.ts"
import { namedCity, workspaceAt } from "./city/named.ts"
import { type Command, Globals, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { reading, updating, withProcesses, withStores, withoutNotice } from "./layers.ts"
import { paint, print, printResult } from "./output.ts"
import { self } from "./supervisor/self.ts"

const DETAILS_SHOWN = 10

const MARKS = { ok: ["good", "✓"], warning: ["warn", "⚠"], error: ["bad", "✗"], unknown: ["dim", "?"] } as const

const adviceOf = ({ status, advice, fix, repair }: Result): string | undefined =>
  status === "ok" ? undefined : fix && !repair ? `${advice} "gc doctor --fix" can help.` : advice

const asText = (result: Result, verbose: boolean): Array<string> => {
  const { name, status, message, description, details = [], repair } = result
  const shown = verbose ? details : status === "ok" ? [] : details.slice(0, DETAILS_SHOWN)
  const hidden = status === "ok" ? 0 : details.length - shown.length
  const advice = adviceOf(result)
  const [tone, mark] = MARKS[status]
  return [
    `${paint(tone, mark)} ${name}: ${message}${repair?.worked ? " (fixed)" : ""}`,
    ...[
      ...shown,
      ...(hidden > 0 ? [`and ${hidden} more, which --verbose shows`] : []),
      ...(verbose ? [paint("dim", `Checks: ${description}`)] : []),
      ...(repair?.error ? [`The fix failed: ${repair.error}`] : []),
      ...(advice ? [`→ ${advice}`] : []),
    ].map((line) => `    ${line}`),
  ]
}

const asJson = (result: Result): object => {
  const { name, status, message, description, details, repair } = result
  return {
    name,
    status,
    message,
    description,
    details,
    fix_hint: adviceOf(result),
    ...(repair && { fix_attempted: true, fixed: repair.worked, fix_error: repair.error }),
  }
}

export const doctor: Command = command({
  summary: "Find what is wrong with a city, and say what to do about it",
  details: `It checks config, imports, formulas, orders, programs, the store, sessions and stranded work, and then
runs packs' own checks. Without --fix it changes nothing. It exits 1 if any check finds an error.`,
  examples: ["gc doctor", "gc doctor --fix", "gc doctor --check store-integrity", "gc doctor --json"],
  flags: {
    fix: flag.boolean("--fix", "Make the repairs that cannot lose data, and run packs' fix scripts"),
    only: flag.commaList("--check NAME", "Run only this check"),
    timeoutMs: flag.duration("--check-timeout DURATION", "The time for each check or fix (default: 1m; 0 is no limit)"),
    verbose: flag.boolean("-v, --verbose", "Show every detail, and what each check is for"),
    json: flag.json,
  },
  run: ({ fix, only, timeoutMs = 60_000, verbose, json }) =>
    Effect.gen(function* () {
      const path = yield* namedCity(undefined)
      yield* withoutNotice
      const workspace = Effect.provideService(workspaceAt(path), Globals, yield* Globals)
      const subject: Subject = {
        path,
        home: self.home,
        env: self.env,
        program: self.program,
        workspace,
        updating,
        // Opening a store cannot be interrupted, and a time limit must not wait for it.
        reading: (found, operation) => Effect.disconnect(reading(found, operation)),
      }
      const report = (result: Result) => (json ? Effect.void : print(asText(result, verbose)))
      const results = yield* withProcesses(withStores(examine(subject, { fix, only, timeoutMs, report })))
      const count = (status: Result["status"]): number => results.filter((one) => one.status === status).length
      const [passed, warned, failed] = [count("ok"), count("warning"), count("error")]
      const fixed = results.filter(({ repair }) => repair?.worked).length
      yield* json
        ? printResult({ passed, warned, failed, fixed, results: results.map(asJson) })
        : print(`\n${passed} passed, ${warned} warned, ${failed} failed${fix ? `, ${fixed} fixed` : ""}`)
      return failed > 0 ? 1 : 0
    }),
})
