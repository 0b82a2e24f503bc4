// How a city is doing. It writes nothing, reads only open sessions, and says what it can when a part cannot be read.
import { basename } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import { Store } from "../../engine/store.ts"
import type { Queue } from "../../queue/queue.ts"
import { type Roster, readRoster } from "../config/agents.ts"
import { type City, readCity } from "../config/city.ts"
import { permissionWarnings } from "../providers/permissions.ts"
import { NO_CENSUS } from "../sessions/census.ts"
import { type Roll, hostOf, readCensus, servingHosts } from "../sessions/read.ts"
import { findSupervisor, within } from "../supervisor/launch.ts"
import type { CityState } from "../supervisor/protocol.ts"
import { standingHolds } from "../usage/holds.ts"
import { type AgentStatus, agentStatuses } from "./agents.ts"
import { configError } from "./config.ts"

export interface Stored {
  readonly roll: Roll
  /** The machines that serve the city. */
  readonly hosts: ReadonlySet<string>
  /** Its path, or its URL without the password. */
  readonly name: string
}

export const readStored: Effect.Effect<Stored, GcError, Store | Queue> = Effect.gen(function* () {
  const hosts = new Set((yield* servingHosts).map(({ host }) => host))
  return { roll: yield* readCensus, hosts, name: (yield* Store).name }
})

export interface Controller {
  readonly running: boolean
  readonly pid?: number
  /** `standalone` is `gc start --foreground` or an application, and `remote` is another machine. */
  readonly mode?: "supervisor" | "standalone" | "remote"
  readonly status?: CityState["state"]
}

export interface CityStatus {
  readonly name: string
  readonly path: string
  readonly city: City | undefined
  readonly controller: Controller
  readonly store: string | undefined
  readonly agents: ReadonlyArray<AgentStatus>
  /** What is wrong with the city as a whole. */
  readonly signals: ReadonlyArray<string>
  /** What works, though perhaps not as its owner expects. */
  readonly notes: ReadonlyArray<string>
  /** Why parts are missing. */
  readonly unread: ReadonlyArray<string>
}

const [SUPERVISOR_MS, STORE_MS] = [3000, 10_000]

const signalsOf = (path: string, served: CityState | undefined, { running }: Controller): Array<string> => {
  if (!served?.error) {
    const error = configError(path)
    return error ? [`the config has an error${running ? ", so the last good one is in use" : ""}: ${error}`] : []
  }
  const when =
    served.retryAt === undefined ? "now" : `in ${Math.max(1, Math.ceil((served.retryAt - Date.now()) / 1000))}s`
  return [`the city cannot be served, and is tried again ${when}: ${served.error}`]
}

export const readCityStatus = <R>(
  home: string,
  path: string,
  stored: Effect.Effect<Stored, GcError, R>,
): Effect.Effect<CityStatus, never, R> =>
  Effect.gen(function* () {
    const unread = new Set<string>()
    const tried = <A, Needs>(effect: Effect.Effect<A, GcError, Needs>) =>
      Effect.catchAll(effect, ({ message }) => Effect.sync(() => void unread.add(message)))
    const supervisor = yield* tried(findSupervisor(home, SUPERVISOR_MS))
    const here = unread.size > 0 ? "supervisor" : "standalone"
    const city = yield* tried(attempt(() => readCity(path)))
    const roster: Roster | undefined = city && (yield* tried(attempt(() => readRoster(city))))
    const found = city && (yield* tried(within(Effect.disconnect(stored), STORE_MS, "the store does not answer")))

    const served = supervisor?.cities.find((one) => one.path === path)
    const hosts = found?.hosts ?? new Set()
    const controller: Controller =
      supervisor && served
        ? { running: served.state === "running", pid: supervisor.pid, mode: "supervisor", status: served.state }
        : hosts.size > 0
          ? { running: true, mode: hosts.has(hostOf(path) ?? "") ? here : "remote" }
          : { running: false }
    const roll = found?.roll ?? { ...NO_CENSUS, sessions: [] }
    const agents = roster ? agentStatuses(roster, roll, hosts, Date.now()) : []
    return {
      name: city?.name ?? served?.name ?? basename(path),
      path,
      city,
      controller,
      store: found?.name,
      agents: found ? agents : agents.map((agent) => ({ ...agent, state: "unknown" })),
      signals: [...signalsOf(path, served, controller), ...standingHolds(roll, Date.now()).map(({ why }) => why)],
      notes: (roster && (yield* tried(attempt(() => permissionWarnings(roster))))) ?? [],
      unread: [...unread],
    }
  })
