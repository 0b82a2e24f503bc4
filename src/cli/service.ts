import { relative } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../base/attempt.ts"
import { compose } from "../city/config/composition.ts"
import { logOf } from "../city/services/declared.ts"
import {
  type ServiceStatus,
  isServedHere,
  restartService,
  serviceNamed,
  serviceStatuses,
} from "../city/services/status.ts"
import { readLog } from "../city/supervisor/log.ts"
import * as argument from "./frontend/argument.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { cityWorkspace, reading } from "./layers.ts"
import { columns, print, printResult } from "./output.ts"
import { withProgress } from "./terminal.ts"

const UNPUBLISHED = "gc has no HTTP server to publish it"
const LOG_LINES = 10

const look = Effect.gen(function* () {
  const workspace = yield* cityWorkspace
  const { city } = workspace.place
  const live = yield* reading(workspace, isServedHere(city.path))
  return { path: city.path, live, services: yield* attempt(() => serviceStatuses(compose(city), live)) }
})

const lookAt = (name: string) =>
  Effect.flatMap(look, ({ services, ...rest }) => attempt(() => ({ ...rest, found: serviceNamed(services, name) })))

const publicationOf = ({ isUnpublished }: ServiceStatus): string => (isUnpublished ? "blocked" : "private")

const asJson = (cityPath: string, one: ServiceStatus): object => ({
  service_name: one.name,
  kind: one.kind,
  mount_path: `/svc/${one.name}`,
  publish_mode: one.publishMode,
  visibility: one.visibility,
  state_root: relative(cityPath, one.stateRoot),
  state: one.state,
  local_state: one.state,
  publication_state: publicationOf(one),
  reason: one.reason ?? (one.isUnpublished ? UNPUBLISHED : undefined),
  updated_at: one.at && new Date(one.at).toISOString(),
  pid: one.pid,
  socket: one.socket,
  restarts: one.restarts,
})

const list: Command = command({
  summary: "List the services that the city and its packs declare",
  examples: ["gc service list"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.flatMap(look, ({ path, live, services }) => {
      if (json) return printResult({ city_path: path, live, services: services.map((one) => asJson(path, one)) })
      if (services.length === 0) return print("The city has no services.")
      const rows = services.map((one) => [one.name, one.kind, one.state, publicationOf(one), one.reason ?? ""])
      return print(columns([["NAME", "KIND", "STATE", "PUBLICATION", "REASON"], ...rows]))
    }),
})

const doctor: Command = command({
  summary: "Show how one service is doing, and the end of its log",
  examples: ["gc service doctor intake"],
  args: { name: argument.required("name") },
  flags: { json: flag.json },
  run: ({ name, json }) =>
    Effect.gen(function* () {
      const { path, live, found } = yield* lookAt(name)
      if (json) return yield* printResult({ city_path: path, live, service: asJson(path, found) })
      const { state, reason, command: words, pid, socket, restarts = 0, isUnpublished, problem } = found
      const log = problem
        ? []
        : ((yield* Effect.promise(() => readLog(logOf(found), LOG_LINES, false).next())).value ?? [])
      return yield* print([
        ...columns([
          ["State:", reason ? `${state}: ${reason}` : state],
          ["Command:", words.join(" ") || "none"],
          ["Process:", `${pid ?? "none"}, after ${restarts} restart(s)`],
          ["Socket:", socket ?? "none"],
          ["Publication:", isUnpublished ? `blocked: ${UNPUBLISHED}` : "private"],
          ["Log:", logOf(found)],
        ]),
        ...log.map((line) => `  ${line}`),
      ])
    }),
})

const restart: Command = command({
  summary: "End a service's process, and wait for a new one to be ready",
  examples: ["gc service restart intake"],
  args: { name: argument.required("name") },
  flags: { json: flag.json },
  run: ({ name, json }) =>
    Effect.gen(function* () {
      const { path, found } = yield* lookAt(name)
      yield* withProgress(`Restarting ${name}`, restartService(path, found))
      yield* json ? printResult({ command: "service restart", action: "restart", name }) : print(`${name} is ready.`)
    }),
})

export const service: Command = command({
  summary: "Show and restart the long-running programs that packs declare",
  subcommands: { list: async () => list, doctor: async () => doctor, restart: async () => restart },
})
