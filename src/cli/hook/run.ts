import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { formatDuration } from "../../base/duration.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { resolve } from "../frontend/resolve.ts"
import { runCommand, tokensOf } from "../frontend/run.ts"
import { printError } from "../output.ts"

/** How long a command that has run out of time gets to end what it started. */
const CLEAN_UP_MS = 1000

/** The command runs in this process, since a provider waits for it before every prompt. */
export const runUnder = (root: () => Promise<Command>): Command =>
  command({
    summary: "Run a gc command for a provider's hook, with a time limit",
    examples: ["gc hook run --timeout 15s -- mail check --inject"],
    args: { words: argument.oneOrMore("gc-argument") },
    flags: {
      timeoutMs: flag.duration("--timeout DURATION", "How long it may take (default: 15s)"),
      exitCode: flag.count("--timeout-exit-code N", "What to exit with if it takes longer (default: 124)"),
    },
    run: ({ words, timeoutMs = 15_000, exitCode = 124 }) =>
      Effect.gen(function* () {
        if (timeoutMs === 0) return yield* new Refusal("invalid_argument", "--timeout must be above zero.")
        const resolved = yield* Effect.promise(async () => resolve(await root(), words))
        const running = yield* Effect.forkDaemon(runCommand(resolved, tokensOf(resolved)))
        const stop = Effect.timeoutOption(
          Effect.interruptible(Effect.zipRight(running.interruptAsFork(running.id()), running.await)),
          CLEAN_UP_MS,
        )
        const ended = yield* Effect.onInterrupt(
          Effect.timeoutOption(Effect.flatten(running.await), timeoutMs),
          () => stop,
        )
        if (ended._tag === "Some") return ended.value
        yield* stop
        return yield* Effect.as(
          printError(`gc hook run: the command took more than ${formatDuration(timeoutMs)}`),
          exitCode,
        )
      }),
  })
