import * as Effect from "effect/Effect"
import { Refusal } from "../base/errors.ts"
import { runAgentScript } from "../city/script/run.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { cityWorkspace } from "./layers.ts"
import { print } from "./output.ts"

export const agentScript: Command = command({
  summary: "Act as an agent by following a YAML script, with no model",
  details: "It runs the script's setup, looks at the agent's hook once, and runs the turn for what it finds.",
  examples: ["GC_AGENT=shop/builder gc agent-script --script builder.yaml"],
  flags: { file: flag.text("--script FILE", "The script (required)") },
  run: ({ file }) =>
    Effect.gen(function* () {
      if (!file) return yield* new Refusal("invalid_argument", "name the script with --script FILE")
      const { city, rig } = (yield* cityWorkspace).place
      const env = { ...process.env, GC_CITY: city.path, ...(rig && { GC_RIG: rig.name }) }
      return yield* runAgentScript(file, { env, log: print })
    }),
})
