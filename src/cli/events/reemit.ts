import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { reemitExecution } from "../../city/events/execution.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading, updating } from "../layers.ts"
import { printJson } from "../output.ts"

export const reemit: Command = command({
  summary: "Describe a run's input and steps again, as execution events",
  examples: ["gc events reemit-execution --run mc-4k2xa --apply"],
  flags: {
    runId: flag.text("--run ID", "The run"),
    apply: flag.boolean("--apply", "Add the events to the log. Otherwise they are only counted"),
  },
  run: ({ runId, apply }) =>
    Effect.gen(function* () {
      if (!runId) return yield* new Refusal("invalid_argument", "--run is required")
      const { work, steps } = yield* (apply ? updating : reading)(
        yield* currentWorkspace,
        reemitExecution(runId, apply),
      )
      const counts = { run_count: 1, work_count: work, step_count: steps, event_count: work + steps }
      return yield* printJson({ run_id: runId, ...counts, applied: apply })
    }),
})
