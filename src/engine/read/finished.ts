// Waiting for runs to end. Any number of waits cost one watcher and one query for each turn of the event loop.
import { StoreError } from "../../base/errors.ts"
import { type Bead, isClosed } from "../bead.ts"
import { EventType } from "../event.ts"
import { noSuchRun } from "../flow/runs.ts"
import type { LedgerService } from "../ledger.ts"

interface Waiter {
  readonly promise: Promise<Array<Bead>>
  readonly resolve: (beads: Array<Bead>) => void
  readonly reject: (error: unknown) => void
}

const RETRY_MS = 500

export class Finishes {
  private readonly ledger: LedgerService
  private readonly waiters = new Map<string, Waiter>()
  private unread = new Set<string>()
  private watching: Promise<() => void> | undefined

  constructor(ledger: LedgerService) {
    this.ledger = ledger
  }

  /** Every bead of a run, once its root has closed. */
  of(runId: string): Promise<Array<Bead>> {
    let waiter = this.waiters.get(runId)
    if (!waiter) {
      let settlers!: Omit<Waiter, "promise">
      const promise = new Promise<Array<Bead>>((resolve, reject) => (settlers = { resolve, reject }))
      this.waiters.set(runId, (waiter = { promise, ...settlers }))
      this.readSoon(runId)
    }
    return waiter.promise
  }

  private watch(): Promise<unknown> {
    return (this.watching ??= this.ledger.watch.add({
      notable: (events, inMemory) => {
        for (const { type, subject } of events) {
          if (type !== EventType.runFinished || !this.waiters.has(subject)) continue
          const beads = inMemory(subject)
          if (beads && isClosed(beads[0]!)) this.take(subject)?.resolve(beads)
          else this.readSoon(subject)
        }
      },
      closed: (error) => {
        for (const id of this.waiters.keys()) this.take(id)?.reject(error)
      },
    }))
  }

  private take(runId: string): Waiter | undefined {
    const waiter = this.waiters.get(runId)
    if (this.waiters.delete(runId) && this.waiters.size === 0) this.unwatch()
    return waiter
  }

  private unwatch(): void {
    this.watching?.then(
      (remove) => remove(),
      () => {},
    )
    this.watching = undefined
  }

  private readSoon(runId: string): void {
    if (this.unread.size === 0) setImmediate(() => void this.read())
    this.unread.add(runId)
  }

  private async read(): Promise<void> {
    const ids = [...this.unread].filter((id) => this.waiters.has(id))
    this.unread = new Set()
    if (ids.length === 0) return
    const { store, clock } = this.ledger.committer
    let listening = false
    try {
      // Listen first: a run that ends after this read must be heard of.
      await this.watch()
      listening = true
      const roots = new Map((await store.beads(ids)).map((bead) => [bead.id, bead]))
      for (const id of ids) if (roots.get(id)?.runId !== id) this.take(id)?.reject(noSuchRun(id))
      const ended = new Map(
        ids.filter((id) => this.waiters.has(id) && isClosed(roots.get(id)!)).map((id) => [id, [] as Array<Bead>]),
      )
      if (ended.size > 0)
        for (const bead of await store.beadsOfRuns([...ended.keys()])) ended.get(bead.runId!)!.push(bead)
      // One that was retried in between is heard of when it ends again.
      for (const [id, beads] of ended) {
        const root = beads.find((bead) => bead.id === id)
        if (!root) this.take(id)?.reject(noSuchRun(id))
        else if (isClosed(root)) this.take(id)?.resolve(beads)
      }
    } catch (error) {
      if (!(error instanceof StoreError)) for (const id of ids) this.take(id)?.reject(error)
      else {
        // A run outlasts an outage, and so does the wait for it.
        if (!listening) this.unwatch()
        clock.after(RETRY_MS, () => ids.forEach((id) => this.readSoon(id)))
      }
    }
  }
}
