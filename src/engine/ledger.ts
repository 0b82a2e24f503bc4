import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { attemptPromise } from "../base/attempt.ts"
import { type Clock, systemClock } from "../base/clock.ts"
import type { GcError } from "../base/errors.ts"
import { Committer } from "./ledger/committer.ts"
import type { Draft } from "./ledger/draft.ts"
import { Store } from "./store.ts"
import { tracer } from "./trace.ts"
import { Watch } from "./watch.ts"

export interface LedgerService {
  readonly committer: Committer
  readonly watch: Watch
  /** The name that this process's writes carry in events. */
  readonly actor: string
}

/** Writes to the store, and word of others' writes. */
export class Ledger extends Context.Tag("gascity/Ledger")<Ledger, LedgerService>() {}

export const ledgerLayer = (options: {
  readonly actor: string
  readonly clock?: Clock | undefined
}): Layer.Layer<Ledger, never, Store> =>
  Layer.scoped(
    Ledger,
    Effect.acquireRelease(
      Effect.map(Store, (store) => {
        const committer = new Committer(store, options.clock ?? systemClock)
        const trace = process.env["GC_WORKFLOW_TRACE"]
        if (trace) committer.listeners.add(tracer(trace))
        return { committer, watch: new Watch(committer), actor: options.actor }
      }),
      ({ committer, watch }) => Effect.promise(() => committer.close().then(() => watch.close())),
    ),
  )

/** Makes a decision and stores all that it writes, or nothing. `decide` may be called more than once. */
export const commit = <A>(decide: (draft: Draft) => A): Effect.Effect<A, GcError, Ledger> =>
  Effect.flatMap(Ledger, ({ committer, actor }) => attemptPromise(() => committer.submit(actor, decide)))
