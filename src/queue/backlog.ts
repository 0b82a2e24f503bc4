import type { Clock } from "../base/clock.ts"
import type { Job, JobFilter, QueueService } from "./queue.ts"

const READ_AHEAD = 64

/** One worker's view of the head of the queue. It is read again only when it may have changed or has run short. */
export class Backlog {
  /** Most urgent first. Another worker may have taken any of them. */
  jobs: ReadonlyArray<Job> = []
  /** Whether the queue holds more behind `jobs`. */
  more = false
  private stale = true
  private cancelTimer: (() => void) | undefined
  private readonly queue: QueueService
  private readonly clock: Clock
  private readonly onDue: () => void

  constructor(queue: QueueService, clock: Clock, onDue: () => void) {
    this.queue = queue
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

  async read(filter: JobFilter, room: number): Promise<void> {
    // Cleared first: a change during the read must cause another.
    this.stale = false
    const limit = room + READ_AHEAD
    try {
      const { jobs, nextAt } = await this.queue.peek(filter, limit, this.clock.now())
      this.jobs = jobs
      this.more = jobs.length >= limit
      this.close()
      if (nextAt !== undefined) this.cancelTimer = this.clock.after(nextAt - this.clock.now(), this.onDue)
    } catch (error) {
      this.stale = true
      throw error
    }
  }

  drop(count: number): void {
    if (count > 0) this.jobs = this.jobs.slice(count)
  }

  close(): void {
    this.cancelTimer?.()
  }
}
