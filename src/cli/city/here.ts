import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { attempt } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import type { Logger } from "../../base/logger.ts"
import { readCity } from "../../city/config/city.ts"
import type { ServedCity } from "../../city/serve.ts"
import { hostOf } from "../../city/sessions/read.ts"
import type { StopRequest } from "../../city/supervisor/stop.ts"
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

/** The ways to end a city's sessions from this process. One that was never served on this machine has none. */
export const stoppersFor = (path: string, graceMs?: number): Pick<StopRequest<Globals>, "unserved" | "storeless"> => {
  const means = Effect.all({ env: Effect.succeed(process.env), graceMs: Effect.succeed(graceMs), runtimeFor: runtimes })
  const load = Effect.promise(() => import("../../city/supervisor/unserved.ts"))
  return {
    unserved: Effect.gen(function* () {
      const host = hostOf(path)
      if (host === undefined) return
      const workspace = yield* workspaceAt(path)
      yield* updating(workspace, (yield* load).stopUnserved(workspace.place.city, { ...(yield* means), host }))
    }),
    storeless: Effect.gen(function* () {
      yield* (yield* load).stopProcesses(yield* attempt(() => readCity(path)), yield* means)
    }),
  }
}
