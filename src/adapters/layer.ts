import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { attemptPromise } from "../base/attempt.ts"
import type { Clock } from "../base/clock.ts"
import { type GcError, Refusal } from "../base/errors.ts"
import { type Ledger, ledgerLayer } from "../engine/ledger.ts"
import { Processes, type ProcessesService } from "../engine/processes.ts"
import { Store } from "../engine/store.ts"
import { Queue } from "../queue/queue.ts"
import { tableQueue } from "./sql/queue.ts"
import { sqlStore } from "./sql/store.ts"
import { openSqlite } from "./sqlite/database.ts"
import type { Access } from "./sqlite/open.ts"

export interface StoreOptions {
  /** The path of a SQLite file, or `:memory:`. */
  readonly store: string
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
  const open = attemptPromise(() => {
    if (typeof store !== "string" || store === "" || /^\w+:\/\//.test(store)) {
      throw new Refusal("invalid_argument", 'The store must be the path of a SQLite file, or ":memory:".')
    }
    return openSqlite(store, access)
  })
  const services = Effect.map(
    Effect.acquireRelease(open, (database) => Effect.sync(() => database.close())),
    (database) =>
      Context.make(Store, sqlStore(database)).pipe(
        Context.add(Queue, tableQueue(database)),
        Context.add(Processes, localProcesses),
      ),
  )
  return Layer.provideMerge(ledgerLayer({ actor, clock }), Layer.scopedContext(services))
}
