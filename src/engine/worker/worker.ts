// A queue worker: it claims beads in this process's commits, runs their tasks, and reports each in a later commit.
import { settlesWithin } from "../../base/clock.ts"
import { messageOf, StoreError } from "../../base/errors.ts"
import { orderedId } from "../../base/ids.ts"
import type { Logger } from "../../base/logger.ts"
import { Backlog } from "../../queue/backlog.ts"
import { backoff } from "../../queue/backoff.ts"
import { Lease } from "../../queue/lease.ts"
import { type JobFilter, type QueueService, type Skills } from "../../queue/queue.ts"
import { EventType, type NewEvent } from "../event.ts"
import type { LedgerService } from "../ledger.ts"
import { familyOf } from "../ledger/changes.ts"
import type { Committer } from "../ledger/committer.ts"
import type { Draft } from "../ledger/draft.ts"
import type { Dispatcher } from "../ledger/lane.ts"
import { COMMAND_TASK } from "../run.ts"
import type { Changes } from "../store.ts"
import { type Admission, admit, matches } from "./admission.ts"
import { type Claim, passes, report, type Result } from "./claim.ts"
import { canDo, Execution, skillsOf, type Tools } from "./execution.ts"
import { disownStrays, rescuePeer } from "./recovery.ts"
import { failed } from "./result.ts"
import { Slots } from "./slots.ts"

export interface WorkerSettings {
  readonly concurrency: number
  readonly leaseMs: number
  readonly filter: Omit<JobFilter, "except">
  readonly logger: Logger
  readonly badges?: Skills | undefined
}

const OUTAGE_BACKOFF = { initialMs: 50, maxMs: 2000 }
/** A commit that was given up on can still land at any time, so a worker that has had one looks for strays this often. */
const AUDIT_MS = 5000

/** How many more jobs to read than there is room for, when a limit is holding them back. */
const CROWD = 256

export class QueueWorker implements Dispatcher<Admission> {
  readonly id: string = orderedId("worker")
  private readonly committer: Committer
  private readonly tools: Tools
  private readonly settings: WorkerSettings
  private readonly backlog: Backlog
  private readonly filter: JobFilter & { readonly except: Array<string> }
  private readonly slots: Slots
  private lease: Lease | undefined
  private unwatch: (() => void) | undefined
  private state: "working" | "stopping" | "stopped" = "working"
  /** Set after a failure, until it is known that no commit claimed anything unheard of. */
  private unsure = false
  private auditAt = Infinity
  private failures = 0
  /** Whether the last jobs that it read were held back by a limit, so that more of those are likely. */
  private crowded = false
  private cancelRetry: (() => void) | undefined
  private readonly onIdle: Array<() => void> = []

  private constructor(committer: Committer, queue: QueueService, tools: Tools, settings: WorkerSettings) {
    this.committer = committer
    this.tools = tools
    this.settings = settings
    this.slots = new Slots(settings.concurrency, committer.lanes.length)
    this.filter = { ...settings.filter, except: [] }
    this.backlog = new Backlog(queue.feed(this.id, this.filter), tools.clock, () => this.look())
  }

  static async start(
    ledger: LedgerService,
    queue: QueueService,
    tools: Tools,
    settings: WorkerSettings,
  ): Promise<QueueWorker> {
    const worker = new QueueWorker(ledger.committer, queue, tools, settings)
    const foreign = (): void => {
      worker.look()
      worker.lease?.watchPeers()
    }
    worker.unwatch = await ledger.watch.add({ foreign, notable: (events) => worker.abortRevoked(events) })
    try {
      worker.lease = await Lease.take({
        queue,
        clock: tools.clock,
        workerId: worker.id,
        leaseMs: settings.leaseMs,
        skills:
          settings.filter.family === undefined && settings.filter.subject === undefined
            ? { ...skillsOf(tools, settings.filter.tasks), ...settings.badges }
            : {},
        rescue: (peer) => rescuePeer(ledger.committer, tools.processes, worker.id, peer),
        onError: (error) => settings.logger.warn(messageOf(error)),
      })
    } catch (error) {
      worker.unwatch()
      throw error
    }
    ledger.committer.dispatchers.add(worker)
    worker.look()
    return worker
  }

  /** Takes no more work, waits up to `graceMs` for what is running, then aborts the rest and gives it back. */
  async stop(graceMs: number): Promise<void> {
    this.state = "stopping"
    // A commit under way may still be claiming for this worker.
    await this.committer.drained()
    const idle = this.idle()
    const { clock } = this.tools
    if (!(await settlesWithin(clock, graceMs, idle))) {
      for (const execution of this.slots.running) execution.abort("The worker is stopping.")
      await settlesWithin(clock, 10_000, idle)
    }
    this.state = "stopped"
    this.committer.dispatchers.delete(this)
    this.backlog.close()
    this.cancelRetry?.()
    this.unwatch?.()
    await this.lease?.end(this.slots.idle && !this.unsure)
  }

  /** Whether the result of all that it has claimed is stored. */
  get isIdle(): boolean {
    return this.slots.idle
  }

  idle(): Promise<void> {
    return new Promise((resolve) => (this.isIdle ? resolve() : void this.onIdle.push(resolve)))
  }

  holds(runId: string): boolean {
    return this.slots.holds(runId)
  }

  prepare(lane: number): Promise<void> | undefined {
    if (!this.unsure) return this.backlog.refresh(this.roomFor(lane), this.crowded ? CROWD : 0)
    this.unsure = false
    this.auditAt = performance.now() + AUDIT_MS
    const onError = (error: unknown): void => this.tryLater(error)
    return disownStrays(this.committer, this.id, () => this.slots.claims(), onError).then(() => this.prepare(lane))
  }

  admit(lane: number, draft: Draft): Admission {
    const { backlog, slots, committer, tools } = this
    const taken = slots.takenBeside(lane)
    const admission = admit(draft, {
      workerId: this.id,
      room: this.roomFor(lane),
      jobs: taken.size === 0 ? backlog.jobs : backlog.jobs.filter((job) => !taken.has(job.subject)),
      more: backlog.more,
      isOurs: (family) => committer.laneOf(family) === lane,
      filter: this.filter,
      empty: slots.isEmptyFor(lane),
      canDo: (bead) => canDo(tools, bead),
    })
    slots.claiming(lane, admission)
    return admission
  }

  admitted(
    lane: number,
    { claims, claimed, declined, beyond, parked, draining }: Admission,
    changes: Changes | undefined,
  ): void {
    const { backlog, slots, committer } = this
    if (!this.unsure) this.failures = 0
    this.filter.except.push(...beyond)
    if (claimed.size > 0) this.crowded = [...claimed].some((job) => parked.has(job.subject))
    slots.committed(lane, draining)
    for (const claim of claims) {
      const execution = new Execution(
        claim,
        this.tools,
        claim.bead.task === COMMAND_TASK ? this.onCommandEnd() : this.onEnd,
      )
      slots.started(execution)
      execution.start()
    }
    backlog.settle(claimed, declined, slots.free)
    if (changes?.enqueued.some((job) => matches(this.filter, job.task, job.family, job.subject))) backlog.invalidate()
    if (slots.free === 0 || this.unsure || this.state !== "working") return
    for (const drained of slots.drained(lane)) committer.lanes[drained]!.poke()
    // A lane that has done nothing wakes nobody who has nothing to do, or the two would wake each other for ever.
    const waitedFor = new Set(backlog.jobs.slice(0, slots.free).map((job) => committer.laneOf(job.family)))
    const moved = changes !== undefined || declined.size > 0
    if (!moved && this.roomFor(lane) === 0) return
    if (!moved || draining) waitedFor.delete(lane)
    if (!draining && backlog.wantsRead(moved ? slots.free : this.roomFor(lane))) waitedFor.add(lane)
    for (const next of waitedFor) committer.lanes[next]!.poke()
  }

  failed(lane: number, error: unknown): void {
    this.slots.committed(lane, false)
    this.tryLater(error)
  }

  private tryLater(error: unknown): void {
    this.unsure = true
    if (this.failures++ === 0) this.settings.logger.warn(`${messageOf(error)} The worker will keep trying.`)
    this.cancelRetry?.()
    if (this.state === "stopped") return
    this.cancelRetry = this.tools.clock.after(backoff(OUTAGE_BACKOFF, this.failures, this.id), () => this.look())
  }

  private roomFor(lane: number): number {
    return this.state === "working" ? this.slots.roomFor(lane) : 0
  }

  look(): void {
    this.backlog.invalidate()
    this.unsure ||= performance.now() > this.auditAt
    if (this.slots.free > 0 || this.unsure) for (const lane of this.committer.lanes) lane.poke()
  }

  /** The slot is free at once, so the commit that stores this result can claim what follows from it. */
  private readonly onEnd = (execution: Execution, result: Result): void => {
    const lane = this.committer.laneOf(familyOf(execution.claim.bead))
    this.slots.ended(lane, execution)
    this.report(lane, execution.claim, result, 1)
  }

  /** A peer that gives up on this worker ends its commands before it takes them back. That must not count as failing. */
  private onCommandEnd(): QueueWorker["onEnd"] {
    const began = performance.now()
    return (execution, result) =>
      this.onEnd(execution, !passes(result) && this.lease!.lapsedSince(began) ? { kind: "interrupted" } : result)
  }

  private report(lane: number, claim: Claim, result: Result, tries: number): void {
    const reported = (): void => {
      this.slots.reported(lane, claim)
      if (this.slots.idle) for (const resolve of this.onIdle.splice(0)) resolve()
    }
    const refused = (error: unknown): void => {
      if (this.state === "stopped") return
      // An outage passes, and the result is kept until it has. Anything else is the result's own fault.
      const outage = error instanceof StoreError || (result.kind !== "work" && result.kind !== "child")
      const next = outage ? result : failed("hard", `The result could not be stored: ${messageOf(error)}`)
      if (tries === 1)
        this.settings.logger.warn(`The result of ${claim.bead.id} is not stored yet: ${messageOf(error)}`)
      this.tools.clock.after(backoff(OUTAGE_BACKOFF, tries, this.id), () => {
        if (this.state !== "stopped") this.report(lane, claim, next, tries + 1)
      })
    }
    this.committer.lanes[lane]!.submit(this.id, (draft) => report(draft, claim, result)).then(reported, refused)
  }

  private abortRevoked(events: ReadonlyArray<NewEvent>): void {
    const mine = events.filter(
      ({ type, payload }) => type === EventType.claimRevoked && payload?.["holder"] === this.id,
    )
    if (mine.length === 0) return
    const epochs = new Map(mine.map(({ subject, payload }) => [subject, payload!["epoch"]]))
    for (const execution of this.slots.running) {
      const { id, epoch } = execution.claim.bead
      if (epochs.get(id) === epoch) execution.abort("The step was cancelled, or has passed to another worker.")
    }
  }
}
