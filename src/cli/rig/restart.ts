import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { readRoster } from "../../city/config/agents.ts"
import { restartSessions } from "../../city/sessions/requests.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import { cityWorkspace, updating } from "../layers.ts"
import { print } from "../output.ts"
import { namedRig } from "./named.ts"

export const restart: Command = command({
  summary: "Restart the running sessions of a rig's agents",
  examples: ["gc rig restart shop"],
  args: { name: argument.optional("name") },
  run: ({ name }) =>
    Effect.gen(function* () {
      const { city, rig } = yield* namedRig(name)
      const { agents } = yield* attempt(() => readRoster(city))
      const ours = new Set(agents.flatMap(({ dir, address }) => (dir === rig.name ? address : [])))
      const { length } = yield* updating(
        yield* cityWorkspace,
        restartSessions(({ template }) => ours.has(template)),
      )
      yield* print(`Restarting ${length} session${length === 1 ? "" : "s"} in rig ${rig.name}`)
    }),
})
