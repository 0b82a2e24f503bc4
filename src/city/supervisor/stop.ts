// Stopping a city, with or without a supervisor.
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { within } from "./launch.ts"
import { unregister } from "./registry.ts"
import { ask } from "./socket.ts"

export interface StopRequest<R> {
  readonly path: string
  /** How long agents get to leave. By default, the city's `shutdown_timeout`. */
  readonly graceMs?: number | undefined
  readonly timeoutMs?: number | undefined
  /** Ends the sessions from this process, for a city that no supervisor is serving. */
  readonly unserved: Effect.Effect<void, GcError, R>
}

/** Its registration goes first, so that no supervisor starts it again whatever happens next. */
export const stopCity = <R>(
  home: string,
  { path, graceMs, timeoutMs, unserved }: StopRequest<R>,
): Effect.Effect<void, GcError, R> =>
  Effect.gen(function* () {
    yield* unregister(home, path)
    const stopping = Effect.flatMap(ask(home, "stop", { path, graceMs }), (answer) =>
      answer?.stopped ? Effect.void : unserved,
    ).pipe(
      Effect.mapError(
        ({ message }) => new Refusal("conflict", `${message}\nIts sessions may still be running. Run "gc stop" again.`),
      ),
    )
    yield* timeoutMs
      ? within(stopping, timeoutMs, "the city has not stopped yet. --force does not wait for agents.")
      : stopping
  })
