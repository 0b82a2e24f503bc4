import * as Effect from "effect/Effect"
import { exportLedger } from "../../city/exchange/export.ts"
import { writingTo } from "../../city/exchange/file.ts"
import { checkReplaceable } from "../../city/exchange/notice.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading, withDatabases } from "../layers.ts"
import { printError, printRaw } from "../output.ts"
import { Quiet } from "./confirm.ts"

export const exportBeads: Command = command({
  summary: "Write the beads of a rig, or of the city, as JSONL that Beads reads",
  examples: ["gc bd export --all -o beads.jsonl"],
  flags: {
    output: flag.text("-o, --output FILE", "Write to FILE (default: standard output)"),
    all: flag.boolean("--all", "Include everything: mail, wisps, templates and memories"),
    includeInfra: flag.boolean("--include-infra", "Include agents, rigs, roles and messages that are not wisps"),
    includeMemories: flag.boolean("--include-memories", "Include memories"),
    json: flag.boolean("--json", "Write JSON lines (always so)"),
  },
  run: ({ output, ...selection }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const file = output === "-" ? undefined : output
      const all = file
        ? Effect.zipRight(
            checkReplaceable(workspace, file),
            writingTo(file, (write) => exportLedger(workspace, selection, write)),
          )
        : exportLedger(workspace, selection, printRaw)
      const { beads, memories, customTypes, customStatuses } = yield* withDatabases(reading(workspace, all))
      if (!file || (yield* Quiet)) return
      yield* printError(`Exported ${beads} beads and ${memories} memories to ${file}`)
      for (const [key, names] of Object.entries({ "types.custom": customTypes, "status.custom": customStatuses }))
        if (names.length > 0)
          yield* printError(`Before Beads imports it, its ${key} setting must have: ${names.join(",")}`)
    }),
})
