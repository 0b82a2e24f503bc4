import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { GcError } from "../../base/errors.ts"
import type { Logger } from "../../base/logger.ts"
import type { ServedCity } from "../../city/serve.ts"
import { hostOf } from "../../city/sessions/read.ts"
import type { Globals } from "../frontend/command.ts"
import { runtimes, servingUntilClosed, updating } from "../layers.ts"
import { workspaceAt } from "./named.ts"

/** Serves a city in this process or thread, until the scope closes. */
export const serveHere = (path: string, logger: Logger): Effect.Effect<ServedCity, GcError, Globals | Scope.Scope> =>
  Effect.gen(function* () {
    const workspace = yield* workspaceAt(path)
    const { serveCity } = yield* Effect.promise(() => import("../../city/serve.ts"))
    const options = { store: workspace.store, env: process.env, logger, runtimeFor: yield* runtimes }
    return yield* Effect.provide(serveCity(workspace.place.city, options), yield* servingUntilClosed(workspace))
  })

/** Ends a city's sessions from this process. One that was never served on this machine has none. */
export const stopHere = (path: string, graceMs: number | undefined): Effect.Effect<void, GcError, Globals> =>
  Effect.gen(function* () {
    const host = hostOf(path)
    if (host === undefined) return
    const workspace = yield* workspaceAt(path)
    const { stopUnserved } = yield* Effect.promise(() => import("../../city/supervisor/unserved.ts"))
    const options = { host, graceMs, env: process.env, runtimeFor: yield* runtimes }
    yield* updating(workspace, stopUnserved(workspace.place.city, options))
  })
