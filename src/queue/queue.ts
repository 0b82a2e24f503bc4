import * as Context from "effect/Context"

/** Word that some work is due. It is added and removed by the commit that changes its subject, never on its own. */
export interface Job {
  readonly subject: string
  /** The kind of worker that can do it. */
  readonly task: string
  /** What exactly it asks of such a worker. One deployed before or after the run began may lack that. */
  readonly skill: string
  /** The outermost run that it belongs to. */
  readonly family: string
  /** Lower goes first; `serial` breaks ties. */
  readonly priority: number
  readonly serial: number
  /** When it falls due, or 0 for at once. */
  readonly runAt: number
  /** Set if the queue has reserved it for the worker that read it, which must claim it or give it back. */
  readonly receipt?: string | undefined
}

/** The task of a job that is only a time at which to decide something. Any worker does it, and needs no slot. */
export const ALARM_TASK = "alarm"

export const byUrgency = (a: Pick<Job, "priority" | "serial">, b: Pick<Job, "priority" | "serial">): number =>
  a.priority - b.priority || a.serial - b.serial

export interface JobFilter {
  readonly tasks: ReadonlyArray<string>
  readonly family?: string | undefined
  readonly subject?: string | undefined
  /** Skills that this worker has found it lacks. */
  readonly except: ReadonlyArray<string>
}

export interface View {
  /** Due jobs, most urgent first. */
  readonly jobs: ReadonlyArray<Job>
  /** Whether there may be more behind them. */
  readonly more: boolean
  /** When the next delayed job falls due. */
  readonly nextAt: number | undefined
}

/** One worker's way to the queue. */
export interface Feed {
  /** The head of the queue, for a worker with this much room and with these reserved jobs in hand. */
  read(room: number, now: number, reserved: ReadonlyArray<Job>): Promise<View>
  giveBack(reserved: ReadonlyArray<Job>): Promise<void>
}

/** By task, the names of the functions that a worker has for it. */
export type Skills = Readonly<Record<string, ReadonlyArray<string>>>

export interface Peer {
  readonly id: string
  /** A dead worker has let go of its lock. A silent one holds it, but its lease has run out. */
  readonly state: "live" | "silent" | "dead"
}

/** A worker's place among its peers. It lasts until `leave`, or until the process dies. */
export interface Presence {
  renew(): Promise<void>
  /** The last moment, by `performance.now()`, at which a peer may have taken this worker for dead or silent. */
  lapsedAt(): number
  leave(): Promise<void>
}

export interface QueueService {
  /** Makes tasks known before their first jobs are added. */
  declare(tasks: ReadonlyArray<string>): Promise<void>
  /** How many jobs there are, due or not. */
  size(): Promise<number>
  feed(workerId: string, filter: JobFilter): Feed
  /** The first alarms, due or not, soonest first. */
  alarms(limit: number, family: string | undefined): Promise<Array<Job>>
  join(workerId: string, leaseMs: number, skills: Skills): Promise<Presence>
  /** What each worker with a lease that has not run out can do. */
  crew(): Promise<Array<Skills>>
  /** Every other worker. `thorough` also finds those that hold something but are no longer on record. */
  peers(exceptId: string, thorough: boolean): Promise<Array<Peer>>
  /** Gives back the jobs that are reserved for a worker. */
  recall(workerId: string): Promise<void>
  /** Removes the traces of a worker that is gone, once its claims have been returned. */
  forget(workerId: string): Promise<void>
}

export class Queue extends Context.Tag("gascity/Queue")<Queue, QueueService>() {}
