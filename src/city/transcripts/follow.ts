import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import { Ledger } from "../../engine/ledger.ts"
import type { Store } from "../../engine/store.ts"
import type { City } from "../config/city.ts"
import { readSession } from "../sessions/read.ts"
import type { Session } from "../sessions/record.ts"
import type { Entry } from "./format.ts"
import { openTranscript } from "./index.ts"

/** Shows the last entries and then each new one, through restarts and new conversations, until the session is closed. */
export const followTranscript = (
  city: City,
  { id }: Session,
  env: NodeJS.ProcessEnv,
  tail: number,
  show: (entries: ReadonlyArray<Entry>) => Effect.Effect<void>,
): Effect.Effect<void, GcError, Store | Ledger> =>
  Effect.gen(function* () {
    const { watch } = yield* Ledger
    const stirred = yield* Effect.makeLatch(true)
    const wake = (): void => stirred.unsafeOpen()
    const reader = openTranscript(city, env, wake)
    yield* Effect.acquireRelease(
      attemptPromise(() => watch.add({ foreign: wake, local: wake })),
      (remove) => Effect.sync(() => (remove(), reader.close())),
    )
    for (let most = tail; ; most = 0) {
      yield* Effect.zipRight(stirred.await, stirred.close)
      const session = yield* readSession(id)
      if (!session) return
      yield* show((yield* attemptPromise(() => reader.next(session, most)))?.entries ?? [])
      if (session.closed) return
    }
  }).pipe(Effect.scoped)
