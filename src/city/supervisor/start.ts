// Starting a city under the supervisor.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import type { Processes } from "../../engine/processes.ts"
import { type City, readCity } from "../config/city.ts"
import { compose } from "../config/composition.ts"
import { Settings } from "../config/settings.ts"
import { installImports } from "../packs/install.ts"
import { findWorkspace } from "../workspace.ts"
import { type Variables, basicsOf, offeredBy, withSecretsFile } from "./environment.ts"
import { type Supervisor, launchSupervisor, liveSupervisor, retire } from "./launch.ts"
import type { Handover } from "./protocol.ts"
import { readRegistry, refuseTakenName } from "./registry.ts"
import { ask } from "./socket.ts"
import type { Self } from "./supervise.ts"

/** Fetches the packs that the city lacks. */
export const fetchMissing = (path: string): Effect.Effect<void, GcError, Processes> =>
  Effect.gen(function* () {
    const { city, unavailable } = yield* attempt(() => compose(readCity(path)))
    if (unavailable.length > 0) yield* installImports(city)
  })

export interface StartRequest {
  readonly city: City
  /** To register it under. By default it keeps the one that it has. */
  readonly name?: string | undefined
  /** From `--store`. */
  readonly store?: string | undefined
  /** Whether to stop it and its sessions first. */
  readonly restart?: boolean
  /** What to do about a supervisor of another version. By default, as `auto_restart_on_drift` says. */
  readonly mismatch?: "refuse" | "allow" | undefined
}

export interface Started {
  readonly name: string
  readonly pid: number
  readonly wasRunning: boolean
  readonly warnings: ReadonlyArray<string>
}

/** The next supervisor would know nothing of a store that one command named, and would serve another. */
const refuseOtherStore = ({ home, env }: Self, { city, store }: StartRequest, offered: Variables | undefined): void => {
  if (!offered) return
  const storeWith = (variables: NodeJS.ProcessEnv, named?: string): string =>
    findWorkspace({ city: city.path, rig: undefined, store: named, cwd: process.cwd(), env: variables }).store
  const own = withSecretsFile(home, offered)
  if (storeWith({ ...own, GC_STORE_URL: env["GC_STORE_URL"] }, store) === storeWith(own)) return
  throw new Refusal(
    "invalid_argument",
    `${store ? "--store" : "GC_STORE_URL"} names another store than the city's own, which is the one that the supervisor serves. Set [storage] url in city.toml, or use "gc start --foreground".`,
  )
}

/** Refuses, or says whether to replace it. */
const isToBeReplaced = ({ build }: Self, found: Supervisor, { city, mismatch }: StartRequest): boolean => {
  if (found.build === build || mismatch === "allow") return false
  const isAllowed = new Settings(city.files).within("daemon").boolean("auto_restart_on_drift") ?? true
  if (isAllowed && mismatch !== "refuse" && !found.managed) return true
  const remedy = found.managed
    ? 'It is a service, so run "gc supervisor install --force"'
    : `Replace it by ${isAllowed ? "leaving out --no-auto-restart" : `ending process ${found.pid}`}, which leaves sessions running`
  throw new Refusal(
    "conflict",
    `the supervisor is gc ${found.build}, and this is ${build}. ${remedy}, or pass --allow-supervisor-mismatch.`,
  )
}

/** Resolves once the city is being served. If it fails after that has been tried, the supervisor keeps trying. */
export const startCity = (self: Self, request: StartRequest): Effect.Effect<Started, GcError> =>
  Effect.gen(function* () {
    const { home } = self
    const { city, restart = false } = request
    const { path } = city
    const env = offeredBy(self.env)
    const entries = yield* attempt(() => readRegistry(home))
    const name = request.name ?? entries.find((entry) => entry.path === path)?.name ?? city.name
    yield* attempt(() => (refuseTakenName(entries, { name, path }), refuseOtherStore(self, request, env)))

    const found = yield* liveSupervisor(home)
    const old = found && (yield* attempt(() => isToBeReplaced(self, found, request))) ? found : undefined
    const inherited: Handover = old ? yield* retire(home, old) : {}
    // The supervisor's own variables are for every city, so it gets none that may be meant for this one.
    const launch = launchSupervisor(self, basicsOf(self.env), { ...(env && { [path]: env }), ...inherited })
    const { pid } = found && !old ? found : yield* launch

    const answer = yield* Effect.mapError(ask(home, "start", { name, path, env, restart }), (error) =>
      error._tag === "StoreError"
        ? new Refusal("conflict", `${error.message}\nThe supervisor will keep trying. "gc stop" ends that.`)
        : error,
    )
    if (!answer) return yield* new Refusal("closed", 'the supervisor ended. See "gc supervisor logs".')
    const wasRunning = found?.cities.some((one) => one.path === path && one.state === "running") ?? false
    // Whoever starts a running city has most likely mended what kept an agent from starting.
    if (wasRunning && !restart) yield* ask(home, "reload", { path, soft: false, wait: true })
    const warnings = [
      ...(old ? [`Replaced the supervisor, which was gc ${old.build}.`] : []),
      ...(answer.hasOtherPath
        ? ['warning: the city keeps the PATH that it was started with. "gc restart" gives it this one.']
        : []),
    ]
    return { name, pid, wasRunning, warnings }
  })
