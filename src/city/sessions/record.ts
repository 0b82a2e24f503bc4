// A session as it is stored: a bead that scripts can read, with a record of its state and of all that is asked of it.
// Commands only write here. Their commit wakes the process that serves the city, which does the rest.
import { Refusal } from "../../base/errors.ts"
import { type Bead, revise } from "../../engine/bead.ts"
import type { NewEvent } from "../../engine/event.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import type { RuntimeChoice } from "../runtime/service.ts"
import type { Source } from "../transcripts/source.ts"

export const SESSION = "session"
export const SESSION_LABEL = "gc:session"

export interface Identity {
  /** The address of its agent. */
  readonly template: string
  /** A pool's session is closed when it has nothing to do. The others sleep, and keep their work and their name. */
  readonly origin: "pool" | "named" | "manual"
  /** Its address for mail and work. */
  readonly alias: string
  /** What its runtime calls it. */
  readonly name: string
}

/** Why a life is ending, and what comes after it. */
export interface Ending {
  readonly reason: string
  /** `rest` closes a pool's session, and puts any other to sleep. `fresh` is a restart with a new conversation. */
  readonly next: "rest" | "sleep" | "restart" | "fresh" | "close"
  readonly event?: string | undefined
  /** It counts towards its agent's quarantine. */
  readonly failed?: boolean | undefined
  /** It got work done, so earlier failures are forgiven. */
  readonly fruitful?: boolean | undefined
  /** For a while, none of its agent's sessions is started only to be kept running. */
  readonly paced?: boolean | undefined
  readonly graceMs?: number | undefined
  /** Its provider has run out of quota. */
  readonly outage?: { readonly provider: string; readonly until: number } | undefined
}

export interface Drain {
  /** `operator` is a person's request, which holds whatever the config says. */
  readonly cause: "operator" | "suspended" | "config" | "age" | "quota"
  readonly since: number
}

/** Whether it drains only to be replaced by a fresh life. */
export const isRenewing = ({ cause }: Drain): boolean => cause === "config" || cause === "age" || cause === "quota"

/** From one start of a session until all its processes are gone. */
export interface Life {
  /** The machine that runs it. */
  readonly host: string
  readonly runtime: RuntimeChoice
  /** Absent until the runtime has started it. */
  readonly incarnation?: string | undefined
  readonly startedAt: number
  readonly readyAt?: number | undefined
  /** Of the config that it was started with. */
  readonly fingerprint: string
  /** The work that it was started for. */
  readonly trigger?: string | undefined
  /** How many beads `gc hook --claim` has given it, and the last of them. */
  readonly claims: number
  readonly current?: string | undefined
  /** The latest of them, oldest first. */
  readonly beads?: ReadonlyArray<string> | undefined
  readonly drain?: Drain | undefined
  /** The agent has said that it is done, or only that it finds no work. */
  readonly acked?: "done" | "idle" | undefined
  readonly ending?: Ending | undefined
  readonly blocked?: { readonly reason: string; readonly since: number; readonly told?: boolean } | undefined
  /** Why its runtime cannot say how it is. */
  readonly unknown?: string | undefined
  /** Until then, neither silence nor age ends it. */
  readonly heldUntil?: number | undefined
  /** The provider that it runs on while its agent's own is out of quota. */
  readonly standIn?: string | undefined
  /** It has been told that a bead is past its deadline. */
  readonly warned?: { readonly bead: string; readonly at: number; readonly nudge: string } | undefined
}

/** What is kept of a life that is over. */
export interface PastLife extends Pick<Life, "host" | "startedAt" | "beads"> {
  readonly epoch: number
  readonly endedAt: number
  readonly reason: string
  readonly failed: boolean
  readonly conversation?: string | undefined
}

/** What a life said as it handed off or was parked. */
export interface Parting {
  readonly kind: "handoff" | "park"
  readonly epoch: number
  readonly at: number
  /** The id of the message that holds its note. */
  readonly mail?: string | undefined
  readonly expectedMs?: number | undefined
}

/** `queue` wakes nobody. `wait-idle` lets a turn end first, `immediate` does not, and `interrupt` ends the turn. */
export type NudgeMode = "queue" | "wait-idle" | "immediate" | "interrupt"

/** A nudge that is yet to be delivered. Its text, which may be long, is in a record of its own. */
export interface Letter {
  readonly id: string
  readonly mode: NudgeMode
  readonly at: number
  /** When someone began to deliver it. From then on it may have arrived, so it is never sent again. */
  readonly sentAt?: number | undefined
}

export interface Wait {
  readonly id: string
  readonly state: "pending" | "ready" | "canceled" | "failed"
  readonly beads: ReadonlyArray<string>
  readonly any: boolean
  /** The session sleeps, whatever work it has, until this ends. */
  readonly sleep: boolean
  readonly note: string
  readonly at: number
  readonly epoch: number
  readonly nudge?: string | undefined
}

export interface Session extends Identity {
  readonly id: string
  readonly title: string
  readonly createdAt: number
  /** Counts changes, so that a decision made from an older one is dropped. */
  readonly version: number
  /** Counts starts. A claim belongs to one of them. */
  readonly epoch: number
  readonly life?: Life | undefined
  readonly closed?: boolean | undefined
  readonly suspended?: boolean | undefined
  readonly pinned?: boolean | undefined
  /** Someone wants it started once. */
  readonly wake?: boolean | undefined
  readonly inbox: ReadonlyArray<Letter>
  readonly waits: ReadonlyArray<Wait>
  readonly lastNudgeAt?: number | undefined
  /** How, when and where its last life ended. */
  readonly ended?: {
    readonly reason: string
    readonly failed: boolean
    readonly at: number
    readonly host: string
    readonly standIn?: string | undefined
  }
  /** Its latest lives, oldest first. */
  readonly past?: ReadonlyArray<PastLife> | undefined
  readonly parting?: Parting | undefined
  /** The provider's id of the conversation to resume. */
  readonly conversation?: string | undefined
  readonly workDir?: string | undefined
  readonly provider?: string | undefined
  /** Its latest claims, in all its lives, oldest first. */
  readonly claimed?: ReadonlyArray<{ readonly id: string; readonly at: number }> | undefined
  readonly transcripts?: Source | undefined
}

export const isOpen = (seat: Identity): seat is Session => "id" in seat

export type State = "asleep" | "suspended" | "creating" | "active" | "blocked" | "unknown" | "draining" | "closed"

export const stateOf = ({ closed, suspended, life }: Session): State => {
  if (closed) return "closed"
  if (!life) return suspended ? "suspended" : "asleep"
  if (life.ending) return "draining"
  if (life.incarnation === undefined) return "creating"
  if (life.unknown !== undefined) return "unknown"
  return life.blocked ? "blocked" : life.drain ? "draining" : "active"
}

/** The assignees that mean this session. */
export const namesOf = ({ name, id, alias }: Session): Array<string> => [...new Set([name, id, alias])].filter(Boolean)

/** Whether it is running, or about to, and has not been told to go. */
export const isServing = ({ life }: Session): boolean =>
  life !== undefined && !life.ending && !life.drain && !life.acked

/** Suspended, but with its work kept for it. */
export const isParked = ({ suspended, parting, epoch }: Session): boolean =>
  suspended === true && parting?.kind === "park" && parting.epoch === epoch

export const sleepsOnWait = ({ waits }: Session): boolean =>
  waits.some(({ sleep, state }) => sleep && state === "pending")

export const sessionOf = (bead: Bead | undefined): Session | undefined =>
  bead?.details.session && { ...(bead.details.session as Session), title: bead.title }

export const getSession = (draft: Draft, id: string): Session => {
  const session = sessionOf(draft.find(id))
  if (!session) throw new Refusal("not_found", `no session has the id "${id}".`)
  return session
}

/** The bead's metadata repeats some of the record, under Gas City's names. */
export const putSession = (draft: Draft, changed: Session): Session => {
  const session = { ...changed, version: changed.version + 1 }
  const bead = draft.get(session.id)
  const metadata = {
    ...bead.metadata,
    template: session.template,
    alias: session.alias,
    agent_name: session.alias,
    session_name: session.name,
    session_origin: session.origin === "pool" ? "ephemeral" : session.origin,
    state: stateOf(session),
    generation: String(session.epoch),
    work_dir: session.workDir ?? "",
    provider: session.provider ?? "",
  }
  const details = { ...bead.details, session }
  draft.put(revise(bead, { title: session.title, metadata, details, updatedAt: Math.max(draft.now, bead.updatedAt) }))
  return session
}

/** Does nothing to a session that is not running. */
export const putLife = (draft: Draft, session: Session, change: Partial<Life>): Session =>
  session.life ? putSession(draft, { ...session, life: { ...session.life, ...change } }) : session

export const SessionEvent = {
  woke: "session.woke",
  stopped: "session.stopped",
  crashed: "session.crashed",
  draining: "session.draining",
  undrained: "session.undrained",
  quarantined: "session.quarantined",
  idleKilled: "session.idle_killed",
  maxAgeKilled: "session.max_age_killed",
  suspended: "session.suspended",
  updated: "session.updated",
  blocked: "session.blocked",
  queryFailed: "session.work_query_failed",
  nudgeFailed: "session.nudge_failed",
  released: "bead.dead_assignee_reopened",
} as const

export const announce = (
  draft: Draft,
  type: string,
  { id, alias, template }: Session,
  message: string,
  more: NewEvent["payload"] = null,
): void =>
  draft.emit(
    type,
    { id: alias, runId: null },
    { session_id: id, template, reason: message, ...more },
    { message, session_id: id },
  )
