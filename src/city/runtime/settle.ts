import * as Effect from "effect/Effect"

/** Like `Effect.tryPromise`, except that an interruption waits for `body` to clear up after itself. */
export const settling = <A>(body: (signal: AbortSignal) => Promise<A>): Effect.Effect<A, unknown> =>
  Effect.async((resume, signal) => {
    const done = (async () => body(signal))().then(
      (value) => resume(Effect.succeed(value)),
      (error: unknown) => resume(Effect.fail(error)),
    )
    return Effect.promise(() => done)
  })
