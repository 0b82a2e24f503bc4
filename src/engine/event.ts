import type { Json } from "../base/json.ts"

export const EventType = {
  beadCreated: "bead.created",
  beadUpdated: "bead.updated",
  beadClosed: "bead.closed",
  beadDeleted: "bead.deleted",
  /** A queue worker's claim has ended without its result. */
  claimRevoked: "bead.claim_revoked",
  beadsImported: "beads.imported",
  convoyCreated: "convoy.created",
  convoyClosed: "convoy.closed",
  checkRan: "check.ran",
  runFinished: "run.finished",
  runSignaled: "run.signaled",
  runPaused: "run.paused",
  runResumed: "run.resumed",
  runRetried: "run.retried",
  stepLog: "step.log",
  stepProgress: "step.progress",
  orderFired: "order.fired",
  orderCompleted: "order.completed",
  orderFailed: "order.failed",
} as const

/** The events that other processes act on. */
export const NOTABLE: ReadonlyArray<string> = [EventType.runFinished, EventType.claimRevoked]

export const isNotable = (type: string): boolean => NOTABLE.includes(type)

export interface NewEvent {
  readonly type: string
  readonly at: number
  readonly actor: string
  readonly subject: string
  readonly runId: string | null
  readonly payload: Readonly<Record<string, Json | undefined>> | null
  /** Fields of the envelope that few events have. */
  readonly extras?: Extras | undefined
}

export interface Extras {
  readonly message?: string | undefined
  readonly step_id?: string | undefined
  readonly session_id?: string | undefined
  readonly depends_on_step_ids?: ReadonlyArray<string> | undefined
}

export interface StoredEvent extends NewEvent {
  /** Rises without gaps in what a follower sees. */
  readonly seq: number
}

export interface EventQuery {
  readonly after: number
  readonly upTo?: number | undefined
  readonly types?: ReadonlyArray<string> | undefined
  readonly runId?: string | undefined
  /** Milliseconds since the epoch. */
  readonly since?: number | undefined
  /** Only events before this time. */
  readonly until?: number | undefined
  readonly limit: number
}
