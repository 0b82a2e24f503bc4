// Checking a store for damage, and compacting it.
import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import { type GcError, StoreError } from "../../base/errors.ts"
import type { Workspace } from "../workspace.ts"
import { type Size, type StoreInfo, Stores } from "./stores.ts"

export interface Condition extends StoreInfo, Size {
  readonly faults: ReadonlyArray<string>
}

export const storeCondition = ({ store }: Workspace): Effect.Effect<Condition, GcError, Stores> =>
  Effect.flatMap(Stores, (stores) =>
    attemptPromise(async () => {
      const info = await stores.ping(store)
      if (!info.exists) return { ...info, bytes: 0, freeBytes: 0, faults: [] }
      return { ...info, ...(await stores.size(store)), faults: await stores.verify(store) }
    }),
  )

/** Refuses a damaged store, since rewriting it could lose what may yet be saved. */
export const compactStore = (
  workspace: Workspace,
): Effect.Effect<{ readonly before: Condition; readonly after: Size }, GcError, Stores> =>
  Effect.gen(function* () {
    const [stores, before] = [yield* Stores, yield* storeCondition(workspace)]
    if (before.faults.length > 0)
      return yield* new StoreError(`${before.name} is damaged, so it was not compacted: ${before.faults.join("\n")}`)
    if (!before.exists) return { before, after: before }
    yield* attemptPromise(() => stores.compact(workspace.store))
    return { before, after: yield* attemptPromise(() => stores.size(workspace.store)) }
  })
