// Every general worker sweeps, soon after it starts and then hourly. Sweeps that meet do no harm.
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type GcError, messageOf } from "../../base/errors.ts"
import type { Logger } from "../../base/logger.ts"
import { commit, Ledger } from "../ledger.ts"
import type { Committer } from "../ledger/committer.ts"
import { recordRetention, type Retention } from "./policy.ts"
import { sweep } from "./sweep.ts"

export type { Retention } from "./policy.ts"

/** Time for workers that start together to record what they were told. */
const FIRST_MS = 60_000
const EVERY_MS = 3_600_000

type Pass = (signal: AbortSignal) => Promise<unknown>

/** Gives the function that stops it. */
const keepSweeping = (committer: Committer, pass: Pass, logger: Logger): (() => Promise<void>) => {
  const stop = new AbortController()
  let sweeping = Promise.resolve()
  let isQueued = false
  const once = async (): Promise<void> => {
    isQueued = false
    try {
      if (!stop.signal.aborted) await pass(stop.signal)
    } catch (error) {
      if (!stop.signal.aborted) logger.warn(`Retention will try again in an hour: ${messageOf(error)}`)
    }
  }
  const due = (): void => {
    cancel = committer.clock.after(EVERY_MS, due)
    if (!isQueued) [isQueued, sweeping] = [true, sweeping.then(once)]
  }
  let cancel = committer.clock.after(FIRST_MS, due)
  return () => {
    cancel()
    stop.abort()
    return sweeping
  }
}

/** Makes a pass on retention's timetable, until the scope closes. */
export const sweepHourly = (pass: Pass, logger: Logger): Effect.Effect<void, never, Ledger | Scope.Scope> =>
  Effect.flatMap(Ledger, ({ committer }) =>
    Effect.acquireRelease(
      Effect.sync(() => keepSweeping(committer, pass, logger)),
      (stop) => Effect.promise(stop),
    ),
  )

export const retain = (options: {
  readonly retention: Retention | undefined
  readonly logger: Logger
}): Effect.Effect<void, GcError, Ledger | Scope.Scope> =>
  Effect.gen(function* () {
    const { retention = {}, logger } = options
    const { committer } = yield* Ledger
    if (Object.keys(retention).length > 0) yield* commit((draft) => recordRetention(draft, retention))
    yield* sweepHourly((signal) => sweep(committer, retention, logger, signal), logger)
  })
