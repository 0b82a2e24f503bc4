import * as Effect from "effect/Effect"
import { iterate } from "../../city/iterate.ts"
import { Ledger } from "../../engine/ledger.ts"
import { type LogEntry, readLogs } from "../../engine/read/logs.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading } from "../layers.ts"
import { oneLine, print, printJson } from "../output.ts"

const linesOf = ({ at, step, source, message }: LogEntry): Array<string> =>
  message
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => `${at.toISOString()} ${oneLine(step)} ${source}: ${line}`)

export const logs: Command = command({
  summary: "Print what a run's steps have said",
  details: "Handlers' logs come as they are written. A command's output comes when it ends.",
  examples: ["gc run logs mc-4k2xa --follow --step build"],
  args: { id: argument.required("run") },
  flags: {
    step: flag.text("--step ID", "Only this step, with its attempts and items"),
    follow: flag.boolean("-f, --follow", "Keep printing until the run ends"),
    json: flag.boolean("--json", "Print JSON Lines"),
  },
  run: ({ id, step, follow, json }) =>
    Effect.gen(function* () {
      const show = (entry: LogEntry): Effect.Effect<void> => {
        if (step !== undefined && !`${entry.step}.`.startsWith(`${step}.`)) return Effect.void
        return json ? printJson(entry) : print(linesOf(entry))
      }
      const stream = Effect.flatMap(Ledger, (ledger) =>
        iterate(
          (signal) => readLogs(ledger, id, { follow, signal }),
          (entry) => Effect.as(show(entry), true),
        ),
      )
      yield* reading(yield* currentWorkspace, stream)
    }),
})
