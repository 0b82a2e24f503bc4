import { existsSync } from "node:fs"
import { basename } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { columns, print, printResult } from "../output.ts"
import { hookOf, INSTALLABLE, installHook, isHooked, removeHook } from "./install.ts"

const hooks = () => INSTALLABLE.map((shell) => hookOf(shell, process.env))

const install = command({
  summary: "Load completion in every new shell",
  examples: ["gc shell install", "gc shell install zsh"],
  args: { named: argument.optional("bash|zsh|fish") },
  run: ({ named = basename(process.env["SHELL"] ?? "") }) =>
    Effect.gen(function* () {
      const hook = hooks().find(({ shell }) => shell === named)
      if (!hook)
        return yield* new Refusal(
          "invalid_argument",
          `name one of ${INSTALLABLE.join(", ")}${named ? `, not "${named}"` : ""}.`,
        )
      yield* attempt(() => installHook(hook))
      return yield* print(`${hook.rc} now loads ${hook.script}. Open a new shell to use it.`)
    }),
})

const remove = command({
  summary: "Take completion out of every shell again",
  examples: ["gc shell remove"],
  run: () =>
    Effect.flatMap(
      attempt(() => hooks().filter(removeHook)),
      (removed) =>
        print(
          removed.length > 0
            ? removed.map(({ shell }) => `Removed completion for ${shell}.`)
            : "Completion is not installed.",
        ),
    ),
})

const status = command({
  summary: "Say which shells load completion",
  examples: ["gc shell status"],
  flags: { json: flag.json },
  run: ({ json }) => {
    const shells = hooks().map((hook) => {
      const [hasScript, hasLine] = [existsSync(hook.script), isHooked(hook)]
      return {
        shell: hook.shell,
        status: hasScript && hasLine ? "installed" : hasScript || hasLine ? "incomplete" : "not_installed",
        installed: hasScript && hasLine,
        completion_script_path: hook.script,
        completion_script_exists: hasScript,
        rc_path: hook.rc,
        rc_hook_present: hasLine,
      }
    })
    return json
      ? printResult({ installed: shells.some(({ installed }) => installed), shells })
      : print(columns(shells.map((one) => [one.shell, one.status.replace("_", " "), one.rc_path])))
  },
})

export const shell: Command = command({
  summary: "Add completion to your shell's start-up file, or take it out",
  subcommands: { install: async () => install, remove: async () => remove, status: async () => status },
})
