import { spawn } from "node:child_process"
import { constants } from "node:os"
import { isatty } from "node:tty"
import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"

const WHY: Readonly<Record<string, string>> = {
  EACCES: "it is not executable. Run chmod +x on it",
  ENOENT: "it, or its interpreter, was not found",
}

/** Runs a script on our own streams and terminal, to its exit code. What a signal means is the script's to decide. */
export const runScript = (
  script: string,
  args: ReadonlyArray<string>,
  env: NodeJS.ProcessEnv,
): Effect.Effect<number, Refusal> =>
  Effect.async((resume) => {
    // These come first: a signal just after the spawn would otherwise end us and leave the script behind.
    for (const signal of ["SIGHUP", "SIGINT", "SIGTERM"] as const) {
      // A terminal has already sent Ctrl-C to both of us.
      process.on(signal, () => {
        if (signal !== "SIGINT" || !isatty(0)) child.kill(signal)
      })
    }
    const child = spawn(script, args, { env, stdio: "inherit" })
    child.on("error", ({ code = "", message }: NodeJS.ErrnoException) =>
      resume(Effect.fail(new Refusal("not_found", `${script} could not be started: ${WHY[code] ?? message}.`))),
    )
    child.on("exit", (code, signal) => resume(Effect.succeed(code ?? 128 + constants.signals[signal!])))
  })
