import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { cityVariables } from "../../city/environment.ts"
import { runDue } from "../../engine/work.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, updating } from "../layers.ts"
import { print } from "../output.ts"
import { serve } from "../worker.ts"

export const control: Command = command({
  summary: "Run the check that a control bead is waiting for",
  details: "Every other control moves on by itself, in the commit that makes it ready.",
  examples: ["gc convoy control mc-4k2xa.3", "gc convoy control --serve"],
  args: { id: argument.optional("id") },
  flags: {
    loop: flag.boolean("--serve", "Keep doing so for all of them, as gc worker does"),
    agent: flag.text("--follow AGENT", "The same: one worker serves every dispatcher's controls"),
  },
  run: ({ id, loop, agent }) =>
    Effect.gen(function* () {
      if ((loop || agent !== undefined) === (id !== undefined))
        return yield* new Refusal("invalid_argument", "give either a bead's id or --serve")
      if (id === undefined) return yield* serve({})
      const workspace = yield* currentWorkspace
      const ran = yield* updating(workspace, runDue(id, workspace.place && cityVariables(workspace.place.city)))
      return yield* print(ran ? `Processed ${id}` : `${id} has nothing to do now`)
    }),
})
