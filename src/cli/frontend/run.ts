import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { printError, printJson } from "../output.ts"
import { GLOBAL_FLAGS, Globals } from "./command.ts"
import { decodeFlag, decodeInput } from "./decode.ts"
import { printHelp } from "./help.ts"
import { type Resolved, flagsOf, unknownCommand } from "./resolve.ts"
import { type Tokens, tokenize } from "./tokens.ts"

export const tokensOf = ({ command, rest }: Resolved): Tokens => tokenize(rest, flagsOf(command))

/** A word that was not understood is quoted back, and may be a store's URL. */
const masked = (message: string): string =>
  message.replace(/(:\/\/[^:/]*:).*@/s, "$1***@").replace(/([?&]password=)[^&"]*/, "$1***")

const perform = (resolved: Resolved, tokens: Tokens): Effect.Effect<number | void, GcError> =>
  Effect.gen(function* () {
    const { command, path } = resolved
    const misuse = (message: string): Effect.Effect<never, Refusal> =>
      Effect.fail(
        new Refusal("invalid_argument", `${masked(message)}\nRun "${["gc", ...path].join(" ")} --help" for usage.`),
      )

    const [word] = tokens.positionals
    if (!command.run && word !== undefined) return yield* misuse(unknownCommand(resolved, word))
    if (yield* decodeFlag(GLOBAL_FLAGS.help, tokens)) return yield* printHelp(resolved)
    if (tokens.problems.length > 0) return yield* misuse(tokens.problems[0]!)
    if (!command.run) return yield* printHelp(resolved)

    const input = yield* Effect.catchAll(decodeInput(command, tokens), ({ message }) => misuse(message))
    const globals = {
      city: yield* decodeFlag(GLOBAL_FLAGS.city, tokens),
      rig: yield* decodeFlag(GLOBAL_FLAGS.rig, tokens),
      store: yield* decodeFlag(GLOBAL_FLAGS.store, tokens),
    }
    return yield* Effect.scoped(Effect.provideService(command.run(input), Globals, globals))
  })

const report = (resolved: Resolved, tokens: Tokens, cause: Cause.Cause<GcError>): Effect.Effect<number> =>
  Effect.gen(function* () {
    const failure = Cause.failureOption(cause)
    const error = failure._tag === "Some" ? failure.value : undefined
    const message = error?.message ?? `internal error: ${Cause.pretty(cause)}`
    // A diagnostic starts with its file and line, where editors look for them.
    yield* printError(error?._tag === "InvalidInput" ? message : `${["gc", ...resolved.path].join(" ")}: ${message}`)

    const unsupported = tokens.problems.some((problem) => problem.startsWith("unknown flag --json."))
    if (unsupported || tokens.values.get("--json")?.[0] === "true") {
      const code = unsupported && resolved.command.run ? "json_unsupported" : "command_failed"
      const reason = error?._tag === "Refusal" ? error.code : undefined
      const diagnostics = error?._tag === "InvalidInput" ? error.diagnostics : undefined
      yield* printJson({ schema_version: "1", ok: false, error: { code, message, exit_code: 1, reason, diagnostics } })
    }
    return 1
  })

/** Runs a command to its exit code, reporting any failure. Only an interruption gets past this. */
export const runCommand = (resolved: Resolved, tokens: Tokens): Effect.Effect<number> =>
  Effect.matchCauseEffect(perform(resolved, tokens), {
    onSuccess: (exitCode) => Effect.succeed(exitCode ?? 0),
    onFailure: (cause) => (Cause.isInterruptedOnly(cause) ? Effect.interrupt : report(resolved, tokens, cause)),
  })
