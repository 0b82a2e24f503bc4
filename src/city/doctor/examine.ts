// Running checks, one at a time, and their fixes. Nothing that a check does stops the next.
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { formatDuration } from "../../base/duration.ts"
import { Refusal, messageOf } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"
import { checkCity } from "../config/check/city.ts"
import { readCityStatus, readStored } from "../status/read.ts"
import { keepUntouched } from "../storage/inspect.ts"
import { within } from "../supervisor/launch.ts"
import { type Check, type Patient, type Probe, type Subject, type Verdict, verdictOn } from "./check.ts"
import { FILE_CHECKS } from "./files.ts"
import { RUNNING_CHECKS } from "./running.ts"
import { scriptChecks } from "./scripts.ts"
import { strandedWork } from "./stranded.ts"

const BUILT_IN: ReadonlyArray<Check> = [...FILE_CHECKS, ...RUNNING_CHECKS, strandedWork]

export interface Examination {
  /** The names of the checks to run. With none, all but those that are slow. */
  readonly only: ReadonlyArray<string>
  readonly fix: boolean
  /** For each check, and for each fix. 0 is no limit. */
  readonly timeoutMs: number
  /** Hears each result as it comes. */
  readonly report: (result: Result) => Effect.Effect<void>
}

export interface Result extends Verdict, Pick<Check, "name" | "description"> {
  readonly advice: string
  /** Present if a fix was tried. */
  readonly repair?: { readonly worked: boolean; readonly error: string | undefined }
}

const admit = (subject: Subject): Probe<Patient> =>
  Effect.gen(function* () {
    const { home, path, workspace, reading } = subject
    const stored = Effect.flatMap(workspace, (found) => reading(found, readStored))
    const status = yield* Effect.cached(readCityStatus(home, path, stored))
    return { ...subject, ...(yield* attempt(() => checkCity(path))), status }
  })

/** A declaration too broken to list is among the config's findings. */
const scriptsOf = ({ roster }: Patient): Effect.Effect<Array<Check>> =>
  Effect.orElseSucceed(
    attempt(() => (roster ? scriptChecks(roster) : [])),
    () => [],
  )

const refuseUnknown = (only: ReadonlyArray<string>, checks: ReadonlyArray<Check>): Effect.Effect<void, Refusal> => {
  const names = checks.map(({ name }) => name)
  const unknown = only.find((name) => !names.includes(name))
  if (unknown === undefined) return Effect.void
  const hint = didYouMean(unknown, names) || ` There are: ${names.join(", ")}.`
  return new Refusal("not_found", `there is no check "${unknown}".${hint}`)
}

export const examine = (subject: Subject, { only, fix, timeoutMs, report }: Examination): Probe<Array<Result>> =>
  Effect.gen(function* () {
    yield* Effect.ignore(Effect.flatMap(subject.workspace, keepUntouched))
    let patient = yield* admit(subject)
    if (only.length > 0) yield* refuseUnknown(only, [...BUILT_IN, ...(yield* scriptsOf(patient))])

    const contained = <A>(work: Probe<A>, failed: (why: string) => A): Probe<A> =>
      Effect.catchAllCause(
        timeoutMs > 0
          ? within(work, timeoutMs, `timed out after ${formatDuration(timeoutMs)}. --check-timeout allows longer.`)
          : work,
        (cause) => Effect.succeed(failed(messageOf(Cause.squash(cause)))),
      )
    const look = ({ name, description, advice, run }: Check): Probe<Result> =>
      Effect.map(
        contained(run(patient), (why) => verdictOn([why], "error", "")),
        (verdict) => ({ name, description, advice, ...verdict }),
      )
    const treat = (check: Check): Probe<Result> =>
      Effect.gen(function* () {
        const found = yield* look(check)
        if (!fix || !found.fix || found.status === "ok") return found
        const error = yield* contained<string | undefined>(Effect.as(found.fix, undefined), (why) => why)
        patient = yield* admit(subject)
        const after = yield* look(check)
        return { ...after, repair: { worked: after.status === "ok", error } }
      })
    const all = (checks: ReadonlyArray<Check>): Probe<Array<Result>> =>
      Effect.forEach(
        checks.filter(({ name, onRequest }) => (only.length > 0 ? only.includes(name) : !onRequest)),
        (check) => Effect.tap(treat(check), report),
      )
    // A fix may install packs that have checks of their own.
    return [...(yield* all(BUILT_IN)), ...(yield* all(yield* scriptsOf(patient)))]
  }).pipe(Effect.scoped)
