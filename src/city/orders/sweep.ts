// Clearing away stale and old firings on request.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { type Bead, isClosed } from "../../engine/bead.ts"
import { cancelRun } from "../../engine/flow/runs.ts"
import { commit, Ledger } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { listBeads, withStore } from "../../engine/read/beads.ts"
import { expire, expiredAmong } from "../../engine/retention/expire.ts"
import { sparingLatest } from "../../engine/retention/latest.ts"
import { type Policy, policyOf } from "../../engine/retention/policy.ts"
import { batchesOf } from "../../engine/retention/sweep.ts"
import { isFiring, orderLabel, TRACKING_LABEL } from "../../engine/schedule/names.ts"
import type { Store } from "../../engine/store.ts"
import type { City } from "../config/city.ts"
import { cityRetention } from "../retention.ts"

export interface SweepRequest {
  /** Scoped names. None means all. */
  readonly orders: ReadonlyArray<string>
  readonly staleMs: number
  /** Also cancel the formulas that these orders started, where nothing has happened for that long. */
  readonly includeWork: boolean
  readonly dryRun: boolean
  /** More deletions than this are refused. */
  readonly mostDeleted: number
}

export interface Swept {
  readonly canceled: number
  readonly deleted: number
}

export const sweep = (city: City, request: SweepRequest): Effect.Effect<Swept, GcError, Store | Ledger> =>
  Effect.gen(function* () {
    const { orders, includeWork, dryRun } = request
    if (includeWork && orders.length === 0)
      return yield* new Refusal("invalid_argument", "--include-wisps needs the name of at least one order")
    const now = (yield* Ledger).committer.clock.now()
    const labels = orders.length > 0 ? [...new Set(orders)].map(orderLabel) : [TRACKING_LABEL]
    const found = yield* Effect.forEach(labels, (label) => listBeads({ labels: [label], order: "newest" }))
    const roots = found.flat().filter(({ id, runId }) => isFiring(id) || (includeWork && id === runId))
    const told = yield* attempt(() => cityRetention(city))
    const unspared = roots.filter((root) => isFiring(root.id) && isClosed(root)).flatMap(sparingLatest())
    const inBatches = <A>(
      heads: ReadonlyArray<Bead>,
      decide: (draft: Draft, ids: Array<string>, policy: Policy) => Array<A>,
    ) => Effect.forEach(batchesOf(heads), (ids) => commit((draft) => decide(draft, ids, policyOf(draft, told))))
    const old = (yield* inBatches(unspared, expiredAmong)).flat()
    if (old.length > request.mostDeleted && !dryRun)
      return yield* new Refusal("limit_exceeded", `this would delete ${old.length} past firings. --confirm allows it.`)
    // What a worker holds is under way however long it takes, and returns by itself if that worker dies.
    const isIdle = ({ holder, updatedAt }: Bead): boolean => holder === null && updatedAt < now - request.staleMs
    const stale = yield* Effect.filter(
      roots.filter((root) => !isClosed(root)),
      ({ id }) => withStore(async (store) => (await store.beadsOfRuns([id])).every(isIdle)),
    )
    for (const { id } of dryRun ? [] : stale) yield* commit((draft) => cancelRun(draft, id))
    const deleted = dryRun ? old : (yield* inBatches(old, expire)).flat()
    return { canceled: stale.length, deleted: deleted.length }
  })
