import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { formatDiagnostic } from "../../base/diagnostic.ts"
import { type Agent, type Roster, readRoster, suspensionOf } from "../../city/config/agents.ts"
import { promptVariables } from "../../city/prompts/variables.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { columns, print, printError, printResult } from "../output.ts"
import { currentPlace } from "../place.ts"

const agentJson = (roster: Roster, agent: Agent): object => {
  const { settings } = agent
  const variables = promptVariables(roster, agent, {})
  const pool = { min: settings.integer("min_active_sessions") ?? 0, max: settings.integer("max_active_sessions") ?? -1 }
  return {
    name: agent.name,
    qualified_name: agent.address,
    dir: agent.dir || undefined,
    scope: settings.text("scope"),
    work_dir: agent.workDir,
    provider: agent.provider,
    session: settings.text("session"),
    suspended: agent.suspended,
    pool: agent.isPool ? pool : undefined,
    work_query: variables["WorkQuery"],
    sling_query: variables["SlingQuery"],
    configured_work_query: agent.workQuery,
    configured_sling_query: agent.slingQuery,
  }
}

export const list: Command = command({
  summary: "List the agents of the city and its rigs",
  examples: ["gc agent list --json"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.gen(function* () {
      const { city } = yield* currentPlace
      const roster = yield* attempt(() => readRoster(city))
      yield* Effect.forEach(roster.unavailable, (describe) => printError(formatDiagnostic(describe())))
      const sorted = roster.agents.toSorted((a, b) => (a.address < b.address ? -1 : 1))
      if (json) {
        const agents = yield* attempt(() => sorted.map((agent) => agentJson(roster, agent)))
        return yield* printResult({ city_path: city.path, city_name: city.name, agents })
      }
      const rows = yield* attempt(() =>
        sorted.map((agent) => [
          agent.address,
          agent.provider ?? "-",
          suspensionOf(city, agent) ? "suspended" : "active",
        ]),
      )
      yield* print(columns([["NAME", "PROVIDER", "STATE"], ...rows]))
    }),
})
