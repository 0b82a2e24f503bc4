// Ending the sessions of a city that nothing is serving. It starts no worker, so no order fires and no agent starts.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { readRoster } from "../config/agents.ts"
import type { City } from "../config/city.ts"
import { chooseRuntime } from "../runtime/choose.ts"
import { Runtime } from "../runtime/service.ts"
import { runtimesIn } from "../runtime/opened.ts"
import type { ServeOptions } from "../serve.ts"
import { servingHosts } from "../sessions/read.ts"
import { readRules } from "../sessions/rules.ts"
import type { Services } from "../sessions/stage.ts"
import { stopAll } from "../sessions/wholesale.ts"

/** A mistake in an agent's config must not keep anyone from stopping it. */
const WITHOUT_RULES = { maxRestarts: 0, windowMs: 0, shutdownMs: 5000 }

type Means = Pick<ServeOptions, "env" | "runtimeFor"> & { readonly graceMs: number | undefined }

/** Only the store knows of sessions on a runtime that the config no longer names. */
export const stopProcesses = (city: City, { env, runtimeFor, graceMs }: Means): Effect.Effect<void, GcError> =>
  Effect.flatMap(
    attempt(() => chooseRuntime(city, env)),
    (choice) =>
      Effect.provide(
        Effect.flatMap(Runtime, (runtime) => runtime.shutdown(graceMs)),
        runtimeFor(choice),
      ),
  ).pipe(Effect.catchTag("RuntimeError", ({ message }) => new Refusal("conflict", message)))

export const stopUnserved = (
  city: City,
  { host, env, runtimeFor, graceMs }: Means & { readonly host: string },
): Effect.Effect<void, GcError, Services> =>
  Effect.gen(function* () {
    if ((yield* servingHosts).some((other) => other.host === host))
      return yield* new Refusal(
        "conflict",
        'an application, "gc start --foreground" or a supervisor with another GC_HOME is serving the city. End that first.',
      )
    const rules = yield* Effect.orElseSucceed(
      attempt(() => readRules(readRoster(city), () => "")),
      () => WITHOUT_RULES,
    )
    const runtime = runtimesIn(yield* Effect.scope, runtimeFor)
    return yield* stopAll({ host, env, runtime, config: () => ({ roster: { city }, rules }) }, graceMs)
  }).pipe(Effect.scoped)
