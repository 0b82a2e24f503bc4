// Hands tokens to @effect/cli, which checks and converts them.
import * as Args from "@effect/cli/Args"
import * as CliConfig from "@effect/cli/CliConfig"
import * as Options from "@effect/cli/Options"
import type { ValidationError } from "@effect/cli/ValidationError"
import * as Effect from "effect/Effect"
import * as HashMap from "effect/HashMap"
import { Refusal } from "../../base/errors.ts"
import type { Command } from "./command.ts"
import type { Flag } from "./flag.ts"
import type { Tokens } from "./tokens.ts"

/** Only path options and prompts use the platform's services. We declare none, and building them slows every start. */
const withoutPlatform = <A, E, R>(parse: Effect.Effect<A, E, R>): Effect.Effect<A, E> => parse as Effect.Effect<A, E>

const invalid = (message: string): Refusal => new Refusal("invalid_argument", message)

const expectation = (flag: Flag<unknown>, { error }: ValidationError): string =>
  flag.placeholder && error._tag === "Paragraph" && error.value._tag === "Text" ? error.value.value : "true or false"

export const decodeFlag = <A>(flag: Flag<A>, tokens: Tokens): Effect.Effect<A, Refusal> => {
  const given = tokens.values.get(flag.name)
  const values = given ? HashMap.make([flag.name, given]) : HashMap.empty<string, ReadonlyArray<string>>()
  return Effect.mapError(withoutPlatform(Options.parse(flag.options, values, CliConfig.defaultConfig)), (error) =>
    invalid(
      `${flag.name} needs ${expectation(flag, error)}, but got ${given?.map((value) => `"${value}"`).join(", ")}`,
    ),
  )
}

/** The input of a command's `run`. */
export const decodeInput = (command: Command, tokens: Tokens): Effect.Effect<Record<string, unknown>, Refusal> =>
  Effect.gen(function* () {
    const input: Array<readonly [string, unknown]> = []
    for (const [key, flag] of Object.entries(command.flags ?? {})) input.push([key, yield* decodeFlag(flag, tokens)])
    let left = tokens.positionals
    for (const [key, { args, usage }] of Object.entries(command.args ?? {})) {
      const parse = withoutPlatform(Args.validate(args, left, CliConfig.defaultConfig))
      const [rest, value] = yield* Effect.mapError(parse, () => invalid(`missing argument ${usage}`))
      input.push([key, value])
      left = rest
    }
    if (left.length > 0) return yield* Effect.fail(invalid(`unexpected argument "${left[0]}"`))
    return Object.fromEntries(input)
  })
