import * as Effect from "effect/Effect"
import { attempt } from "../base/attempt.ts"
import { formatDiagnostic } from "../base/diagnostic.ts"
import { findAgent, readRoster } from "../city/config/agents.ts"
import { listSkills } from "../city/packs/skills.ts"
import { agentOrSession } from "./agent-or-session.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { columns, print, printError, printResult } from "./output.ts"
import { currentPlace } from "./place.ts"

const list = command({
  summary: "List the skills of the city and its packs",
  examples: ["gc skill list", "gc skill list --agent shop/worker --json"],
  flags: {
    name: flag.text("--agent NAME", "List what this agent sees, with its own skills"),
    session: flag.text("--session SESSION", "The same, for the agent of this session"),
    json: flag.json,
  },
  run: ({ name: given, session, json }) =>
    Effect.gen(function* () {
      const { city, rig } = yield* currentPlace
      const { agent: name } = yield* agentOrSession(given, session)
      const roster = yield* attempt(() => readRoster(city))
      const agent =
        name === undefined ? undefined : yield* attempt(() => findAgent(roster, name, session ? undefined : rig?.name))
      const entries = yield* attempt(() => listSkills(roster, rig?.name ?? "", agent))
      yield* Effect.forEach(roster.unavailable, (warning) => printError(formatDiagnostic(warning())))
      if (json) return yield* printResult({ agent: given, session, count: entries.length, entries })
      const rows = entries.map((entry) => [entry.name, entry.source, entry.path])
      yield* print(rows.length > 0 ? columns([["NAME", "FROM", "PATH"], ...rows]) : "No skills found.")
    }),
})

export const skill: Command = command({
  summary: "Inspect the skills that packs give to agents",
  subcommands: { list: async () => list },
})
