import * as Effect from "effect/Effect"
import { explain } from "../city/why/index.ts"
import * as argument from "./frontend/argument.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { currentWorkspace, reading } from "./layers.ts"
import { oneLine, print, printResult } from "./output.ts"

export const why: Command = command({
  summary: "Say in a sentence what a bead, a run or an agent is waiting for",
  examples: ["gc why sh-4k2xa", "gc why shop/claude --json"],
  args: { subject: argument.required("bead|agent") },
  flags: { json: flag.json },
  run: ({ subject, json }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const { code, because, advice, beads } = yield* reading(workspace, explain(workspace.place, subject))
      const sentence = oneLine(`${because.replace(/\.$/, "")}.`)
      yield* json
        ? printResult({ subject, code, sentence, advice, beads })
        : print([sentence, ...(advice ? [`Try: ${oneLine(advice)}`] : [])])
    }),
})
