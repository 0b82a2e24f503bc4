import * as Effect from "effect/Effect"
import { attempt } from "../base/attempt.ts"
import { formatDiagnostic } from "../base/diagnostic.ts"
import { Refusal } from "../base/errors.ts"
import { findAgent, readRoster } from "../city/config/agents.ts"
import { mcpCatalog } from "../city/packs/mcp.ts"
import { withoutCredentials } from "../city/credentials.ts"
import { agentOrSession } from "./agent-or-session.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { columns, print, printError, printResult } from "./output.ts"
import { currentPlace } from "./place.ts"

const list = command({
  summary: "List the MCP servers of an agent",
  details: "Variables and headers are shown by name only, since their values may be secrets.",
  examples: ["gc mcp list --agent shop/worker"],
  flags: {
    name: flag.text("--agent NAME", "The agent"),
    session: flag.text("--session SESSION", "One of its sessions, in place of --agent"),
    showSecrets: flag.boolean("--show-secrets", "Print the keys and passwords in URLs and arguments"),
    json: flag.json,
  },
  run: ({ name, session, showSecrets, json }) =>
    Effect.gen(function* () {
      const { city, rig } = yield* currentPlace
      const { agent, facts } = yield* agentOrSession(name, session)
      if (!agent)
        return yield* Effect.fail(
          new Refusal("invalid_argument", "servers differ by agent. Pass --agent or --session."),
        )
      const roster = yield* attempt(() => readRoster(city))
      const catalog = yield* attempt(() =>
        mcpCatalog(roster, findAgent(roster, agent, session ? undefined : rig?.name), facts),
      )
      yield* Effect.forEach(roster.unavailable, (warning) => printError(formatDiagnostic(warning())))
      const { provider, target, workDir } = catalog
      const servers = catalog.servers.map(({ env, headers, url, ...server }) => ({
        ...server,
        url: showSecrets ? url : url && withoutCredentials(url),
        command: showSecrets ? server.command : server.command && withoutCredentials(server.command),
        args: showSecrets ? server.args : withoutCredentials(server.args),
        env_keys: Object.keys(env).toSorted(),
        header_keys: Object.keys(headers).toSorted(),
      }))
      if (json) {
        const shadows = catalog.shadows.map(({ winner, loser }) => ({
          name: winner.name,
          winner: winner.origin,
          loser: loser.origin,
          winner_file: winner.source,
          loser_file: loser.source,
        }))
        const projection = { provider, target, work_dir: workDir }
        return yield* printResult({
          city_path: city.path,
          query: { agent: name, session },
          projection,
          servers,
          shadows,
        })
      }
      const rows = servers.map((server) => [
        server.name,
        server.transport,
        server.url ?? [server.command, ...server.args].join(" "),
        server.source,
        server.env_keys.join(",") || "-",
        server.header_keys.join(",") || "-",
      ])
      yield* print([
        `Provider: ${provider || "(none)"}`,
        `Target: ${target || "(none: gc knows no MCP file for this provider)"}`,
        `Workdir: ${workDir}`,
        "",
        ...(rows.length > 0
          ? columns([["NAME", "TRANSPORT", "COMMAND/URL", "SOURCE", "ENV", "HEADERS"], ...rows])
          : ["No MCP servers."]),
      ])
    }),
})

export const mcp: Command = command({
  summary: "Inspect the MCP servers that packs give to agents",
  subcommands: { list: async () => list },
})
