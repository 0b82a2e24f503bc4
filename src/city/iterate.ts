import * as Effect from "effect/Effect"
import { attemptPromise } from "../base/attempt.ts"
import type { GcError } from "../base/errors.ts"

/** Hands each item to `consume` until that gives false or the items end. The source's signal then fires. */
export const iterate = <A, R>(
  source: (signal: AbortSignal) => AsyncGenerator<A, void>,
  consume: (item: A) => Effect.Effect<boolean, GcError, R>,
): Effect.Effect<void, GcError, R> =>
  Effect.suspend(() => {
    const stop = new AbortController()
    const items = source(stop.signal)
    const loop = Effect.gen(function* () {
      for (;;) {
        const next = yield* attemptPromise(() => items.next())
        if (next.done || !(yield* consume(next.value))) return
      }
    })
    return Effect.ensuring(
      loop,
      Effect.promise(() => (stop.abort(), items.return())),
    )
  })
