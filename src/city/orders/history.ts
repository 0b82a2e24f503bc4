// What is left of past firings.
import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { type Bead, isClosed, outcomeOf } from "../../engine/bead.ts"
import { listBeads } from "../../engine/read/beads.ts"
import { isFiring, TRACKING_LABEL } from "../../engine/schedule/names.ts"
import type { Store } from "../../engine/store.ts"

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
