import * as Effect from "effect/Effect"
import type { AgentStatus } from "../../city/status/agents.ts"
import { type CityStatus, type Controller, readCityStatus, readStored } from "../../city/status/read.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { reading } from "../layers.ts"
import { columns, print, printResult } from "../output.ts"
import { NO_PATH } from "../rig/named.ts"
import { self } from "../supervisor/self.ts"
import { agentLines } from "./agent-lines.ts"
import { CITY_ARGUMENT, namedCity, workspaceAt } from "./named.ts"

const kindOf = (store: string): string =>
  store.startsWith("postgres") ? "PostgreSQL" : /^(mysql|mariadb):/.test(store) ? "MySQL" : "SQLite"

const poolOf = ({ agent: { isPool, settings } }: AgentStatus): object | undefined =>
  isPool
    ? { min: settings.integer("min_active_sessions") ?? 0, max: settings.integer("max_active_sessions") ?? -1 }
    : undefined

const problemsOf = ({ signals, unread, agents }: CityStatus): Array<string> => [
  ...signals,
  ...unread.filter((message) => !signals.some((signal) => signal.includes(message))),
  ...agents.flatMap((agent) => agent.signals),
]

const asJson = (status: CityStatus): object => {
  const { name, path, city, controller, store, agents, unread } = status
  const sessions = agents.flatMap((agent) => agent.sessions)
  const suspended = city?.suspended ?? false
  const signals = [
    ...(suspended ? ["city_suspended"] : []),
    ...(controller.running ? [] : ["controller_not_running"]),
    ...problemsOf(status),
  ]
  return {
    city_name: name,
    workspace: { name, path },
    city_path: path,
    controller,
    running: controller.running,
    suspended,
    health: { usable: controller.running && !suspended && store !== undefined, degraded: signals.length > 0, signals },
    // Upstream's native store is Dolt, which this never is.
    beads: store && { beads_store: kindOf(store), native_store_eligible: false },
    agents: agents.map((one) => ({
      name: one.agent.name,
      qualified_name: one.agent.address,
      scope: city?.rigs.some((rig) => rig.name === one.agent.dir) ? "rig" : "city",
      running: one.running,
      suspended: one.suspended,
      pool: poolOf(one),
    })),
    rigs: (city?.rigs ?? []).map((rig) => ({
      name: rig.name,
      path: rig.path ?? "",
      prefix: rig.prefix,
      suspended: rig.suspended,
      default_sling_target: rig.slingTargets[0],
    })),
    summary: {
      total_agents: agents.length,
      running_agents: agents.filter(({ running }) => running).length,
      active_sessions: sessions.filter(({ running }) => running).length,
      suspended_sessions: sessions.filter(({ state }) => state === "suspended").length,
    },
    ...(unread.length > 0 && { partial: true, partial_errors: unread }),
  }
}

const controllerText = ({ mode, status, pid }: Controller): string => {
  if (mode === "supervisor") return pid ? `${status} under the supervisor (PID ${pid})` : "unknown"
  if (mode) return mode === "remote" ? "running on another machine" : "running in a process of its own"
  return 'stopped. "gc start" starts it.'
}

const asText = (status: CityStatus): Array<string> => {
  const { name, path, city, controller, store, agents } = status
  const section = (title: string, lines: ReadonlyArray<string>): Array<string> =>
    lines.length > 0 ? ["", title, ...lines] : []
  const rigs = (city?.rigs ?? []).map((rig) => [`  ${rig.name}`, rig.path ?? NO_PATH, rig.suspended ? "suspended" : ""])
  return [
    `${name}  ${path}`,
    ...columns([
      ["  Controller:", controllerText(controller)],
      [
        "  Store:",
        store === undefined ? "unknown" : store === ":memory:" ? "not made yet" : `${kindOf(store)}, ${store}`,
      ],
      ["  Suspended:", city ? (city.suspended ? "yes" : "no") : "unknown"],
    ]),
    ...section(
      `Agents (${agents.filter(({ running }) => running).length}/${agents.length} running):`,
      agentLines(agents, "  "),
    ),
    ...section("Rigs:", columns(rigs)),
    ...section(
      "Notes:",
      status.notes.map((note) => `  ${note}`),
    ),
    ...section(
      "Problems:",
      problemsOf(status).map((problem) => problem.replaceAll(/^/gm, "  ")),
    ),
  ]
}

export const status: Command = command({
  summary: "Show a city's agents and sessions, and what is wrong with them",
  details: "It needs no supervisor, and changes nothing.",
  examples: ["gc status", "gc status my-city --json"],
  args: CITY_ARGUMENT,
  flags: { format: flag.choice("--format FORMAT", "How to print it", ["text", "json"]), json: flag.json },
  run: ({ named, format, json }) =>
    Effect.gen(function* () {
      const path = yield* namedCity(named)
      const stored = Effect.flatMap(workspaceAt(path), (workspace) => reading(workspace, readStored))
      const found = yield* readCityStatus(self.home, path, stored)
      yield* json || format === "json" ? printResult(asJson(found)) : print(asText(found))
    }),
})
