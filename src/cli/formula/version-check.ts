import * as Effect from "effect/Effect"
import { driftOf } from "../../city/formulas/drift.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading } from "../layers.ts"
import { print, printResult } from "../output.ts"

export const versionCheck: Command = command({
  summary: "Tell whether a run's formula has changed since it started",
  details: "It exits 0 if the file is the same, and 1 if not. The run itself keeps the formula that it started with.",
  examples: ["gc formula version-check mc-4k2xa"],
  args: { id: argument.required("id") },
  flags: { json: flag.json },
  run: ({ id, json }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const { formula, source, startedHash, currentHash } = yield* reading(workspace, driftOf(workspace.place, id))
      const match = startedHash === currentHash
      yield* json
        ? printResult({
            bead_id: id,
            formula_name: formula,
            bead_hash: startedHash,
            disk_hash: currentHash,
            match,
            formula_path: source,
          })
        : print(`${source} ${match ? "is the same as when" : "has changed since"} ${id} started`)
      return match ? 0 : 1
    }),
})
