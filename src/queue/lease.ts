import type { Clock } from "../base/clock.ts"
import { type Peer, type Presence, type QueueService, type Skills } from "./queue.ts"

/** How often other workers' locks are tried. A lock's release wakes nobody, so this is the one thing that is polled. */
const PROBE_MS = 500

/** How often to look for claims whose worker is not on record. */
const SEARCH_MS = 5000

/** The workers that share one opened store. They live and die together, so they need not watch each other. */
const siblings = new WeakMap<QueueService, Set<string>>()

export interface LeaseOptions {
  readonly queue: QueueService
  readonly clock: Clock
  readonly workerId: string
  readonly leaseMs: number
  readonly skills: Skills
  /** Returns the claims of a worker that is dead or silent. */
  readonly rescue: (peer: Peer) => Promise<void>
  readonly onError: (error: unknown) => void
}

/** Keeps a worker's lease alive, and watches over its peers' for as long as it has any. */
export class Lease {
  private readonly options: LeaseOptions
  private readonly presence: Presence
  private cancelBeat: (() => void) | undefined
  private cancelProbe: (() => void) | undefined
  private probing: Promise<void> = Promise.resolve()
  private searchedAt = -Infinity
  private ended = false

  private constructor(options: LeaseOptions, presence: Presence) {
    this.options = options
    this.presence = presence
  }

  /** Joins the workers, and returns what dead ones left behind before it resolves. */
  static async take(options: LeaseOptions): Promise<Lease> {
    const lease = new Lease(options, await options.queue.join(options.workerId, Lease.term(options), options.skills))
    siblings.set(options.queue, (siblings.get(options.queue) ?? new Set<string>()).add(options.workerId))
    lease.beat()
    await lease.probe()
    return lease
  }

  /** One beat longer than the lease, so that silence is counted from when it began, not from the last beat. */
  private static term({ leaseMs }: LeaseOptions): number {
    return Math.ceil((leaseMs * 4) / 3)
  }

  /** Whether a peer may have given up on this worker since a moment of `performance.now()`. */
  lapsedSince(moment: number): boolean {
    return this.presence.lapsedAt() >= moment
  }

  /** Another process wrote to the store, so there may be a peer. */
  watchPeers(): void {
    if (this.ended) return
    this.cancelProbe ??= this.options.clock.after(PROBE_MS, () => {
      this.cancelProbe = undefined
      this.probing = this.probing.then(() => this.probe())
    })
  }

  /** A worker that could not return all its claims must not be forgotten: its peers will find it dead. */
  async end(claimsReturned: boolean): Promise<void> {
    this.ended = true
    this.cancelBeat?.()
    this.cancelProbe?.()
    await this.probing
    const { queue, workerId, onError } = this.options
    siblings.get(queue)!.delete(workerId)
    if (claimsReturned)
      await queue
        .recall(workerId)
        .then(() => queue.forget(workerId))
        .catch(onError)
    await this.presence.leave()
  }

  private beat(): void {
    this.cancelBeat = this.options.clock.after(this.options.leaseMs / 3, () => {
      this.presence.renew().catch(this.options.onError)
      this.beat()
    })
  }

  private async probe(): Promise<void> {
    const { queue, workerId, rescue, onError } = this.options
    try {
      const thorough = performance.now() - this.searchedAt > SEARCH_MS
      if (thorough) this.searchedAt = performance.now()
      const peers = await queue.peers(workerId, thorough)
      for (const peer of peers) {
        if (peer.state !== "live") await queue.recall(peer.id).then(() => rescue(peer))
        if (peer.state === "dead") await queue.forget(peer.id)
      }
      if (peers.every(({ id, state }) => state === "dead" || siblings.get(queue)!.has(id))) return
    } catch (error) {
      onError(error)
    }
    this.watchPeers()
  }
}
