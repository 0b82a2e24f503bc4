// The commits that begin and end a session's life. Between each pair stands a job, which a successor can finish.
import { CLAIM_KEYS, Key } from "../../base/keys.ts"
import { type Bead, isClosed, isControl } from "../../engine/bead.ts"
import { updateBead } from "../../engine/beads/update.ts"
import { close } from "../../engine/flow/close.ts"
import { settle } from "../../engine/flow/settle.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { censusOf, changeCensus, setTrouble, troubleOf } from "./census.ts"
import { endNudge } from "./nudges.ts"
import {
  announce,
  type Ending,
  getSession,
  isParked,
  type Life,
  namesOf,
  putLife,
  putSession,
  type Session,
  SessionEvent,
} from "./record.ts"
import { afterFailure, type Patience } from "./trouble.ts"

/** A life shorter than this, in which nothing was done, has failed. */
export const BRIEF_LIFE_MS = 10_000

export const beginLife = (
  draft: Draft,
  session: Session,
  life: Pick<Life, "host" | "runtime" | "fingerprint" | "trigger" | "standIn">,
  resumes: boolean,
): Session =>
  putSession(draft, {
    ...session,
    epoch: session.epoch + 1,
    wake: undefined,
    // A provider keeps a conversation on the machine where it took place, and no other provider has it.
    conversation:
      resumes && session.ended?.host === life.host && session.ended.standIn === life.standIn
        ? session.conversation
        : undefined,
    life: { ...life, startedAt: draft.now, claims: 0 },
  })

export const setProven = (draft: Draft, agent: string, isProven: boolean): void => {
  if (censusOf(draft).proven.includes(agent) === isProven) return
  changeCensus(draft, ({ proven }) => ({ proven: isProven ? [...proven, agent] : proven.filter((a) => a !== agent) }))
}

/** From now on the session can claim nothing. A later request changes what comes next, unless that is a close. */
export const beginEnding = (draft: Draft, session: Session, ending: Ending): Session => {
  const [earlier, { outage }] = [session.life?.ending, ending]
  if (outage) changeCensus(draft, ({ outages }) => ({ outages: { ...outages, [outage.provider]: outage.until } }))
  return earlier?.next === "close" ? session : putLife(draft, session, { ending: { ...earlier, ...ending } })
}

/** Who has a bead once its session's life is over. A session that will be back keeps its work, but not its claim. */
const release = (draft: Draft, session: Session, bead: Bead, keeps: boolean): void => {
  const isClaimed = bead.status === "in_progress" && !isControl(bead)
  if (keeps) {
    if (CLAIM_KEYS.some((key) => key in bead.metadata)) updateBead(draft, bead.id, { unsetMetadata: CLAIM_KEYS })
    return
  }
  const heir = session.origin === "named" ? session.alias : session.origin === "pool" ? session.template : ""
  const assignee = bead.metadata[Key.routedTo] === session.template && session.origin !== "named" ? "" : heir
  if (!isClaimed && assignee === bead.assignee) return
  updateBead(draft, bead.id, { assignee, status: isClaimed ? "open" : undefined })
  if (!isClaimed) return
  const payload = { bead_id: bead.id, dead_assignee: bead.assignee, routed_to: bead.metadata[Key.routedTo] }
  draft.emit(SessionEvent.released, bead, payload, { session_id: session.id })
}

/** `assigned` are the ids of the open beads that it had when it could claim no more. */
export const releaseWork = (draft: Draft, session: Session, assigned: ReadonlyArray<string>, keeps: boolean): void => {
  for (const bead of draft.findAll(assigned))
    if (bead && !isClosed(bead) && namesOf(session).includes(bead.assignee)) release(draft, session, bead, keeps)
}

/** Of one that is not running. */
export const closeSession = (draft: Draft, session: Session, assigned: ReadonlyArray<string>, why: string): Session => {
  releaseWork(draft, session, assigned, false)
  draft.findAll(session.inbox.map(({ id }) => id))
  for (const { id, sentAt } of session.inbox)
    endNudge(draft, id, sentAt === undefined ? "dead" : "unconfirmed", "its session was closed")
  const waits = session.waits.map((wait) => (wait.state === "pending" ? { ...wait, state: "canceled" as const } : wait))
  const closed = putSession(draft, { ...getSession(draft, session.id), waits, closed: true })
  changeCensus(draft, ({ ids }) => ({ ids: ids.filter((id) => id !== session.id) }))
  close(draft, draft.get(session.id), undefined, why)
  settle(draft)
  return closed
}

/** Whether anything but work would bring a pool's session back. */
export const isExpected = ({ wake, pinned, suspended, inbox, waits }: Session): boolean =>
  Boolean(wake || pinned || suspended) || inbox.length > 0 || waits.some(({ state }) => state === "pending")

export const willClose = (session: Session, { next }: Ending): boolean =>
  next === "close" || (next === "rest" && session.origin === "pool" && !isExpected(session))

const reckon = (draft: Draft, session: Session, life: Life, ending: Ending, patience: Patience): void => {
  const { template } = session
  if (ending.fruitful) setTrouble(draft, template, undefined)
  if (ending.paced && !ending.failed)
    changeCensus(draft, ({ leftAt }) => ({ leftAt: { ...leftAt, [template]: draft.now } }))
  if (!ending.failed) return
  const before = troubleOf(censusOf(draft), template)
  const trouble = afterFailure(before, { ...life, reason: ending.reason, now: draft.now }, patience)
  setTrouble(draft, template, trouble)
  if (trouble.quarantined && trouble !== before) announce(draft, SessionEvent.quarantined, session, ending.reason)
  if (life.incarnation === undefined) setProven(draft, template, false)
}

/** `gc hook` offers no bead with this label. */
export const SET_ASIDE = "hold:session-failures"
const MOST_FAILURES = 3

/** A bead that fails one session after another would get its whole pool quarantined. Gives those that it sets aside. */
const blame = (
  draft: Draft,
  session: Session,
  assigned: ReadonlyArray<string>,
  { maxRestarts }: Patience,
): Array<string> =>
  draft.findAll(assigned).flatMap((bead) => {
    const isShared = bead?.status === "in_progress" && bead.metadata[Key.routedTo] === session.template
    if (!isShared || session.origin !== "pool" || !namesOf(session).includes(bead.assignee)) return []
    const failures = (Number(bead.metadata[Key.sessionFailures]) || 0) + 1
    const isPoison = maxRestarts > 0 && failures >= MOST_FAILURES
    updateBead(draft, bead.id, {
      setMetadata: { [Key.sessionFailures]: String(failures) },
      addLabels: isPoison ? [SET_ASIDE] : [],
    })
    return isPoison ? bead.id : []
  })

const LIVES_KEPT = 10

const pastWith = ({ past = [], epoch, conversation }: Session, life: Life, endedAt: number): Session["past"] => {
  const { host, startedAt, beads, ending } = life
  const { reason, failed = false } = ending!
  return [...past, { epoch, host, startedAt, endedAt, reason, failed, beads, conversation }].slice(-LIVES_KEPT)
}

/** Once its processes are gone. It does nothing if that life is already over, so claims are released once. Gives the beads that it sets aside. */
export const endLife = (
  draft: Draft,
  { id, epoch }: Session,
  assigned: ReadonlyArray<string>,
  patience: Patience,
): Array<string> => {
  const { life, epoch: latest } = getSession(draft, id)
  if (!life?.ending || latest !== epoch) return []
  // A warning that never arrived is not for its successor.
  if (life.warned) endNudge(draft, life.warned.nudge, "dead", "its session was stopped")
  const session = getSession(draft, id)
  const { ending } = life
  const { reason, next, failed = false } = ending
  announce(draft, ending.event ?? (failed ? SessionEvent.crashed : SessionEvent.stopped), session, reason)
  reckon(draft, session, life, ending, patience)
  const aside = failed && next === "rest" ? blame(draft, session, assigned, patience) : []
  // A conversation that cannot be resumed would otherwise fail every start.
  const forgets = next === "fresh" || (failed && life.readyAt === undefined)
  const inHand = draft.findAll(assigned).flatMap((bead) => (bead?.status === "in_progress" ? bead.id : []))
  const asleep = putSession(draft, {
    ...session,
    life: undefined,
    wake: session.wake || next === "restart" || next === "fresh",
    conversation: forgets ? undefined : session.conversation,
    ended: { reason, failed, at: draft.now, host: life.host, standIn: life.standIn },
    past: pastWith(session, { ...life, beads: [...new Set([...(life.beads ?? []), ...inHand])] }, draft.now),
  })
  if (willClose(asleep, ending)) closeSession(draft, asleep, assigned, reason)
  else
    releaseWork(
      draft,
      asleep,
      assigned,
      asleep.origin !== "pool" || isParked(asleep) || (next !== "rest" && !asleep.suspended),
    )
  return aside
}
