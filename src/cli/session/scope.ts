import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { GcError } from "../../base/errors.ts"
import { runtimesIn } from "../../city/runtime/opened.ts"
import type { Services } from "../../city/sessions/stage.ts"
import type { Target } from "../../city/sessions/target.ts"
import type { Viewer } from "../../city/sessions/view.ts"
import * as argument from "../frontend/argument.ts"
import type { Globals } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller, cityWorkspace, type reading, runtimes } from "../layers.ts"

export const NAME: argument.Argument<string> = argument.required("session")
export const KEY: flag.Flag<string | undefined> = flag.text(
  "--key KEY",
  "Do it once: a repeat with this key reports the first result",
)

/** Runs an operation on the city's store, for the session that is named or else for the caller's own. */
export const withSession = <A>(
  access: typeof reading,
  { name, key }: Pick<Target, "name" | "key">,
  operation: (target: Target, viewer: Viewer) => Effect.Effect<A, GcError, Services>,
): Effect.Effect<A, GcError, Globals | Scope.Scope> =>
  Effect.gen(function* () {
    const workspace = yield* cityWorkspace
    const { place, store } = workspace
    const runtime = runtimesIn(yield* Effect.scope, yield* runtimes)
    return yield* access(
      workspace,
      operation({ place, caller, name, key }, { city: place.city, env: process.env, store, runtime }),
    )
  })
