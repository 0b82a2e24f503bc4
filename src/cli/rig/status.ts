import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { readRoster, suspensionOf } from "../../city/config/agents.ts"
import { sessionNameOf } from "../../city/session-name.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { columns, print, printResult } from "../output.ts"
import { NO_PATH, namedRig, rigJson } from "./named.ts"

export const status: Command = command({
  summary: "Show a rig and its agents",
  examples: ["gc rig status shop"],
  args: { name: argument.optional("name") },
  flags: { json: flag.json },
  run: ({ name, json }) =>
    Effect.gen(function* () {
      const { city, rig } = yield* namedRig(name)
      const agents = yield* attempt(() =>
        readRoster(city)
          .agents.filter(({ dir }) => dir === rig.name)
          .map((agent) => ({
            name: agent.name,
            qualified_name: agent.address,
            runtime_session_name: sessionNameOf(city, agent.address),
            suspended: suspensionOf(city, agent) !== undefined,
            // gc starts no sessions.
            running: false,
            draining: false,
            status: "stopped",
          })),
      )
      if (json) return yield* printResult({ city_path: city.path, city_name: city.name, rig: rigJson(rig), agents })
      yield* print([
        `${rig.name}:`,
        ...columns([
          ["  Path:", rig.path ?? NO_PATH],
          ["  Prefix:", rig.prefix],
          ["  Suspended:", rig.suspended ? "yes" : "no"],
          ["  Agents:", agents.length > 0 ? "" : "none"],
        ]),
        ...columns(
          agents.map((agent) => [`    ${agent.qualified_name}`, agent.suspended ? "suspended" : agent.status]),
        ),
      ])
    }),
})
