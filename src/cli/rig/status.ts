import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { readRoster } from "../../city/config/agents.ts"
import { type AgentStatus, agentStatuses } from "../../city/status/agents.ts"
import { readStored } from "../../city/status/read.ts"
import { agentLines } from "../city/agent-lines.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { cityWorkspace, reading } from "../layers.ts"
import { columns, print, printResult } from "../output.ts"
import { NO_PATH, namedRig, rigJson } from "./named.ts"

/** A row for each session, or one for an agent that has none. */
const rowsOf = ({ agent, sessionName, suspended, state, sessions }: AgentStatus): Array<object> =>
  (sessions.length > 0 ? sessions : [undefined]).map((session) => ({
    name: session?.alias.replace(/.*\//, "") ?? agent.name,
    qualified_name: session?.alias ?? agent.address,
    template: agent.address,
    runtime_session_name: session?.name ?? sessionName,
    session_id: session?.id,
    suspended,
    running: session?.running ?? false,
    draining: session?.state === "draining",
    status: session?.running ? (session.state === "active" ? "running" : session.state) : "stopped",
    state: session?.state ?? state,
  }))

export const status: Command = command({
  summary: "Show a rig, its agents and their sessions",
  examples: ["gc rig status shop"],
  args: { name: argument.optional("name") },
  flags: { json: flag.json },
  run: ({ name, json }) =>
    Effect.gen(function* () {
      const { city, rig } = yield* namedRig(name)
      const { roll, hosts } = yield* reading(yield* cityWorkspace, readStored)
      const all = yield* attempt(() => agentStatuses(readRoster(city), roll, hosts, Date.now()))
      const agents = all.filter(({ agent }) => agent.dir === rig.name)
      const signals = agents.flatMap((agent) => agent.signals)
      const where = { city_path: city.path, city_name: city.name }
      if (json) return yield* printResult({ ...where, rig: rigJson(rig), agents: agents.flatMap(rowsOf), signals })
      yield* print([
        `${rig.name}:`,
        ...columns([
          ["  Path:", rig.path ?? NO_PATH],
          ["  Prefix:", rig.prefix],
          ["  Suspended:", rig.suspended ? "yes" : "no"],
          ["  Agents:", agents.length > 0 ? "" : "none"],
        ]),
        ...agentLines(agents, "    "),
        ...signals.map((signal) => `  ${signal}`),
      ])
    }),
})
