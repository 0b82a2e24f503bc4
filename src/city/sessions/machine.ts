// What to do next with one session of this machine, from its record, its work, its config and what was last seen of it.
// It is a pure function. Each rule that waits for a time says so, which is how nothing has to tick.
import { formatDuration } from "../../base/duration.ts"
import { scatter } from "../../base/ids.ts"
import { overdue } from "./deadline.ts"
import { failover, mayReturn } from "./failover.ts"
import { isExpected } from "./lifecycle.ts"
import { NUDGE_LIFE_MS } from "./nudges.ts"
import { type Drain, isRenewing, type Session, SessionEvent } from "./record.ts"
import { isNameless } from "./staffing.ts"
import {
  afterQuiet,
  betweenTurns,
  end,
  type Facts,
  isAtPrompt,
  isFresh,
  keepWatch,
  LOOK,
  markOf,
  type Move,
  type Rule,
  SECOND,
  TIMES,
  type Turn,
} from "./turn.ts"

const MOST_REMINDERS = 2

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

const drainFor = (turn: Turn): Drain["cause"] | undefined => {
  const { duty, policy, life, session, due } = turn
  if (!policy || policy.suspension) return "suspended"
  if (life.fingerprint !== policy.fingerprint || duty.surplus) return "config"
  if (mayReturn(turn)) return "quota"
  const old = life.startedAt + policy.maxAgeMs + policy.jitterMs * scatter(`${session.id}#${session.epoch}`)
  return due(Math.max(old, life.heldUntil ?? 0)) ? "age" : undefined
}

const DRAINS: Readonly<Record<Drain["cause"], string>> = {
  operator: "it was asked to drain",
  suspended: "its agent is suspended or gone",
  config: "its config has changed",
  age: "it reached its maximum age",
  quota: "its own provider's quota should be back",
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
  const isRenewal = isRenewing(life.drain)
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
  // A renewal never cuts work short. A named session keeps its work, so for it the end of a turn is safe too,
  // unless it is to change its provider and so lose its conversation.
  if (duty.claimed.length === 0) return afterQuiet(turn, TIMES.pause, stop)
  return session.origin !== "pool" && cause !== "quota" && isAtPrompt(turn)
    ? afterQuiet(turn, TIMES.pause, stop)
    : undefined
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
  const block = first(turn, failover, overdue, blockage)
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
