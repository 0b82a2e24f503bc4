// Moves a test's clock from one delayed job to the next, and only while no step is under way.
import { systemClock } from "../../base/clock.ts"
import type { Logger } from "../../base/logger.ts"
import { isClosed, PAUSED } from "../../engine/bead.ts"
import type { LedgerService } from "../../engine/ledger.ts"
import { familyOf } from "../../engine/ledger/changes.ts"
import type { Changes } from "../../engine/store.ts"
import { ringDue } from "../../engine/worker/timekeeper.ts"
import { QueueWorker } from "../../engine/worker/worker.ts"
import type { Job, QueueService } from "../../queue/queue.ts"
import type { StillClock } from "./clock.ts"

/** How many skips to spend on other work, which might signal an awaited run. A schedule offers them for ever. */
const PATIENCE = 1000

interface Awaited {
  readonly runId: string
  readonly fail: (error: unknown) => void
  patience: number
}

export class Skipper {
  private readonly ledger: LedgerService
  private readonly queue: QueueService
  private readonly clock: StillClock
  private readonly logger: Logger
  /** By subject. Nothing else writes to a store in memory, so this process's commits tell of them all. */
  private readonly delayed = new Map<string, { readonly job: Job; readonly cancel: () => void }>()
  private readonly awaited = new Set<Awaited>()
  private turns: Promise<unknown> = Promise.resolve()
  private isQueued = false
  private commits = 0
  private stopped = false

  constructor(ledger: LedgerService, queue: QueueService, clock: StillClock, logger: Logger) {
    this.ledger = ledger
    this.queue = queue
    this.clock = clock
    this.logger = logger
    ledger.committer.listeners.add((changes) => this.onCommit(changes))
  }

  /** Skips whenever nothing else can move, until `result` settles. */
  until<A>(runId: string, result: Promise<A>): Promise<A> {
    return new Promise<A>((resolve, fail) => {
      const awaited = { runId, fail, patience: PATIENCE }
      this.awaited.add(awaited)
      const ended = (): void => {
        this.awaited.delete(awaited)
        this.skipSoon()
      }
      result.finally(ended).then(resolve, fail)
      this.skipSoon()
    })
  }

  advance(millis: number): Promise<void> {
    return this.inTurn(async () => {
      const target = this.clock.now() + millis
      for (await this.quiet(); this.clock.now() < target; await this.quiet())
        this.clock.moveTo(Math.min(this.nextAt(), target))
    })
  }

  stop(): void {
    this.stopped = true
    for (const { cancel } of this.delayed.values()) cancel()
  }

  private onCommit({ dequeued, enqueued, updated }: Changes): void {
    if (this.stopped) return
    this.commits++
    for (const subject of [...dequeued, ...enqueued.map((job) => job.subject)]) {
      this.delayed.get(subject)?.cancel()
      this.delayed.delete(subject)
    }
    for (const job of enqueued) {
      const wait = job.runAt - this.clock.now()
      // A wait that has really passed is over too, or a run whose step hangs would never time out.
      if (wait > 0)
        this.delayed.set(job.subject, { job, cancel: systemClock.after(wait, () => this.clock.moveTo(job.runAt)) })
    }
    const moved = new Set(updated.map(({ after }) => familyOf(after)))
    for (const awaited of this.awaited) if (moved.has(awaited.runId)) awaited.patience = PATIENCE
    this.skipSoon()
  }

  private ahead(): Array<Job> {
    return [...this.delayed.values()].map(({ job }) => job).filter(({ runAt }) => runAt > this.clock.now())
  }

  private nextAt(): number {
    return this.ahead().reduce((soonest, { runAt }) => Math.min(soonest, runAt), Infinity)
  }

  private inTurn(move: () => Promise<void>): Promise<void> {
    const turn = this.turns.then(move)
    this.turns = turn.catch(() => {})
    return turn
  }

  private skipSoon(): void {
    if (this.isQueued || this.stopped || this.awaited.size === 0) return
    this.isQueued = true
    this.inTurn(() => this.skip()).catch((error: unknown) => this.awaited.forEach(({ fail }) => fail(error)))
  }

  /** If it does not skip, the next commit or the next change in what is awaited has it look again. */
  private async skip(): Promise<void> {
    await this.quiet().finally(() => (this.isQueued = false))
    const [awaited, commits] = [[...this.awaited], this.commits]
    if (awaited.length === 0 || this.nextAt() === Infinity) return
    const beads = await this.ledger.committer.store.beadsOfRuns([...new Set(awaited.map(({ runId }) => runId))])
    const open = new Map(beads.filter((bead) => !isClosed(bead)).map((bead) => [bead.id, bead]))
    // The test hears of a run's end at the time that it ended.
    if (commits !== this.commits || awaited.some(({ runId }) => !open.has(runId))) return
    const families = new Set([...open.values()].map(familyOf))
    const isLimited = [...open.values()].some(({ parked }) => parked !== null && parked !== PAUSED)
    if (!isLimited && !this.ahead().some(({ family }) => families.has(family))) {
      if (awaited.every(({ patience }) => patience <= 0)) return
      for (const each of awaited)
        if (--each.patience === 0)
          this.logger.warn(`Run ${each.runId} waits for something other than time, so the clock has stopped skipping.`)
    }
    this.clock.moveTo(this.nextAt())
    this.skipSoon()
  }

  /** Resolves when no step is under way, and nothing that is due is left for a worker to take. */
  private async quiet(): Promise<void> {
    const { committer, actor } = this.ledger
    for (;;) {
      const workers = [...committer.dispatchers].filter((each) => each instanceof QueueWorker)
      await Promise.all(workers.map((worker) => worker.idle()))
      const commits = this.commits
      await ringDue(this.ledger, this.queue, actor)
      for (const worker of workers) worker.look()
      await committer.drained()
      for (const lane of committer.lanes) await lane.flushing
      if (commits === this.commits && workers.every((worker) => worker.isIdle)) return
    }
  }
}
