import type { Clock } from "../base/clock.ts"
import type { Feed, Job } from "./queue.ts"

/** How long a full worker may sit on reserved jobs while the queue has others for its peers. */
const HOLD_MS = 250

const isReserved = (job: Job): boolean => job.receipt !== undefined
/** Tells a job from another in a later read. */
const nameOf = (job: Job): string => job.receipt ?? job.subject

/** One worker's view of the head of the queue. It is read again only when it may have changed or has run short. */
export class Backlog {
  /** Most urgent first. Another worker may have taken any of them. */
  jobs: ReadonlyArray<Job> = []
  /** Whether the queue holds more behind `jobs`. */
  more = false
  private stale = true
  private reading: Promise<void> | undefined
  private cancelWake: (() => void) | undefined
  private cancelHold: (() => void) | undefined
  private readonly feed: Feed
  private readonly clock: Clock
  private readonly onDue: () => void

  constructor(feed: Feed, clock: Clock, onDue: () => void) {
    this.feed = feed
    this.clock = clock
    this.onDue = onDue
  }

  invalidate(): void {
    this.stale = true
  }

  /** Whether a worker with this much room should look at the queue. */
  wantsRead(room: number): boolean {
    return room > 0 && (this.stale || (this.more && this.jobs.length < room))
  }

  /** Reads the queue if that is called for, or joins the read that is under way. */
  refresh(room: number, extra: number): Promise<void> | undefined {
    if (!this.reading && this.wantsRead(room))
      this.reading = this.read(room + extra).finally(() => (this.reading = undefined))
    return this.reading
  }

  private async read(room: number): Promise<void> {
    // Cleared first: a change during the read must cause another.
    this.stale = false
    try {
      const reserved = new Set(this.jobs.filter(isReserved))
      const { jobs, more, nextAt } = await this.feed.read(room, this.clock.now(), [...reserved])
      // Some of those may have been claimed or given back in the meantime.
      for (const job of this.jobs) reserved.delete(job)
      this.jobs = jobs.filter((job) => !reserved.has(job))
      this.more = more
      this.cancelWake?.()
      if (nextAt !== undefined) this.cancelWake = this.clock.after(nextAt - this.clock.now(), this.onDue)
    } catch (error) {
      this.stale = true
      throw error
    }
  }

  /** Drops the jobs that an admission has dealt with. */
  settle(claimed: ReadonlySet<Job>, declined: ReadonlySet<Job>, room: number): void {
    const gone = new Set([...claimed, ...declined].map(nameOf))
    if (gone.size > 0) this.jobs = this.jobs.filter((job) => !gone.has(nameOf(job)))
    this.giveBack([...declined])
    if (!this.jobs.some(isReserved)) this.stopHolding()
    else if (room === 0 && !this.more) this.letGo()
    else this.cancelHold ??= this.clock.after(HOLD_MS, () => this.letGo())
  }

  close(): void {
    this.cancelWake?.()
    this.stopHolding()
  }

  private stopHolding(): void {
    this.cancelHold?.()
    this.cancelHold = undefined
  }

  private letGo(): void {
    this.stopHolding()
    this.giveBack(this.jobs)
    this.jobs = []
    this.stale = true
  }

  private giveBack(jobs: ReadonlyArray<Job>): void {
    const reserved = jobs.filter(isReserved)
    // A read in the meantime will have missed them. After a failure, the next read takes back everything.
    if (reserved.length > 0) this.feed.giveBack(reserved).then(this.onDue, this.onDue)
  }
}
