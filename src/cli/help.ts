import * as Effect from "effect/Effect"
import { Refusal } from "../base/errors.ts"
import * as argument from "./frontend/argument.ts"
import { type Command, command } from "./frontend/command.ts"
import { printHelp } from "./frontend/help.ts"
import { resolve, unknownCommand } from "./frontend/resolve.ts"

export const help = (root: Command): Command =>
  command({
    summary: "Show help for a command",
    examples: ["gc help formula run"],
    args: { words: argument.zeroOrMore("command") },
    run: ({ words }) =>
      Effect.gen(function* () {
        const resolved = yield* Effect.promise(() => resolve(root, words))
        const [word] = resolved.rest
        if (word !== undefined) return yield* Effect.fail(new Refusal("not_found", unknownCommand(resolved, word)))
        return yield* printHelp(resolved)
      }),
  })
