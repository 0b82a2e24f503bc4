import * as Context from "effect/Context"

/** Word that some work is due. It is added and removed by the commit that changes its subject, never on its own. */
export interface Job {
  readonly subject: string
  /** The kind of worker that can do it. */
  readonly task: string
  /** The outermost run that it belongs to. */
  readonly family: string
  /** Lower goes first; `serial` breaks ties. */
  readonly priority: number
  readonly serial: number
  /** When it falls due, or 0 for at once. */
  readonly runAt: number
}

export const byUrgency = (a: Pick<Job, "priority" | "serial">, b: Pick<Job, "priority" | "serial">): number =>
  a.priority - b.priority || a.serial - b.serial

export interface JobFilter {
  readonly tasks: ReadonlyArray<string>
  readonly family?: string | undefined
  readonly subject?: string | undefined
  /** Subjects that this worker has found it cannot do. */
  readonly except: ReadonlyArray<string>
}

export interface Peer {
  readonly id: string
  /** A dead worker has let go of its lock. A silent one holds it, but its lease has run out. */
  readonly state: "live" | "silent" | "dead"
}

/** A worker's place among its peers. It lasts until `leave`, or until the process dies. */
export interface Presence {
  renew(leaseMs: number): Promise<void>
  leave(): Promise<void>
}

export interface QueueService {
  /** The most urgent due jobs, in order, and when the next delayed one falls due. Looking takes nothing. */
  peek(filter: JobFilter, limit: number, now: number): Promise<{ jobs: Array<Job>; nextAt: number | undefined }>
  join(workerId: string, leaseMs: number): Promise<Presence>
  peers(exceptId: string): Promise<Array<Peer>>
  /** Removes the traces of a worker that is gone, once its claims have been returned. */
  forget(workerId: string): Promise<void>
}

export class Queue extends Context.Tag("gascity/Queue")<Queue, QueueService>() {}
