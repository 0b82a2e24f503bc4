// What the state machine's rules are given and may answer, and the ways of waiting that they share.
import type { Reading } from "../launch/index.ts"
import type { Outages } from "./census.ts"
import type { Timing } from "./demand.ts"
import { BRIEF_LIFE_MS } from "./lifecycle.ts"
import type { Fate } from "./nudges.ts"
import type { Ending, Letter, Life, Session } from "./record.ts"
import type { Policy, Rules } from "./rules.ts"
import type { Duty } from "./staffing.ts"

export type Sight = { readonly at: number } & (
  | {
      readonly state: "running"
      readonly activeAt: number
      readonly reading: Reading
      readonly resetsAt?: number | undefined
    }
  | { readonly state: "gone"; readonly code: number | undefined; readonly lastWords: string }
  | { readonly state: "unknown"; readonly reason: string }
)

/** What is remembered of a life only while this process runs. Losing it costs a look, or a second reminder. */
export interface Notes {
  sight?: Sight
  /** When it was last told of work, what was waiting then, and how many times in a row. */
  told?: { readonly at: number; readonly ids: ReadonlyArray<string>; readonly mark: string; readonly count: number }
  /** When it was last known to be at work without a word. */
  stirredAt: number
  /** Its mark at that time. */
  mark?: string
}

export interface Facts {
  readonly now: number
  readonly rules: Rules
  /** Absent if its agent, or its name, has left the config. */
  readonly policy: Policy | undefined
  readonly duty: Duty
  readonly notes: Readonly<Notes>
  /** Another session is waiting for its place. */
  readonly crowded: boolean
  /** How long its program takes to be ready, if its screen does not say so sooner. */
  readonly readyMs: number
  readonly outages?: Outages | undefined
  /** By bead. */
  readonly timings?: ReadonlyMap<string, Timing>
}

export type Move =
  | { readonly kind: "look" | "adopt" | "stop" | "greet" | "escalate" }
  | { readonly kind: "remind"; readonly again: boolean }
  | { readonly kind: "deliver"; readonly letter: Letter }
  | { readonly kind: "giveUp"; readonly letter: Letter; readonly fate: Fate; readonly reason: string }
  | {
      readonly kind: "note"
      readonly change: Partial<Life>
      readonly event?: string
      readonly reason: string
      readonly nudge?: { readonly id: string; readonly text: string }
    }
  | { readonly kind: "end"; readonly ending: Ending }
  | { readonly kind: "close"; readonly reason: string }

export const SECOND = 1000
export const TIMES = {
  /** A sight older than this is no ground for typing or stopping. */
  fresh: SECOND,
  /** The silence that shows a session to be between two turns. */
  pause: 10 * SECOND,
  /** How long a pool's session waits for more work. */
  linger: 60 * SECOND,
  /** After this, a nudge that waits for a turn to end is typed anyway. */
  busy: 300 * SECOND,
  /** After this, whoever began to send a nudge must have died. */
  sending: 30 * SECOND,
  escalate: 300 * SECOND,
  brief: BRIEF_LIFE_MS,
  /** A life shorter than this has failed if it leaves behind the very work that it was started for. */
  earnest: 300 * SECOND,
  /** How long a session whose screen does not show its prompt may keep a place that another needs. */
  crowd: 30 * SECOND,
  /** A quota or a login may be good again, and the screen would not say so. */
  retry: 1800 * SECOND,
} as const

export const LOOK: Move = { kind: "look" }
export const end = (reason: string, next: Ending["next"], more: Partial<Ending> = {}): Move => ({
  kind: "end",
  ending: { reason, next, ...more },
})

/** Changes whenever the session takes or finishes work. */
export const markOf = (life: Life, { claimed }: Duty): string => `${life.claims}:${claimed.length}`

export interface Turn extends Facts {
  readonly session: Session
  readonly life: Life
  readonly sight: Sight | undefined
  /** Whether a time has come. If not, the session is considered again when it does. */
  readonly due: (time: number) => boolean
}

const lastStir = ({ life, session, notes, sight }: Turn): number =>
  Math.max(
    life.startedAt,
    session.lastNudgeAt ?? 0,
    notes.stirredAt,
    notes.told?.at ?? 0,
    sight?.state !== "running" ? 0 : sight.reading.kind === "busy" ? sight.at : sight.activeAt,
  )

export const isAtPrompt = ({ sight }: Turn): boolean => sight?.state === "running" && sight.reading.kind === "ready"

export const isFresh = ({ sight, now }: Turn): boolean => sight !== undefined && now - sight.at < TIMES.fresh

/** The move, once a look has shown that nothing has stirred for this long. */
export const afterQuiet = (turn: Turn, millis: number, move: Move): Move | undefined => {
  const at = Math.max(lastStir(turn) + Math.max(millis, TIMES.fresh), turn.life.heldUntil ?? 0)
  return !turn.due(at) ? undefined : isFresh(turn) ? move : LOOK
}

/** Looks often just after `since`, and ever less often from then on. */
export const keepWatch = ({ sight, due }: Turn, since: number, least: number, most: number): Move | undefined => {
  const seen = Math.max(sight?.at ?? 0, since)
  return due(seen + Math.min(Math.max((seen - since) / 2, least), most)) ? LOOK : undefined
}

/** The move, once a look has shown that typing would not cut into a turn. */
export const betweenTurns = (turn: Turn, since: number, move: Move): Move | undefined => {
  if (turn.sight?.state === "running" && turn.sight.reading.kind === "busy")
    return keepWatch(turn, since, SECOND / 4, 5 * SECOND)
  return isFresh(turn) ? move : LOOK
}

export type Rule = (turn: Turn) => Move | undefined
