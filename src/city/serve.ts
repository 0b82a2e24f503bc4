// Serving one city on this machine: its queue worker, its orders, its sessions and its services.
import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import type * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { attempt } from "../base/attempt.ts"
import { type GcError, Refusal } from "../base/errors.ts"
import type { Logger } from "../base/logger.ts"
import { commit } from "../engine/ledger.ts"
import type { WorkOptions } from "../engine/work.ts"
import type { City } from "./config/city.ts"
import { Orders, ordersLayer } from "./orders/service.ts"
import { runtimesIn } from "./runtime/opened.ts"
import type { Runtime, RuntimeChoice } from "./runtime/service.ts"
import { keepServices } from "./services/keeper.ts"
import { changeCensus } from "./sessions/census.ts"
import { conduct, type Conductor } from "./sessions/conductor.ts"
import { followConfig } from "./sessions/config.ts"
import { acceptDrift, applyLive, stopAll } from "./sessions/wholesale.ts"
import { runHook } from "./sessions/probes.ts"
import { HOST_SKILL, makeHost, servingHosts } from "./sessions/read.ts"
import type { Services, Stage } from "./sessions/stage.ts"
import { reapWorktrees } from "./worktrees/index.ts"

export interface ServeOptions {
  /** The store's path or URL, for the commands that agents run. */
  readonly store: string
  readonly env: NodeJS.ProcessEnv
  readonly logger: Logger
  readonly runtimeFor: (choice: RuntimeChoice) => Layer.Layer<Runtime>
  readonly work?: WorkOptions | undefined
}

export interface ServedCity {
  /** Fails, and changes nothing, if the config is bad. It also gives every agent that has been failing another try. */
  reload(options: {
    readonly soft: boolean
  }): Effect.Effect<{ readonly outcome: "applied" | "no_change"; readonly revision: string }, GcError>
  /** Stops this machine's sessions for good. Closing the scope alone leaves them running, to be adopted. */
  stopSessions(options: { readonly graceMs?: number | undefined }): Effect.Effect<void, GcError>
}

/** Until the scope closes. It is refused while another process on this machine serves the city. */
export const serveCity = (
  city: City,
  options: ServeOptions,
): Effect.Effect<ServedCity, GcError, Services | Scope.Scope> =>
  Effect.gen(function* () {
    const { store, env, logger } = options
    const services = yield* Effect.context<Services>()
    const [host, instance] = [yield* attempt(() => makeHost(city.path)), randomUUID()]
    const alone = Effect.filterOrFail(
      servingHosts,
      (hosts) => hosts.every((other) => other.host !== host || other.instance === instance),
      () => new Refusal("conflict", `another process on this machine is serving ${city.path}.`),
    )
    yield* alone
    const runtime = runtimesIn(yield* Scope.fork(yield* Effect.scope, ExecutionStrategy.sequential), options.runtimeFor)
    let conductor: Conductor | undefined
    let wakeKeeper = (): void => {}
    const config = yield* followConfig(city.path, env, logger, (before) =>
      Effect.suspend(() => {
        conductor?.wake()
        wakeKeeper()
        return conductor ? Effect.provide(applyLive(stage, before, conductor.sessions()), services) : Effect.void
      }),
    )
    const stage: Stage = { host, store, env, logger, runtime, config: config.current }
    const orders = yield* Effect.provide(Orders, ordersLayer(city, { store, env }))
    yield* orders.work({ logger, ...options.work, badges: { [HOST_SKILL]: [host, instance] } })
    // Two that began at once each see the other now.
    yield* alone
    let [isStopping, reported] = [false, config.current().revision]
    const { sessions } = (conductor = yield* conduct(stage, () => !isStopping && config.isSettled()))
    for (const agent of config.current().roster.agents) yield* Effect.forkScoped(runHook(stage, agent, "on_boot"))
    const inUse = (): Array<string> => sessions().flatMap(({ workDir }) => workDir ?? [])
    yield* Effect.forkScoped(reapWorktrees({ city: () => config.current().roster.city, inUse, logger }))
    wakeKeeper = yield* keepServices({ store, env, logger, roster: () => config.current().roster })
    const say = (type: string) => Effect.ignore(commit((draft) => draft.emit(type, { id: "", runId: null })))
    yield* Effect.acquireRelease(say("controller.started"), () =>
      Effect.timeoutOption(Effect.interruptible(say("controller.stopped")), 1000),
    )
    return {
      reload: ({ soft }) =>
        Effect.gen(function* () {
          const { revision } = yield* config.reload
          if (soft) yield* acceptDrift(stage)
          yield* commit((draft) => changeCensus(draft, () => ({ troubles: {} })))
          const outcome = revision === reported ? ("no_change" as const) : ("applied" as const)
          reported = revision
          return { outcome, revision }
        }).pipe(Effect.provide(services)),
      stopSessions: ({ graceMs }) =>
        Effect.suspend(() => {
          isStopping = true
          return Effect.provide(stopAll(stage, graceMs), services)
        }),
    }
  })
