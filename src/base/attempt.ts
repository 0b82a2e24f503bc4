import * as Effect from "effect/Effect"
import { type GcError, isGcError } from "./errors.ts"

const failOrDie = (error: unknown): Effect.Effect<never, GcError> =>
  isGcError(error) ? Effect.fail(error) : Effect.die(error)

/** Lifts code that throws into an Effect: our errors become failures, anything else is a defect. */
export const attempt = <A>(body: () => A): Effect.Effect<A, GcError> =>
  Effect.suspend(() => {
    try {
      return Effect.succeed(body())
    } catch (error) {
      return failOrDie(error)
    }
  })

/** `attempt` for a promise. The signal fires when the Effect is interrupted. */
export const attemptPromise = <A>(body: (signal: AbortSignal) => Promise<A>): Effect.Effect<A, GcError> =>
  Effect.catchAll(Effect.tryPromise({ try: body, catch: (error) => error }), failOrDie)

/** `attemptPromise` for work that cleans up after its signal. An interruption waits for that. */
export const attemptToEnd = <A>(body: (signal: AbortSignal) => Promise<A>): Effect.Effect<A, GcError> =>
  Effect.suspend(() => {
    let work: Promise<A> | undefined
    return attemptPromise((signal) => (work = body(signal))).pipe(
      Effect.onInterrupt(() => Effect.promise(() => Promise.allSettled([work]))),
    )
  })
