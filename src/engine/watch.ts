// Word of commits, this process's and others'. It listens to the store only while someone is waiting.
import { Refusal } from "../base/errors.ts"
import type { Bead } from "./bead.ts"
import { isNotable, type NewEvent, NOTABLE } from "./event.ts"
import type { Committer } from "./ledger/committer.ts"
import type { Changes } from "./store.ts"

export interface Watcher {
  /** Another process may have committed. */
  readonly foreign?: () => void
  /** This process has committed. */
  readonly local?: (changes: Changes) => void
  /** Runs that ended and claims that were revoked, by any process. An event may come twice. */
  readonly notable?: (events: ReadonlyArray<NewEvent>, inMemory: (runId: string) => Array<Bead> | undefined) => void
  /** The engine is closing. */
  readonly closed?: (error: Refusal) => void
}

/** The safety net, for a process that died between its commit and its wake-up call. */
const SWEEP_MS = 10_000
const PAGE = 10_000

export class Watch {
  private readonly committer: Committer
  private readonly watchers = new Set<Watcher>()
  private stop: (() => void) | undefined
  private cursor: Promise<number> | undefined
  private behind = false
  private closed = false

  constructor(committer: Committer) {
    this.committer = committer
    committer.listeners.add((changes, inMemory) => this.onLocal(changes, inMemory))
  }

  /** `watcher` hears of every commit made after this resolves, until the function that it gives is called. */
  async add(watcher: Watcher): Promise<() => void> {
    if (this.closed) throw closedError()
    const remove = (): void => {
      if (!this.watchers.delete(watcher) || this.watchers.size > 0) return
      this.stop?.()
      this.stop = this.cursor = undefined
    }
    this.watchers.add(watcher)
    try {
      this.stop ??= this.listen()
      await (this.cursor ??= this.committer.store.lastSeq())
    } catch (error) {
      remove()
      throw error
    }
    return remove
  }

  close(): void {
    this.closed = true
    for (const watcher of this.watchers) watcher.closed?.(closedError())
    this.watchers.clear()
    this.stop?.()
    this.stop = undefined
  }

  private listen(): () => void {
    const { store, clock } = this.committer
    const unsubscribe = store.subscribe((notable) => this.onForeign(notable))
    const sweep = (): void => {
      cancel = clock.after(SWEEP_MS, sweep)
      this.onForeign(true)
    }
    let cancel = clock.after(SWEEP_MS, sweep)
    return () => {
      cancel()
      unsubscribe()
    }
  }

  private onLocal(made: Changes, inMemory: (runId: string) => Array<Bead> | undefined): void {
    if (this.watchers.size === 0) return
    const notable = made.events.filter(({ type }) => isNotable(type))
    for (const watcher of this.watchers) {
      if (notable.length > 0) watcher.notable?.(notable, inMemory)
      watcher.local?.(made)
    }
  }

  private onForeign(notable: boolean): void {
    for (const watcher of this.watchers) watcher.foreign?.()
    if (!notable || this.behind || !this.cursor) return
    this.behind = true
    this.cursor = this.cursor.then((after) => this.catchUp(after))
    // A cursor that never started has already failed `add`.
    this.cursor.catch(() => (this.behind = false))
  }

  /** If the store cannot be read the cursor stays, and the next wake-up tries again. */
  private async catchUp(from: number): Promise<number> {
    // Whoever is looking for work goes first.
    await new Promise((resolve) => setImmediate(resolve))
    this.behind = false
    const { store } = this.committer
    let after = from
    try {
      for (const upTo = await store.lastSeq(); after < upTo && this.stop;) {
        const events = await store.events({ after, upTo, types: NOTABLE, limit: PAGE })
        if (events.length > 0) for (const watcher of this.watchers) watcher.notable?.(events, () => undefined)
        after = events.length < PAGE ? upTo : events.at(-1)!.seq
      }
    } catch {}
    return after
  }
}

const closedError = (): Refusal => new Refusal("closed", "The engine is closed.")

/** Yields at once, and again after any commit since the last yield, until `signal` fires. */
export async function* changes(watch: Watch, signal?: AbortSignal): AsyncGenerator<void, void> {
  let changed = true
  let failure: Refusal | undefined
  let wake: (() => void) | undefined
  const onChange = (): void => {
    changed = true
    wake?.()
  }
  const closed = (error: Refusal): void => {
    failure = error
    onChange()
  }
  const remove = await watch.add({ foreign: onChange, local: onChange, closed })
  signal?.addEventListener("abort", onChange)
  try {
    for (;;) {
      if (!changed) await new Promise<void>((resolve) => (wake = resolve))
      if (signal?.aborted) return
      if (failure) throw failure
      changed = false
      yield
    }
  } finally {
    signal?.removeEventListener("abort", onChange)
    remove()
  }
}
