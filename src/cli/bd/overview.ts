import * as Effect from "effect/Effect"
import { blockedBeads, summarise } from "../../city/beads/overview.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading } from "../layers.ts"
import { columns, print, printJson } from "../output.ts"
import { beadTable } from "./render.ts"

export const status: Command = command({
  summary: "Count beads by their state",
  examples: ["gc bd status --json"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const summary = yield* reading(workspace, summarise(workspace.place))
      const rows = Object.entries(summary).map(([name, count]) => [
        name.replace("_issues", "").replace("_", " "),
        String(count),
      ])
      yield* json ? printJson({ summary }) : print(columns(rows))
    }),
})

export const blocked: Command = command({
  summary: "List the beads that wait for others",
  details: "With ids, only those of them that do.",
  examples: ["gc bd blocked"],
  args: { ids: argument.zeroOrMore("id") },
  flags: { parent: flag.text("--parent ID", "Only this bead's children"), json: flag.json },
  run: ({ ids, parent, json }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const all = yield* reading(workspace, blockedBeads(workspace.place, parent))
      const beads = ids.length > 0 ? all.filter(({ id }) => ids.includes(id)) : all
      const lines = beadTable(beads).flatMap((line, at) => [line, `  waits for ${beads[at]!.blocked_by.join(", ")}`])
      yield* json ? printJson(beads) : print(beads.length > 0 ? lines : "No blocked beads.")
    }),
})
