import type { Json } from "../base/json.ts"
import { Key, type Metadata } from "../base/keys.ts"
import type { Action, Vars, When } from "../formula/plan.ts"

export const STATUSES = ["open", "in_progress", "blocked", "deferred", "pinned", "hooked", "closed"] as const
export type Status = (typeof STATUSES)[number]

export const isStatus = (name: string): name is Status => (STATUSES as ReadonlyArray<string>).includes(name)

/** What a run's root does: it closes when its members have. A wisp's root has none, and is plain work. */
interface Root {
  readonly kind: "workflow" | "molecule"
}

/** A limit, with the id of the limiter that keeps count of it. */
export interface BoundLimit {
  readonly id: string
  readonly limit: number
  readonly periodMs?: number | undefined
}

/** A bead's part in its run. Fixed when the bead is made. */
export interface Step {
  readonly action: Action | Root
  /** Its full name in the run: `fetch.attempt.2`, `scan.item.3.work`. Empty for the root. */
  readonly ref: string
  /** The id that its author gave it. */
  readonly name: string
  /** The control that waits for it: its scope, retry, check, fan-out, drain or root. */
  readonly owner?: string | undefined
  /** Absent for `passed`. `regardless` is `always` for a whole run, which an aborted scope still skips. */
  readonly when?: Exclude<When, "passed" | "finally"> | "regardless" | undefined
  readonly teardown?: true | undefined
  /** Made by a retry, check or fan-out, not listed in the plan. */
  readonly nested?: true | undefined
  /** Which attempt or iteration of its owner it is, from 1. */
  readonly round?: number | undefined
  /** Which item of a fan-out or map it belongs to, from 0. */
  readonly item?: number | undefined
  /** For an item of a map: its value, as JSON. */
  readonly value?: string | undefined
  /** A control only passes these on to the work under it. */
  readonly limits?: ReadonlyArray<BoundLimit> | undefined
  /** The key of the library function that does or judges it. */
  readonly handler?: string | undefined
  readonly vars?: Vars | undefined
  /** The outermost run, where that is not its own. */
  readonly family?: string | undefined
  /** For a retry or check: what the author wrote, from which each round starts afresh. */
  readonly template?: { readonly metadata: Metadata; readonly assignee: string } | undefined
}

/**
 * How far the engine has taken a bead. It is `held` until its owner starts, and `waiting` until its blockers close.
 * A `halted` or `canceled` one starts nothing more, and closes when what it has started has ended.
 */
export type Stage = "held" | "waiting" | "started" | "halted" | "canceled"

export interface Comment {
  readonly id: string
  readonly author: string
  readonly text: string
  readonly createdAt: number
  /** Of an imported comment: what an export must give back in place of, or beside, the fields above. */
  readonly extra?: Extra | undefined
}

/** Fields under their names in Beads. */
export type Extra = Readonly<Record<string, Json>>

/** An edge from an imported bead. */
export interface Link {
  readonly to: string
  readonly type: string
  readonly extra?: Extra | undefined
}

/** What an export needs in order to give an imported bead back as it came. */
export interface Origin {
  /** The bead has not been changed here for as long as this is its `updatedAt`. */
  readonly updatedAt: number
  /** Times that were given in another zone or precision than ours, by field. */
  readonly times?: Readonly<Record<string, string>> | undefined
  /** The metadata keys whose values were JSON other than text. */
  readonly typed?: ReadonlyArray<string> | undefined
  readonly links?: ReadonlyArray<Link> | undefined
}

/** Fields that few beads have. Times are in milliseconds since the epoch. */
export interface Details {
  readonly design?: string | undefined
  readonly acceptanceCriteria?: string | undefined
  /** The person who answers for it, whoever does the work. */
  readonly owner?: string | undefined
  /** Its name in another tracker. */
  readonly externalRef?: string | undefined
  readonly estimatedMinutes?: number | undefined
  /** When it was first put in progress by a person or an agent. */
  readonly startedAt?: number | undefined
  readonly dueAt?: number | undefined
  /** When its claimant last said that it is still at work. */
  readonly heartbeatAt?: number | undefined
  /** Oldest first. */
  readonly comments?: ReadonlyArray<Comment> | undefined
  /** The fields of an imported bead that mean nothing here, under their names in Beads. JSON output gives them back. */
  readonly extra?: Extra | undefined
  readonly origin?: Origin | undefined
  /** Imported edges to beads that are not in the store. They block nothing. */
  readonly loose?: ReadonlyArray<Link> | undefined
  /** The status that it was imported with, where `blocked` stands in for that. */
  readonly givenStatus?: string | undefined
  readonly closeReason?: string | undefined
  readonly createdBy?: string | undefined
  readonly ephemeral?: boolean | undefined
  /** Sessions that it was taken from while they had it in progress. */
  readonly displaced?: ReadonlyArray<string> | undefined
  /** On a root: signals that no gate has taken yet, oldest first. */
  readonly inbox?: ReadonlyArray<{ readonly name: string; readonly payload?: string | undefined }> | undefined
  /** From 2, on a step that a retry of its run has had do its work afresh. */
  readonly turn?: number | undefined
  /** The epoch of a claim that was cancelled, until its worker has said that the work has stopped. */
  readonly stopping?: number | undefined
  /** On a root: that it has its places under its limits, and the time before which it must not begin. */
  readonly placed?: true | undefined
  readonly notBefore?: number | undefined
  /** On a child step: the run that it has started. */
  readonly child?: string | undefined
  /** On the bead of an agent's session: its record, which only the city reads. */
  readonly session?: object | undefined
  /** On a paused root: what remains of its timeout. */
  readonly timeLeft?: number | undefined
  /** On a map: the number in its first item's id, how many there are, the next to let go, and how many are held. */
  readonly map?:
    { readonly first: number; readonly count: number; readonly next: number; readonly held: number } | undefined
}

export interface Bead {
  readonly id: string
  /** Its run's root (its own id, for a root), or null for a plain bead. */
  readonly runId: string | null
  /** Counts the commits that touched a run (on its root) or a plain bead. Zero on a run's other beads. */
  readonly rev: number
  readonly serial: number
  readonly status: Status
  readonly type: string
  readonly priority: number
  readonly title: string
  readonly description: string
  readonly notes: string
  readonly assignee: string
  readonly labels: ReadonlyArray<string>
  readonly metadata: Metadata
  readonly details: Details
  readonly createdAt: number
  readonly updatedAt: number
  readonly closedAt: number | null
  readonly deferUntil: number | null
  /** When the engine must next look at it, such as at the end of a gate's wait. */
  readonly alarm: number | null
  /** What keeps it from being claimed or started: `PAUSED`, an import under way, or the id of a limiter that is full. */
  readonly parked: string | null

  readonly step: Step | null
  readonly stage: Stage
  /** Blockers that are not closed. */
  readonly blockers: number
  /** Blockers that failed, or that a failure kept from running. */
  readonly upsets: number
  /** Members that are not closed. */
  readonly pending: number
  /** Members that failed. */
  readonly failures: number
  /** On a root: the beads made in its run so far. */
  readonly size: number

  /** Set while a queue worker has something to do for it. */
  readonly task: string | null
  /** The queue worker that has claimed it. */
  readonly holder: string | null
  /** Counts workers' claims. A result counts only if it comes from the latest. */
  readonly epoch: number
  /** Deliveries that ended with the worker dead or silent. */
  readonly lost: number
  /** Runs of a check that gave no verdict on the current iteration. */
  readonly reruns: number
}

export const DEFAULT_PRIORITY = 2

export const PAUSED = "paused"

/** The name of the gate at which a loop waits for a person. */
export const VERDICT = "verdict"

/** A bead with nothing set. */
export const BLANK: Bead = {
  id: "",
  runId: null,
  rev: 0,
  serial: 0,
  status: "open",
  type: "task",
  priority: DEFAULT_PRIORITY,
  title: "",
  description: "",
  notes: "",
  assignee: "",
  labels: [],
  metadata: {},
  details: {},
  createdAt: 0,
  updatedAt: 0,
  closedAt: null,
  deferUntil: null,
  alarm: null,
  parked: null,
  step: null,
  stage: "started",
  blockers: 0,
  upsets: 0,
  pending: 0,
  failures: 0,
  size: 0,
  task: null,
  holder: null,
  epoch: 0,
  lost: 0,
  reruns: 0,
}

/** A copy with some fields changed. They are spelt out because V8 takes eight times as long over a spread. */
export const revise = <B extends Bead, const C extends Partial<Bead>>(
  bead: B,
  changes: C,
): B & Pick<C, keyof C & ("step" | "runId")> => {
  const copy: Bead = {
    id: bead.id,
    runId: bead.runId,
    rev: bead.rev,
    serial: bead.serial,
    status: bead.status,
    type: bead.type,
    priority: bead.priority,
    title: bead.title,
    description: bead.description,
    notes: bead.notes,
    assignee: bead.assignee,
    labels: bead.labels,
    metadata: bead.metadata,
    details: bead.details,
    createdAt: bead.createdAt,
    updatedAt: bead.updatedAt,
    closedAt: bead.closedAt,
    deferUntil: bead.deferUntil,
    alarm: bead.alarm,
    parked: bead.parked,
    step: bead.step,
    stage: bead.stage,
    blockers: bead.blockers,
    upsets: bead.upsets,
    pending: bead.pending,
    failures: bead.failures,
    size: bead.size,
    task: bead.task,
    holder: bead.holder,
    epoch: bead.epoch,
    lost: bead.lost,
    reruns: bead.reruns,
  }
  return Object.assign(copy as B, changes)
}

/** Later entries win. This too is much faster than a spread. */
export const merge = (...parts: ReadonlyArray<Metadata | undefined | false>): Record<string, string> =>
  Object.assign({}, ...parts) as Record<string, string>

/** A bead that belongs to a run. */
export type StepBead = Bead & { readonly step: Step; readonly runId: string }

export const inRun = (bead: Bead): bead is StepBead => bead.step !== null

export const isClosed = (bead: Bead): boolean => bead.status === "closed"

/** Whether the engine, not a worker or a person, decides when it closes. */
export const isControl = (bead: Bead): boolean =>
  bead.step !== null && bead.step.action.kind !== "work" && bead.step.action.kind !== "gate"

/** Whether its members are tries at the same work, of which only the latest counts. */
export const hasRounds = ({ step: { action } }: StepBead): boolean =>
  action.kind === "retry" || action.kind === "check" || action.kind === "loop"

export const outcomeOf = (bead: Bead): string => bead.metadata[Key.outcome] ?? ""

const NEVER_READY_TYPES = new Set("gate molecule step convoy message session agent role rig merge-request".split(" "))
const NEVER_READY_LABELS = new Set(["gc:session", "gc:order-tracking", "order-tracking"])

/** Whether it is one of the engine's own records, which users neither see nor change. */
export const isOwn = (bead: Bead): boolean => bead.runId === null && bead.type.startsWith("gc:")

/** Whom a live bead is waiting for: someone to claim it (`ready`), a queue worker (`queued`), its claimant, or nobody. */
export type Phase = "ready" | "queued" | "claimed" | "parked" | "idle" | "own"

export const phaseOf = (bead: Bead): Phase | null => {
  if (isClosed(bead)) return null
  if (bead.holder !== null) return "claimed"
  if (bead.status === "in_progress" && !isControl(bead)) return "claimed"
  if (bead.parked !== null) return "parked"
  if (bead.status !== "open" || bead.blockers > 0 || bead.stage !== "started") return "idle"
  if (bead.task !== null) return "queued"
  if (isOwn(bead)) return "own"
  if (isControl(bead) || NEVER_READY_TYPES.has(bead.type)) return "idle"
  return bead.labels.some((label) => NEVER_READY_LABELS.has(label)) ? "idle" : "ready"
}

/** The metadata that is the user's, which controls copy upwards. */
export const userData = (metadata: Metadata): Metadata => {
  const entries = Object.entries(metadata).filter(([key]) => !key.startsWith("gc."))
  return entries.length === 0 ? BLANK.metadata : Object.fromEntries(entries)
}

/** The entries of `metadata` for those `keys` that it has. */
export const pick = (metadata: Metadata, ...keys: ReadonlyArray<string>): Metadata => {
  const picked: Record<string, string> = {}
  for (const key of keys) if (metadata[key] !== undefined) picked[key] = metadata[key]
  return picked
}

export const omit = (metadata: Metadata, ...keys: ReadonlyArray<string>): Metadata =>
  keys.some((key) => key in metadata)
    ? Object.fromEntries(Object.entries(metadata).filter(([key]) => !keys.includes(key)))
    : metadata
