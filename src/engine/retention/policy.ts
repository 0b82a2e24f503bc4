// How long things are kept. Each worker is told for itself, and the store remembers the last that any was told.
// The longer of the two counts, so a worker that was told nothing deletes no work, and nothing that another must keep.
import { isDeepStrictEqual } from "node:util"
import { parseDuration } from "../../base/duration.ts"
import type { Bead } from "../bead.ts"
import type { Draft } from "../ledger/draft.ts"
import { findOwn, putOwn } from "../own.ts"

/** Milliseconds from when a thing ended. */
export interface Policy {
  readonly events: number
  /** Ephemeral runs, which is what the history of orders is. */
  readonly ephemeral: number
  /** Ephemeral beads, and runs that are only a root. */
  readonly wisps: number
  readonly runs: number
  /** Beads outside any run. */
  readonly beads: number
}

export type Retention = Partial<Policy>

const HOUR = 3_600_000
const WEEK = 7 * 24 * HOUR
/** The log also holds each commit's token, which a process needs for as long as it may be missing the reply. */
export const SHORTEST_FOR_EVENTS: number = HOUR
export const FOREVER: number = Number.MAX_SAFE_INTEGER
const DEFAULTS: Policy = { events: 2 * WEEK, ephemeral: WEEK, wisps: WEEK, runs: FOREVER, beads: FOREVER }
export const KINDS = Object.keys(DEFAULTS) as ReadonlyArray<keyof Policy>

export type Kind = Exclude<keyof Policy, "events">

/** Which setting a plain bead or a root comes under. */
export const kindOf = ({ details, step }: Bead): Kind => {
  if (step === null) return details.ephemeral ? "wisps" : "beads"
  return details.ephemeral ? "ephemeral" : step.action.kind === "work" ? "wisps" : "runs"
}

/** The milliseconds in a setting, or else what is wrong with it, to follow its name. */
export const parseAge = (kind: keyof Policy, given: unknown): number | string => {
  const age = given === "forever" ? FOREVER : typeof given === "string" ? parseDuration(given) : given
  if (typeof age !== "number" || !(age > 0)) return 'must be a duration above zero, such as "30d", or "forever"'
  return kind === "events" && age < SHORTEST_FOR_EVENTS ? "must be at least 1h" : Math.min(Math.ceil(age), FOREVER)
}

const RECORD = "gc:retention"

const recorded = (draft: Draft): Retention => findOwn<Retention>(draft, RECORD)?.state ?? {}

export const recordRetention = (draft: Draft, told: Retention): void => {
  const state = { ...recorded(draft), ...told }
  if (!isDeepStrictEqual(state, recorded(draft))) putOwn(draft, RECORD, { id: RECORD, state, alarm: null })
}

export const policyOf = (draft: Draft, told: Retention): Policy => {
  const stored = recorded(draft)
  const age = (kind: keyof Policy): number => Math.max(told[kind] ?? DEFAULTS[kind], stored[kind] ?? 0)
  return {
    events: age("events"),
    ephemeral: age("ephemeral"),
    wisps: age("wisps"),
    runs: age("runs"),
    beads: age("beads"),
  }
}
