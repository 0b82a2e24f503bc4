// The engine's services, wired to a store.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { attemptPromise } from "../base/attempt.ts"
import type { Clock } from "../base/clock.ts"
import type { GcError } from "../base/errors.ts"
import { type Ledger, ledgerLayer } from "../engine/ledger.ts"
import { Processes, type ProcessesService } from "../engine/processes.ts"
import { Store, type StoreSource } from "../engine/store.ts"
import { Queue } from "../queue/queue.ts"
import { openStore } from "./open.ts"
import type { Access } from "./sql/database.ts"
import { sqlStore } from "./sql/store.ts"

export interface StoreOptions {
  readonly store: StoreSource
  /** Default `create`. */
  readonly access?: Access | undefined
  /** The name that writes carry in events. */
  readonly actor?: string | undefined
  readonly clock?: Clock | undefined
}

export type EngineServices = Store | Queue | Ledger | Processes

/** Loaded on first use, since most commands start no process. */
const localProcesses: ProcessesService = {
  run: async (spec) => (await import("./processes/run.ts")).localProcesses.run(spec),
  end: async (tags) => (await import("./processes/run.ts")).localProcesses.end(tags),
}

/** Every service that the engine needs, on the store that the options name. */
export const engineLayer = ({
  store,
  access = "create",
  actor = "library",
  clock,
}: StoreOptions): Layer.Layer<EngineServices, GcError> => {
  const opened = Effect.acquireRelease(
    attemptPromise(() => openStore(store, access)),
    ({ database }) => Effect.promise(() => database.close()),
  )
  const services = Effect.map(opened, ({ database, queue }) =>
    Context.make(Store, sqlStore(database)).pipe(Context.add(Queue, queue), Context.add(Processes, localProcesses)),
  )
  return Layer.provideMerge(ledgerLayer({ actor, clock }), Layer.scopedContext(services))
}
