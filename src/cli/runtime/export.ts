import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { exportableEntries } from "../../city/worktrees/export.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { print, printRaw } from "../output.ts"

/** `tar -T` and `xargs` would read these as another name, or as a flag. */
const AMBIGUOUS = /^-|[\n\r\\]/

export const workdirExport: Command = command({
  summary: "List what a runtime may copy from a session's directory",
  details: "Stores, secrets, sockets and other sessions' worktrees are left out. Links are listed, not followed.",
  examples: ["gc runtime workdir-export .", 'gc runtime workdir-export --null "$WORK_DIR"'],
  args: { dir: argument.required("work_dir") },
  flags: { nul: flag.boolean("-0, --null", "End each entry with NUL, as scripts need") },
  run: ({ dir, nul }) =>
    Effect.gen(function* () {
      const entries = yield* attempt(() => exportableEntries(dir))
      if (nul) return yield* printRaw(Buffer.concat(entries.flatMap((entry) => [entry, Buffer.of(0)])))
      const odd = entries.map(String).find((entry) => AMBIGUOUS.test(entry))
      if (odd === undefined) return yield* print(entries.map(String))
      return yield* new Refusal(
        "invalid_argument",
        `${JSON.stringify(odd)} cannot be listed one to a line. Use --null.`,
      )
    }),
})
