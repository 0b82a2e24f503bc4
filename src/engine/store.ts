import * as Context from "effect/Context"
import type { Awaitable } from "../base/awaitable.ts"
import type { Job } from "../queue/queue.ts"
import type { Bead, Phase, Status } from "./bead.ts"
import type { Edge } from "./edge.ts"
import type { EventQuery, NewEvent, StoredEvent } from "./event.ts"
import type { Kind } from "./retention/policy.ts"
import type { Run } from "./run.ts"

/** One commit. */
export interface Changes {
  /** When it was decided, which is the time of all its events. */
  readonly at: number
  readonly recipes: ReadonlyArray<{ readonly hash: string; readonly text: string }>
  readonly runs: ReadonlyArray<Run>
  readonly inserted: ReadonlyArray<Bead>
  /** The commit fails unless each stored bead still has the revision of `before`. */
  readonly updated: ReadonlyArray<{ readonly before: Bead; readonly after: Bead }>
  readonly erased: ReadonlyArray<Bead>
  readonly linked: ReadonlyArray<Edge>
  readonly unlinked: ReadonlyArray<Edge>
  readonly events: ReadonlyArray<NewEvent>
  /** Subjects of the jobs to remove, before those in `enqueued` are added. */
  readonly dequeued: ReadonlyArray<string>
  readonly enqueued: ReadonlyArray<Job>
}

/** What decisions are fed from and written to. */
export interface Session {
  /** These beads and their runs' roots, as of one moment. */
  beads(ids: ReadonlyArray<string>): Promise<Array<Bead>>
  beadsOfRuns(runIds: ReadonlyArray<string>): Promise<Array<Bead>>
  /** The edges that have one of these beads at the given end. */
  edges(end: "from" | "to", ids: ReadonlyArray<string>): Promise<Array<Edge>>
  /** The edges that have a bead of these runs at either end, each once, and perhaps some others. */
  edgesOfRuns(runIds: ReadonlyArray<string>): Promise<Array<Edge>>
  runs(ids: ReadonlyArray<string>): Promise<Array<Run>>
  recipe(hash: string): Promise<string | undefined>
  /** The ids of the beads that are parked at a limiter, most urgent first. */
  line(limiterId: string, limit: number): Promise<Array<string>>
  revisions(ids: ReadonlyArray<string>): Promise<Map<string, number>>
  /** All or nothing, and durable. False if another writer got there first. */
  commit(changes: Changes): Promise<boolean>
}

/** The conditions that an index or a column can answer. */
export interface BeadScan {
  /** Absent for all beads, closed ones too. */
  readonly phases?: ReadonlyArray<Phase | Shelf> | undefined
  readonly statuses?: ReadonlyArray<Status> | undefined
  readonly routes?: ReadonlyArray<string> | undefined
  /** An empty string matches unassigned beads. */
  readonly assignees?: ReadonlyArray<string> | undefined
  readonly types?: ReadonlyArray<string> | undefined
  readonly runId?: string | undefined
  readonly holder?: string | undefined
  /** Text that the bead's metadata, or its labels, must contain as JSON. It only narrows the search. */
  readonly metadataHints?: ReadonlyArray<string> | undefined
  readonly labelHints?: ReadonlyArray<string> | undefined
  /** Text that the bead's id must contain. */
  readonly idContains?: string | undefined
  /** Lower-case ASCII that its id or title must contain, in either case. */
  readonly mentions?: string | undefined
  readonly ids?: ReadonlyArray<string> | undefined
  readonly prefixes?: Prefixes | undefined
  /** Only beads that have an open blocker. */
  readonly blocked?: boolean | undefined
  readonly createdAfter?: number | undefined
  readonly closedAfter?: number | undefined
  readonly updatedAfter?: number | undefined
  /** `priority` is most urgent first, then oldest. `updated` is the latest change first. */
  readonly order: "priority" | "oldest" | "newest" | "updated"
  readonly limit?: number | undefined
}

/** Whether an id counts, by the first of these that it starts with. The last is the empty prefix. */
export type Prefixes = ReadonlyArray<readonly [prefix: string, counts: boolean]>

/** How many beads are in one state. */
export interface Tally {
  readonly status: Status
  readonly blocked: boolean
  readonly ready: boolean
  readonly count: number
}

/** Closed beads that are kept within easy reach: plain beads and roots by their kind, but of ordinary runs only those that did not pass. */
export type Shelf = Exclude<Kind, "runs"> | "unpassed"

/** A run's place in the order of starting. */
export type Position = readonly [startedAt: number, serial: number, tieBreak: number]

/** The formula, key and phases only narrow the search. */
export interface RunScan {
  readonly formula?: string | undefined
  readonly key?: string | undefined
  /** Absent for both sorts. */
  readonly ephemeral?: boolean | undefined
  /** Whether to include the runs that other runs started. */
  readonly children: boolean
  /** Where their roots are, if that is known. */
  readonly phases?: ReadonlyArray<Phase | Shelf> | undefined
  /** Started at or after, and before. */
  readonly since?: number | undefined
  readonly before?: number | undefined
  readonly olderThan?: Position | undefined
  readonly limit: number
}

export interface ScannedRun {
  readonly id: string
  readonly key: string | null
  readonly position: Position
}

/** An application's own transaction. */
export interface Guest {
  readonly synchronous: boolean
  /** Writes, but does not commit. False if an id is taken. */
  commit(changes: Changes): Awaitable<boolean>
  run(id: string): Awaitable<Run | undefined>
}

/** A URL or a SQLite file's path, or else an application's `pg` pool or `better-sqlite3` database. */
export type StoreSource = string | { readonly totalCount: number } | { readonly pragma: unknown }

export interface StoreService extends Session {
  /** Whether another process does the work of a commit. */
  readonly remote: boolean
  /** Its address, without any secret. */
  readonly name: string
  /** Runs `body` while no other writer can change these runs and plain beads. `body` commits at most once, last, and is run again if the connection breaks before that. */
  locked<A>(
    ids: ReadonlyArray<string>,
    body: (session: Session, revisions: Map<string, number>) => Promise<A>,
  ): Promise<A>
  scan(query: BeadScan): Promise<Array<Bead>>
  /** Counts the beads that a scan would find. Those deferred past `now` are not ready. */
  tally(query: Omit<BeadScan, "order" | "limit">, now: number): Promise<Array<Tally>>
  events(query: EventQuery): Promise<Array<StoredEvent>>
  lastSeq(): Promise<number>
  /** The number of the oldest event that is kept, or 1 if there has been none. */
  firstSeq(): Promise<number>
  /** A number up to which every event is from before this time, or 0. It costs the logarithm of the log's length. */
  seqBefore(time: number): Promise<number>
  /** Deletes a batch of the oldest events, if they are from before this time, but never the last. True if there may be more. */
  pruneEvents(time: number): Promise<boolean>
  /** Newest first. */
  scanRuns(query: RunScan): Promise<Array<ScannedRun>>
  /** The ids of the plain beads or roots of a kind, and perhaps others, that closed before this time. Each page, which may be empty, is one short query. */
  closedBefore(among: Kind, time: number): AsyncIterable<Array<string>>
  /** Calls `listener` soon after another connection commits, with false if that had no notable event. The result ends that. */
  subscribe(listener: (notable: boolean) => void): () => void
  /** Refuses anything but a transaction of this store's driver. */
  guest(transaction: unknown): Guest
}

export class Store extends Context.Tag("gascity/Store")<Store, StoreService>() {}
