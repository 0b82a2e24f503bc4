// What to do next with one session of this machine, from its record, its work, its config and what was last seen of it.
// It is a pure function. Each rule that waits for a time says so, which is how nothing has to tick.
import { formatDuration } from "../../base/duration.ts"
import { scatter } from "../../base/ids.ts"
import type { Reading } from "../launch/index.ts"
import { BRIEF_LIFE_MS, isExpected } from "./lifecycle.ts"
import { type Fate, NUDGE_LIFE_MS } from "./nudges.ts"
import { type Drain, type Ending, type Letter, type Life, type Session, SessionEvent } from "./record.ts"
import type { Policy, Rules } from "./rules.ts"
import { type Duty, isNameless } from "./staffing.ts"

export type Sight = { readonly at: number } & (
  | { readonly state: "running"; readonly activeAt: number; readonly reading: Reading }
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
}

export type Move =
  | { readonly kind: "look" | "adopt" | "stop" | "greet" | "escalate" }
  | { readonly kind: "remind"; readonly again: boolean }
  | { readonly kind: "deliver"; readonly letter: Letter }
  | { readonly kind: "giveUp"; readonly letter: Letter; readonly fate: Fate; readonly reason: string }
  | { readonly kind: "note"; readonly change: Partial<Life>; readonly event?: string; readonly reason: string }
  | { readonly kind: "end"; readonly ending: Ending }
  | { readonly kind: "close"; readonly reason: string }

const SECOND = 1000
const TIMES = {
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
const MOST_REMINDERS = 2

const LOOK: Move = { kind: "look" }
const end = (reason: string, next: Ending["next"], more: Partial<Ending> = {}): Move => ({
  kind: "end",
  ending: { reason, next, ...more },
})

/** Changes whenever the session takes or finishes work. */
export const markOf = (life: Life, { claimed }: Duty): string => `${life.claims}:${claimed.length}`

interface Turn extends Facts {
  readonly session: Session
  readonly life: Life
  readonly sight: Sight | undefined
  /** Whether a time has come. If not, the session is considered again when it does. */
  readonly due: (time: number) => boolean
}

/** How a life that ends by itself has gone. One that ends at once, again and again, must not become a storm. */
const departure = (
  { life, duty, policy, session, now }: Turn,
  reason: string,
  how: "crash" | "exit" | "word",
): Move => {
  const { trigger, current, claims, startedAt } = life
  const isLeft = trigger !== undefined && [...duty.claimed, ...duty.waiting].includes(trigger)
  const unfinished = duty.claimed.length + Number(current !== undefined && duty.waiting.includes(current))
  const fruitful = claims > unfinished || (trigger !== undefined && !isLeft)
  if (how === "crash") return end(reason, "rest", { failed: true, fruitful })
  // Of work that only a scale_check knows, nothing shows whether a program that exits has done it.
  const isWanted = duty.waiting.some((id) => how === "word" || !isNameless(id)) && !policy?.oneShot
  const isMissed =
    session.inbox.some(({ mode }) => mode !== "queue") ||
    (duty.kept && session.origin === "named" && how === "exit" && !policy?.oneShot)
  const wasAsked = life.drain !== undefined || (session.lastNudgeAt ?? 0) > startedAt
  const least = isLeft ? TIMES.earnest : isWanted || isMissed ? TIMES.brief : 0
  const failed = !fruitful && !wasAsked && now - startedAt < least
  // One that says it is done for now, with work in hand, means to go on with that.
  const next = how === "word" && duty.claimed.length > 0 && !failed ? "sleep" : "rest"
  const said = failed ? `${reason} without doing its work` : reason
  return end(said, next, { failed, fruitful, paced: duty.kept && !fruitful, event: SessionEvent.stopped })
}

const lastStir = ({ life, session, notes, sight }: Turn): number =>
  Math.max(
    life.startedAt,
    session.lastNudgeAt ?? 0,
    notes.stirredAt,
    notes.told?.at ?? 0,
    sight?.state !== "running" ? 0 : sight.reading.kind === "busy" ? sight.at : sight.activeAt,
  )

const isAtPrompt = ({ sight }: Turn): boolean => sight?.state === "running" && sight.reading.kind === "ready"

const isFresh = ({ sight, now }: Turn): boolean => sight !== undefined && now - sight.at < TIMES.fresh

/** The move, once a look has shown that nothing has stirred for this long. */
const afterQuiet = (turn: Turn, millis: number, move: Move): Move | undefined => {
  const at = Math.max(lastStir(turn) + Math.max(millis, TIMES.fresh), turn.life.heldUntil ?? 0)
  return !turn.due(at) ? undefined : isFresh(turn) ? move : LOOK
}

/** Looks often just after `since`, and ever less often from then on. */
const keepWatch = ({ sight, due }: Turn, since: number, least: number, most: number): Move | undefined => {
  const seen = Math.max(sight?.at ?? 0, since)
  return due(seen + Math.min(Math.max((seen - since) / 2, least), most)) ? LOOK : undefined
}

/** The move, once a look has shown that typing would not cut into a turn. */
const betweenTurns = (turn: Turn, since: number, move: Move): Move | undefined => {
  if (turn.sight?.state === "running" && turn.sight.reading.kind === "busy")
    return keepWatch(turn, since, SECOND / 4, 5 * SECOND)
  return isFresh(turn) ? move : LOOK
}

type Rule = (turn: Turn) => Move | undefined

/** A runtime that does not answer says nothing about the agent, so nothing is done on its word. */
const uncertainty: Rule = (turn) => {
  const { sight, life } = turn
  const unknown = sight?.state === "unknown" ? sight.reason : undefined
  if (!sight) return life.unknown === undefined ? undefined : LOOK
  if ((unknown === undefined) !== (life.unknown === undefined))
    return { kind: "note", change: { unknown }, reason: unknown ?? "its runtime answers again" }
  return unknown !== undefined && turn.due(sight.at + 2 * SECOND) ? LOOK : undefined
}

const blockage: Rule = (turn) => {
  const { sight, life, now } = turn
  if (sight?.state !== "running") return life.blocked && LOOK
  const reason = sight.reading.kind === "blocked" ? sight.reading.reason : undefined
  if (reason !== life.blocked?.reason)
    return reason === undefined
      ? { kind: "note", change: { blocked: undefined }, event: SessionEvent.updated, reason: "it is no longer blocked" }
      : { kind: "note", change: { blocked: { reason, since: now } }, event: SessionEvent.blocked, reason }
  if (!life.blocked) return undefined
  if (!life.blocked.told && turn.due(life.blocked.since + TIMES.escalate)) return { kind: "escalate" }
  const mayPass = /login|log in|quota/.test(life.blocked.reason)
  const retry = mayPass ? afterQuiet(turn, TIMES.retry, end("it has been blocked for long", "restart")) : undefined
  return retry ?? keepWatch(turn, life.blocked.since, SECOND / 2, 15 * SECOND)
}

const readiness: Rule = (turn) => {
  const { sight, life, readyMs } = turn
  const shows = sight?.state === "running" && (sight.reading.kind === "ready" || sight.reading.kind === "busy")
  if (shows || turn.due(life.startedAt + readyMs)) return isFresh(turn) ? { kind: "greet" } : LOOK
  return keepWatch(turn, life.startedAt, SECOND / 10, SECOND)
}

const mail: Rule = (turn) => {
  const waiting = turn.session.inbox.filter(({ sentAt }) => sentAt === undefined)
  const urgent = waiting.find(
    ({ mode, at }) => mode === "immediate" || mode === "interrupt" || turn.due(at + TIMES.busy),
  )
  if (urgent) return isFresh(turn) ? { kind: "deliver", letter: urgent } : LOOK
  return waiting[0] && betweenTurns(turn, waiting[0].at, { kind: "deliver", letter: waiting[0] })
}

const drainFor = ({ duty, policy, life, session, due }: Turn): Drain["cause"] | undefined => {
  if (!policy || policy.suspension) return "suspended"
  if (life.fingerprint !== policy.fingerprint || duty.surplus) return "config"
  const old = life.startedAt + policy.maxAgeMs + policy.jitterMs * scatter(`${session.id}#${session.epoch}`)
  return due(Math.max(old, life.heldUntil ?? 0)) ? "age" : undefined
}

const DRAINS: Readonly<Record<Drain["cause"], string>> = {
  operator: "it was asked to drain",
  suspended: "its agent is suspended or gone",
  config: "its config has changed",
  age: "it reached its maximum age",
}

/** A draining session is given no new work. It is stopped when it says it is done, or at a safe point. */
const draining: Rule = (turn) => {
  const { life, duty, policy, session, now, due } = turn
  const cause = life.drain?.cause === "operator" ? "operator" : drainFor(turn)
  if (cause !== life.drain?.cause)
    return cause
      ? { kind: "note", change: { drain: { cause, since: now } }, event: SessionEvent.draining, reason: DRAINS[cause] }
      : { kind: "note", change: { drain: undefined }, event: SessionEvent.undrained, reason: "it is wanted again" }
  if (!life.drain) return undefined
  const isRenewal = cause === "config" || cause === "age"
  const next = !policy ? "close" : isRenewal && session.origin !== "pool" ? "restart" : "rest"
  const stop = end(DRAINS[life.drain.cause], next, cause === "age" ? { event: SessionEvent.maxAgeKilled } : {})
  const since = Math.max(life.drain.since, session.lastNudgeAt ?? 0)
  if (life.acked) return stop
  if (!isRenewal)
    return due(since + (policy?.drainMs ?? 0))
      ? stop
      : duty.claimed.length > 0
        ? undefined
        : afterQuiet(turn, TIMES.pause, stop)
  // A renewal never cuts work short. A named session keeps its work, so for it the end of a turn is safe too.
  if (duty.claimed.length === 0) return afterQuiet(turn, TIMES.pause, stop)
  return session.origin !== "pool" && isAtPrompt(turn) ? afterQuiet(turn, TIMES.pause, stop) : undefined
}

const leaving: Rule = (turn) => {
  const { life, duty, session, policy } = turn
  if (!life.acked) return undefined
  // A watchdog that starts afresh each time leaves on purpose.
  const isWatchdog = life.acked === "done" && session.origin === "named" && !policy?.resumes
  // Its successor would find no more to do than it has.
  if (duty.kept && life.claims === 0 && !isWatchdog)
    return { kind: "note", change: { acked: undefined }, reason: "it is kept running" }
  return departure(turn, "it said that it was done", "word")
}

const reminding: Rule = (turn) => {
  const { duty, life, notes, rules, session } = turn
  const { told } = notes
  if (duty.offered.length === 0 || life.drain || (turn.policy?.oneShot && life.claims > 0)) return undefined
  const isFree = duty.claimed.length === 0
  const isNews =
    !told || duty.offered.some((id) => !told.ids.includes(id)) || (isFree && told.mark !== markOf(life, duty))
  if (isNews) return betweenTurns(turn, told?.at ?? life.startedAt, { kind: "remind", again: false })
  if (!isFree) return undefined
  if (told.count < MOST_REMINDERS) return afterQuiet(turn, rules.startupMs, { kind: "remind", again: true })
  // A person may be talking to any other kind, and it holds no place that a new session could take.
  if (session.origin !== "pool") return undefined
  return afterQuiet(turn, rules.startupMs, end("it did not take its work", "rest", { failed: true }))
}

const idleness: Rule = (turn) => {
  const { duty, life, policy, rules, session, crowded } = turn
  if (!policy) return undefined
  const isFree = duty.claimed.length === 0
  const isChat = session.origin === "manual"
  const patience = Math.min(
    policy.sleepAfterMs === Infinity && session.origin === "pool" ? TIMES.linger : policy.sleepAfterMs,
    isChat ? rules.chatIdleMs : !crowded ? Infinity : isAtPrompt(turn) ? 2 * TIMES.fresh : TIMES.crowd,
  )
  const maySleep =
    isFree && !duty.kept && duty.offered.length === 0 && (!isChat || turn.due(session.createdAt + rules.chatGraceMs))
  const silence = Math.min(policy.idleTimeoutMs, isFree ? (duty.kept ? rules.stallMs : Infinity) : rules.claimStallMs)
  const fruitful = life.claims > duty.claimed.length
  if (maySleep && patience <= silence)
    return afterQuiet(turn, patience, end("it had nothing to do", "rest", { fruitful }))
  if (silence === Infinity) return undefined
  const reason = `it was silent for ${formatDuration(silence)}`
  return afterQuiet(turn, silence, end(reason, "rest", { event: SessionEvent.idleKilled, fruitful }))
}

/** A login or quota screen can come at any time, so a session that should be working is looked at now and then. */
const watching: Rule = (turn) => {
  const { duty, life, notes, session } = turn
  const since = Math.max(life.startedAt, notes.told?.at ?? 0, session.lastNudgeAt ?? 0)
  const isAtWork = duty.claimed.length + duty.offered.length > 0 || (turn.sight?.at ?? 0) < since + TIMES.pause
  return isAtWork ? keepWatch(turn, since, 2 * SECOND, 60 * SECOND) : undefined
}

const first = (turn: Turn, ...rules: ReadonlyArray<Rule>): Move | undefined =>
  rules.reduce<Move | undefined>((move, rule) => move ?? rule(turn), undefined)

const whileAlive: Rule = (turn) => {
  const { life, sight, session } = turn
  if (life.ending) return { kind: "stop" }
  if (life.incarnation === undefined) return { kind: "adopt" }
  if (sight?.state === "gone") {
    // With no code it was killed, or its machine went down. That is the agent's failure only if it keeps happening.
    const how = sight.code === undefined ? "it was killed" : sight.code ? `it exited with ${sight.code}` : "it exited"
    return departure(
      turn,
      sight.code ? `${how}${sight.lastWords && `: ${sight.lastWords}`}` : how,
      sight.code ? "crash" : "exit",
    )
  }
  const doubt = uncertainty(turn)
  if (doubt || life.unknown !== undefined) return doubt
  const block = blockage(turn)
  // Nothing is typed at a dialog, where it would be taken for an answer.
  if (block || life.blocked) return block ?? draining(turn)
  if (life.readyAt === undefined) return first(turn, draining, leaving, readiness)
  const owesReply = session.inbox.some(({ mode }) => mode !== "queue")
  return owesReply ? mail(turn) : first(turn, draining, leaving, mail, reminding, idleness, watching)
}

const whileAsleep = (session: Session, { policy, duty }: Facts): Move | undefined => {
  if (!policy) return { kind: "close", reason: "it is no longer in the config" }
  const isSpare = session.origin === "pool" && !isExpected(session) && duty.claimed.length + duty.offered.length === 0
  return isSpare ? { kind: "close", reason: "it had nothing to do" } : undefined
}

const staleLetter = ({ inbox }: Session, due: Turn["due"]): Move | undefined => {
  const letter = inbox.find(({ at, sentAt }) => due(sentAt === undefined ? at + NUDGE_LIFE_MS : sentAt + TIMES.sending))
  if (!letter) return undefined
  return letter.sentAt === undefined
    ? {
        kind: "giveUp",
        letter,
        fate: "dead",
        reason: `its session did not take it in ${formatDuration(NUDGE_LIFE_MS)}`,
      }
    : { kind: "giveUp", letter, fate: "unconfirmed", reason: "whoever was sending it stopped before the end" }
}

/** With no move, nothing changes by time alone before `until`. */
export const decide = (session: Session, facts: Facts): { readonly move: Move | undefined; readonly until: number } => {
  let until = Infinity
  const due = (time: number): boolean => {
    if (time > facts.now) until = Math.min(until, time)
    return time <= facts.now
  }
  const { life } = session
  const move =
    staleLetter(session, due) ??
    (life ? whileAlive({ ...facts, session, life, sight: facts.notes.sight, due }) : whileAsleep(session, facts))
  return { move, until }
}
