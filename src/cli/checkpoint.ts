import * as Effect from "effect/Effect"
import { attempt } from "../base/attempt.ts"
import { checkpointLines, readCheckpoint } from "../city/prompts/checkpoint.ts"
import { clearCheckpoint, deskOf, saveCheckpoint, takeCheckpoint } from "../city/sessions/checkpoint.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { cityWorkspace, reading } from "./layers.ts"
import { print, printResult } from "./output.ts"

const NONE = "There is no checkpoint."
const desk = () => deskOf(process.env, process.cwd())

const write = command({
  summary: "Save your molecule, step, work, branch and modified files",
  examples: ['gc checkpoint write --message "The parser is done; its tests are next"'],
  flags: { notes: flag.text("-m, --message, --notes TEXT", "Notes for your successor"), json: flag.json },
  run: ({ notes, json }) =>
    Effect.gen(function* () {
      const workspace = yield* cityWorkspace
      const taken = yield* reading(workspace, takeCheckpoint(workspace.place.city, desk(), notes))
      const path = yield* saveCheckpoint(desk(), taken)
      yield* json ? printResult({ path, checkpoint: taken }) : print(`Wrote ${path}`)
    }),
})

const read = command({
  summary: "Show your checkpoint",
  examples: ["gc checkpoint read"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.flatMap(
      attempt(() => readCheckpoint(desk().directory, desk().agent)),
      (found) => (json ? printResult({ checkpoint: found ?? null }) : print(found ? checkpointLines(found) : NONE)),
    ),
})

const clear = command({
  summary: "Remove your checkpoint",
  examples: ["gc checkpoint clear"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.flatMap(clearCheckpoint(desk()), (cleared) =>
      json ? printResult({ cleared }) : print(cleared ? "Cleared the checkpoint." : NONE),
    ),
})

export const checkpoint: Command = command({
  summary: "Keep your place for the session that follows a crash",
  subcommands: { write: async () => write, read: async () => read, clear: async () => clear },
})
