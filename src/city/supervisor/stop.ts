// Stopping a city, with or without a supervisor.
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { findSupervisor, within } from "./launch.ts"
import { unregister } from "./registry.ts"
import { ask } from "./socket.ts"

export interface StopRequest<R> {
  readonly path: string
  /** How long agents get to leave. By default, the city's `shutdown_timeout`. */
  readonly graceMs?: number | undefined
  readonly timeoutMs?: number | undefined
  /** Ends the sessions from this process, for a city that no supervisor is serving. */
  readonly unserved: Effect.Effect<void, GcError, R>
  /** Ends their processes without a word to the store. */
  readonly storeless: Effect.Effect<void, GcError, R>
}

/** Its registration goes first, so that no supervisor starts it again whatever happens next. Gives any warnings. */
export const stopCity = <R>(
  home: string,
  { path, graceMs, timeoutMs, unserved, storeless }: StopRequest<R>,
): Effect.Effect<ReadonlyArray<string>, GcError, R> =>
  Effect.gen(function* () {
    yield* unregister(home, path)
    const stopping = Effect.gen(function* () {
      const answer = (yield* findSupervisor(home)) && (yield* ask(home, "stop", { path, graceMs }))
      if (!answer?.stopped) yield* unserved
      return []
    }).pipe(
      Effect.catchTag("StoreError", ({ message }) =>
        Effect.as(storeless, [`warning: the sessions' work stays claimed until the city is started again: ${message}`]),
      ),
      Effect.mapError(
        ({ message }) => new Refusal("conflict", `${message}\nIts sessions may still be running. Run "gc stop" again.`),
      ),
    )
    const late = "the city has not stopped yet. --force does not wait for agents."
    return yield* timeoutMs ? within(stopping, timeoutMs, late) : stopping
  })
