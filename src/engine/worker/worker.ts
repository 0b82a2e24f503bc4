// A queue worker: it claims beads in this process's commits, runs their tasks, and reports each in a later commit.
import { settlesWithin } from "../../base/clock.ts"
import { messageOf, StoreError } from "../../base/errors.ts"
import { orderedId } from "../../base/ids.ts"
import type { Logger } from "../../base/logger.ts"
import { Backlog } from "../../queue/backlog.ts"
import { backoff } from "../../queue/backoff.ts"
import { Lease } from "../../queue/lease.ts"
import type { JobFilter, QueueService } from "../../queue/queue.ts"
import { EventType, type NewEvent } from "../event.ts"
import type { LedgerService } from "../ledger.ts"
import type { Committer, Dispatcher } from "../ledger/committer.ts"
import type { Draft } from "../ledger/draft.ts"
import { COMMAND_TASK } from "../run.ts"
import type { Changes } from "../store.ts"
import { type Admission, admit, matches } from "./admission.ts"
import { type Claim, passes, report, type Result, SUSPECT_AFTER } from "./claim.ts"
import { canDo, Execution, type Tools } from "./execution.ts"
import { disownStrays, rescuePeer } from "./recovery.ts"
import { failed } from "./result.ts"

export interface WorkerSettings {
  readonly concurrency: number
  readonly leaseMs: number
  readonly filter: Omit<JobFilter, "except">
  readonly logger: Logger
}

const OUTAGE_BACKOFF = { initialMs: 50, maxMs: 2000 }
/** A commit that was given up on can still land at any time, so a worker that has had one looks for strays this often. */
const AUDIT_MS = 5000

export class QueueWorker implements Dispatcher<Admission> {
  readonly id: string = orderedId("worker")
  private readonly committer: Committer
  private readonly tools: Tools
  private readonly settings: WorkerSettings
  private readonly backlog: Backlog
  private readonly filter: JobFilter & { readonly except: Array<string> }
  private readonly running = new Set<Execution>()
  private readonly unreported = new Set<Claim>()
  /** By run: how many claims are unreported. */
  private readonly held = new Map<string, number>()
  private lease: Lease | undefined
  private unwatch: (() => void) | undefined
  private state: "working" | "stopping" | "stopped" = "working"
  /** While a suspect runs, nothing else does. */
  private alone = false
  /** Set after a failure, until it is known that no commit claimed anything unheard of. */
  private unsure = false
  private auditAt = Infinity
  private failures = 0
  private cancelRetry: (() => void) | undefined
  private onIdle: (() => void) | undefined

  private constructor(committer: Committer, queue: QueueService, tools: Tools, settings: WorkerSettings) {
    this.committer = committer
    this.tools = tools
    this.settings = settings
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
    await this.committer.submit(this.id, () => {}).catch(() => {})
    const idle = new Promise<void>((resolve) => (this.held.size === 0 ? resolve() : (this.onIdle = resolve)))
    const { clock } = this.tools
    if (!(await settlesWithin(clock, graceMs, idle))) {
      for (const execution of this.running) execution.abort("The worker is stopping.")
      await settlesWithin(clock, 10_000, idle)
    }
    this.state = "stopped"
    this.committer.dispatchers.delete(this)
    this.backlog.close()
    this.cancelRetry?.()
    this.unwatch?.()
    await this.lease?.end(this.held.size === 0 && !this.unsure)
  }

  holds(runId: string): boolean {
    return this.held.has(runId)
  }

  prepare(): Promise<void> | undefined {
    if (!this.unsure) return this.backlog.wantsRead(this.room) ? this.backlog.read(this.room) : undefined
    this.unsure = false
    this.auditAt = performance.now() + AUDIT_MS
    return disownStrays(this.committer, this.id, this.unreported, (error) => this.failed(error)).then(() =>
      this.prepare(),
    )
  }

  admit(draft: Draft): Admission {
    const { id: workerId, room, backlog, filter, running, tools } = this
    return admit(draft, {
      workerId,
      room,
      backlog,
      filter,
      empty: running.size === 0,
      canDo: (bead) => canDo(tools, bead),
    })
  }

  admitted({ claims, claimed, declined, beyond, draining }: Admission, changes: Changes | undefined): void {
    if (!this.unsure) this.failures = 0
    this.filter.except.push(...beyond)
    for (const claim of claims) this.execute(claim)
    this.backlog.settle(claimed, declined, this.room)
    if (changes?.enqueued.some((job) => matches(this.filter, job.task, job.family, job.subject)))
      this.backlog.invalidate()
    const unfinished = this.backlog.wantsRead(this.room) || (this.room > 0 && this.backlog.jobs.length > 0)
    if (unfinished && !draining && !this.unsure) this.committer.poke()
  }

  failed(error: unknown): void {
    this.unsure = true
    if (this.failures++ === 0) this.settings.logger.warn(`${messageOf(error)} The worker will keep trying.`)
    this.cancelRetry?.()
    if (this.state === "stopped") return
    this.cancelRetry = this.tools.clock.after(backoff(OUTAGE_BACKOFF, this.failures, this.id), () => this.look())
  }

  private get room(): number {
    return this.state !== "working" || this.alone ? 0 : this.settings.concurrency - this.running.size
  }

  private look(): void {
    this.backlog.invalidate()
    this.unsure ||= performance.now() > this.auditAt
    if (this.room > 0 || this.unsure) this.committer.poke()
  }

  private execute(claim: Claim): void {
    const { runId, lost, task } = claim.bead
    const execution = new Execution(claim, this.tools, task === COMMAND_TASK ? this.onCommandEnd() : this.onEnd)
    this.held.set(runId, (this.held.get(runId) ?? 0) + 1)
    this.unreported.add(claim)
    this.running.add(execution)
    if (lost >= SUSPECT_AFTER) this.alone = true
    execution.start()
  }

  /** The slot is free at once, so the commit that stores this result can claim what follows from it. */
  private readonly onEnd = (execution: Execution, result: Result): void => {
    this.running.delete(execution)
    this.alone = false
    this.report(execution.claim, result, 1)
  }

  /** A peer that gives up on this worker ends its commands before it takes them back. That must not count as failing. */
  private onCommandEnd(): QueueWorker["onEnd"] {
    const began = performance.now()
    return (execution, result) =>
      this.onEnd(execution, !passes(result) && this.lease!.lapsedSince(began) ? { kind: "interrupted" } : result)
  }

  private report(claim: Claim, result: Result, tries: number): void {
    const { runId } = claim.bead
    const reported = (): void => {
      this.unreported.delete(claim)
      const left = this.held.get(runId)! - 1
      if (left > 0) this.held.set(runId, left)
      else this.held.delete(runId)
      if (this.held.size === 0) this.onIdle?.()
    }
    this.committer
      .submit(this.id, (draft) => report(draft, claim, result))
      .then(reported, (error: unknown) => {
        if (this.state === "stopped") return
        // An outage passes, and the result is kept until it has. Anything else is the result's own fault.
        const outage = error instanceof StoreError || result.kind !== "work"
        const next = outage ? result : failed("hard", `The result could not be stored: ${messageOf(error)}`)
        if (tries === 1)
          this.settings.logger.warn(`The result of ${claim.bead.id} is not stored yet: ${messageOf(error)}`)
        this.tools.clock.after(backoff(OUTAGE_BACKOFF, tries, this.id), () => this.report(claim, next, tries + 1))
      })
  }

  private abortRevoked(events: ReadonlyArray<NewEvent>): void {
    const mine = events.filter(
      ({ type, payload }) => type === EventType.claimRevoked && payload?.["holder"] === this.id,
    )
    if (mine.length === 0) return
    const epochs = new Map(mine.map(({ subject, payload }) => [subject, payload!["epoch"]]))
    for (const execution of this.running) {
      const { id, epoch } = execution.claim.bead
      if (epochs.get(id) === epoch) execution.abort("The step was cancelled, or has passed to another worker.")
    }
  }
}
