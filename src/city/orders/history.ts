// What is left of past firings, and clearing it away.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { type Bead, isClosed, outcomeOf } from "../../engine/bead.ts"
import { cancelRun } from "../../engine/flow/runs.ts"
import { commit, Ledger } from "../../engine/ledger.ts"
import { listBeads, withStore } from "../../engine/read/beads.ts"
import { policyOf } from "../../engine/retention/policy.ts"
import { isFiring, orderLabel, TRACKING_LABEL } from "../../engine/schedule/names.ts"
import type { Store } from "../../engine/store.ts"
import type { City } from "../config/city.ts"
import { cityRetention } from "../retention.ts"

export interface PastFiring {
  readonly id: string
  readonly scopedName: string
  readonly name: string
  readonly rig: string | undefined
  readonly at: number
  readonly outcome: "running" | "completed" | "failed" | "canceled"
  readonly error: string | undefined
  readonly exitCode: number | undefined
  readonly stdout: string | undefined
  readonly stderr: string | undefined
  /** The root of the formula that it started, and where that was sent. */
  readonly work: string | undefined
  readonly routedTo: string | undefined
}

const OUTCOMES: Readonly<Record<string, PastFiring["outcome"]>> = { pass: "completed", canceled: "canceled" }

export const pastFiring = (root: Bead): PastFiring => {
  const { id, metadata, createdAt } = root
  const [scopedName, exitCode] = [metadata[Key.orderName]!, metadata[Key.exitCode]]
  const [name, rig] = scopedName.split(":rig:")
  return {
    id,
    scopedName,
    name: name!,
    rig,
    at: createdAt,
    outcome: isClosed(root) ? (OUTCOMES[outcomeOf(root)] ?? "failed") : "running",
    error: metadata[Key.failureReason],
    exitCode: exitCode === undefined ? undefined : Number(exitCode),
    stdout: metadata[Key.stdout],
    stderr: metadata[Key.stderr],
    work: metadata[Key.orderWork],
    routedTo: metadata[Key.executionRoutedTo],
  }
}

export interface HistoryQuery {
  /** Plain or scoped. */
  readonly name?: string | undefined
  readonly rig?: string | undefined
  /** Milliseconds since the epoch. */
  readonly since?: number | undefined
  readonly limit?: number | undefined
}

/** Newest first. */
export const readHistory = (query: HistoryQuery): Effect.Effect<Array<PastFiring>, GcError, Store> => {
  const where = (bead: Bead): boolean => {
    if (!isFiring(bead.id)) return false
    const { name, scopedName, rig } = pastFiring(bead)
    return [undefined, name, scopedName].includes(query.name) && [undefined, rig].includes(query.rig)
  }
  return Effect.map(listBeads({ labels: [TRACKING_LABEL], order: "newest", limit: query.limit, where }), (roots) =>
    roots.map(pastFiring).filter(({ at }) => at >= (query.since ?? 0)),
  )
}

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

const KEEP_LATEST = 10
const BATCH = 100

const expired = (firings: ReadonlyArray<Bead>, before: number): Array<Bead> => {
  const counts = new Map<string | undefined, number>()
  return firings.filter(isClosed).filter(({ metadata, closedAt }) => {
    const newer = counts.get(metadata[Key.orderName]) ?? 0
    counts.set(metadata[Key.orderName], newer + 1)
    return newer >= KEEP_LATEST && closedAt! < before
  })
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
    const keepMs = yield* commit((draft) => policyOf(draft, told).ephemeral)
    const old = expired(
      roots.filter(({ id }) => isFiring(id)),
      now - keepMs,
    )
    if (old.length > request.mostDeleted && !dryRun)
      return yield* new Refusal("limit_exceeded", `this would delete ${old.length} past firings. --confirm allows it.`)
    // What a worker holds is under way however long it takes, and returns by itself if that worker dies.
    const isIdle = ({ holder, updatedAt }: Bead): boolean => holder === null && updatedAt < now - request.staleMs
    const stale = yield* Effect.filter(
      roots.filter((root) => !isClosed(root)),
      ({ id }) => withStore(async (store) => (await store.beadsOfRuns([id])).every(isIdle)),
    )
    for (const { id } of dryRun ? [] : stale) yield* commit((draft) => cancelRun(draft, id))
    for (let from = 0; from < old.length && !dryRun; from += BATCH) {
      const ids = old.slice(from, from + BATCH).map(({ id }) => id)
      yield* commit((draft) => draft.each(draft.findAll(ids), (root) => root && draft.erase(root.id)))
    }
    return { canceled: stale.length, deleted: old.length }
  })
