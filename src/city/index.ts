// A city, for applications: `gascity-ts/city`. As an entry point, this is the one file here that chooses adapters.
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type EngineServices, engineLayer } from "../adapters/layer.ts"
import { cityRuntimeLayer, type Runtime, runtimeLayer } from "../adapters/runtimes/layer.ts"
import { attempt } from "../base/attempt.ts"
import { type GcError, Refusal } from "../base/errors.ts"
import { harmless, stderrLogger } from "../base/logger.ts"
import { adapt } from "../library/adapt.ts"
import { addressing } from "../library/agent.ts"
import { acquire, type Engine, type EngineOptions, openEngineOn, run, type WorkerOptions } from "../library/engine.ts"
import { checkOptions } from "../library/options.ts"
import type { RunHandle } from "../library/run.ts"
import { findAgent, readRoster } from "./config/agents.ts"
import { CITY_FILE, type Place, readCity } from "./config/city.ts"
import { cityVariables } from "./environment.ts"
import { type Orders, ordersLayer } from "./orders/service.ts"
import { cityRetention } from "./retention.ts"
import { serveCity } from "./serve.ts"
import { SLING_OPTIONS, type SlingOptions, slingRun, type Work } from "./slung-run.ts"
import { withoutCaller } from "./supervisor/environment.ts"
import { forgetOtherCity, locateNamed } from "./supervisor/locate.ts"
import { findWorkspace, ignoreStore, type Workspace } from "./workspace.ts"

export type { SlingOptions, Work }

export interface CityLayerOptions {
  /** Its directory, or its registered name. Default: `$GC_CITY`, or the city around the current directory. */
  readonly path?: string
  /** In place of the city's own: a file or a URL. */
  readonly store?: string
}

export interface CityOptions extends CityLayerOptions, Pick<EngineOptions, "workflows" | "logger" | "telemetry"> {
  /** The rig in which agents' short names are looked up, and slung text becomes beads. */
  readonly rig?: string
}

export interface Serving {
  /** Reads the config again. A bad one is refused, and the good one stays. `soft` spares sessions a restart. */
  reload(options?: {
    readonly soft?: boolean
  }): Promise<{ readonly outcome: "applied" | "no_change"; readonly revision: string }>
  /** Stops serving. With `sessions: "leave"` agents go on, and whoever serves the city next adopts them. */
  stop(options?: { readonly sessions?: "stop" | "leave" }): Promise<void>
}

/** An engine on the city's store, whose workflows may have steps for its agents. */
export interface City extends Engine {
  readonly name: string
  readonly path: string
  /** Gives work to an agent, as `gc sling` does. It resolves once the run is stored. */
  sling<Outputs = Record<string, unknown>>(
    agent: string,
    work: Work,
    options?: SlingOptions,
  ): Promise<RunHandle<Outputs>>
  /** Does in this process what the supervisor would: sessions, orders, commands and checks. Handlers need `work()`. */
  serve(options?: Omit<WorkerOptions, "commands">): Promise<Serving>
  /** Also stops serving, and leaves agents running. */
  close(): Promise<void>
}

const workspaceOf = ({ path, rig, store }: CityOptions): Workspace & { readonly place: Place } => {
  const [cwd, env] = [process.cwd(), { ...process.env }]
  const city = locateNamed(path, { city: undefined, rig: undefined, cwd, env })
  if (city === undefined)
    throw new Refusal("not_found", `There is no ${CITY_FILE} in ${resolve()} or above. Give a path.`)
  forgetOtherCity(city, env)
  const workspace = findWorkspace({ city, rig, store, cwd, env })
  ignoreStore(workspace)
  return { ...workspace, place: workspace.place! }
}

/** Opens a city's store. Its agents work once the supervisor or `serve()` serves it. */
export const openCity = async (options: CityOptions = {}): Promise<City> => {
  checkOptions("openCity", options, ["path", "rig", "store", "workflows", "logger", "telemetry"])
  const { path: _, rig, store: __, workflows: given = [], ...rest } = options
  const { place, store } = workspaceOf(options)
  const { name, path } = place.city
  const roster = readRoster(place.city)
  const addressOf = (agent: string): string => findAgent(roster, agent, rig).address
  const workflows = adapt(given, (handlers, _task, workflow) => addressing(workflow, handlers, addressOf))
  const host = { env: withoutCaller(process.env), store }
  const imposed = { retention: cityRetention(place.city), variables: cityVariables(place.city, host) }
  const logger = harmless(options.logger ?? stderrLogger)
  const [services, release] = await acquire(Layer.build(engineLayer({ store })))
  const engine = await openEngineOn(Layer.succeedContext(services), { ...rest, store, workflows }, imposed).catch(
    (error: unknown) => release().then(() => Promise.reject(error)),
  )
  const servings = new Set<Promise<readonly [unknown, () => Promise<void>]>>()
  let closing: Promise<void> | undefined

  return {
    ...engine,
    name,
    path,
    async sling(agent, work, slingOptions = {}) {
      checkOptions("sling", slingOptions, SLING_OPTIONS)
      return engine.run(
        await run(Effect.provide(slingRun({ path, rig, store, agent, work, logger }, slingOptions), services)),
      )
    },
    async serve(work = {}) {
      checkOptions("serve", work, ["concurrency", "leaseMs", "graceMs"])
      if (closing) throw new Refusal("closed", "The city is closed.")
      const how = { ...host, logger, work }
      const starting = acquire(
        Effect.provide(serveCity(readCity(path), { ...how, runtimeFor: runtimeLayer }), services),
      )
      servings.add(starting)
      const [served, leave] = await starting
      let stopping: Promise<void> | undefined
      return {
        reload: ({ soft = false } = {}) => run(served.reload({ soft })),
        stop: ({ sessions = "stop" } = {}) =>
          (stopping ??= run(sessions === "leave" ? Effect.void : served.stopSessions({})).finally(leave)),
      }
    },
    close: () =>
      (closing ??= Promise.allSettled([engine.close(), ...[...servings].map(async (one) => (await one)[1]())]).then(
        release,
      )),
  }
}

/** A city's Store, Runtime and Orders, with the engine's other services. */
export const cityLayer = (options: CityLayerOptions = {}): Layer.Layer<EngineServices | Runtime | Orders, GcError> =>
  Layer.unwrapEffect(
    attempt(() => {
      const { place, store } = workspaceOf(options)
      const orders = ordersLayer(place.city, { env: withoutCaller(process.env), store })
      return Layer.provideMerge(Layer.merge(orders, cityRuntimeLayer(place.city.path)), engineLayer({ store }))
    }),
  )
