// The one path for writes. All that this process decides in one turn of the event loop becomes one transaction.
import type { Clock } from "../../base/clock.ts"
import { Refusal, StoreError } from "../../base/errors.ts"
import type { Bundle } from "../../formula/index.ts"
import type { Bead } from "../bead.ts"
import type { Changes, StoreService } from "../store.ts"
import type { Draft } from "./draft.ts"
import { type Decision, knownRevision, type Try, tryGroup } from "./group.ts"
import { Memory } from "./memory.ts"

/** A queue worker's part in each commit: it claims what it has room for before the rest is enqueued. */
export interface Dispatcher<Admission = unknown> {
  readonly id: string
  prepare(): Promise<void> | undefined
  admit(draft: Draft): Admission
  admitted(admission: Admission, changes: Changes | undefined): void
  failed(error: unknown): void
  /** Whether this run is worth keeping in memory. */
  holds(runId: string): boolean
}

interface Member extends Decision {
  readonly resolve: (value: never) => void
  readonly reject: (error: unknown) => void
}

/** After a conflict, commits lock first until this many in a row have found nothing changed. */
const CALM_COMMITS = 4
const MOST_TRIES = 100

export class Committer {
  readonly dispatchers = new Set<Dispatcher>()
  /** Called after each commit of this process, while `beadsInMemory` still has what it touched. */
  readonly listeners = new Set<(changes: Changes) => void>()
  readonly store: StoreService
  readonly clock: Clock
  /** Recipes that are known to be stored, by hash. */
  readonly recipes = new Map<string, Bundle>()
  private readonly memory = new Memory(this.recipes)
  private waiting: Array<Member> = []
  private poked = false
  private flushing: Promise<void> | undefined
  private closed = false
  /** Runs that another process has been writing to. */
  private shared: ReadonlyArray<string> = []
  private calm = 0

  constructor(store: StoreService, clock: Clock) {
    this.store = store
    this.clock = clock
  }

  /** Resolves with what `decide` returns, once its writes are durable. If it throws, it has written nothing. */
  submit<A>(actor: string, decide: (draft: Draft) => A): Promise<A> {
    if (this.closed) return Promise.reject(new Refusal("closed", "The engine is closed."))
    return new Promise<A>((resolve, reject) => {
      this.waiting.push({ actor, decide, resolve, reject })
      this.poke()
    })
  }

  /** Gives dispatchers a turn even if nothing is submitted. */
  poke(): void {
    this.poked = true
    this.flushing ??= this.flush()
  }

  /** Every bead of a run, if memory has them all. */
  beadsInMemory(runId: string): Array<Bead> | undefined {
    const unit = this.memory.units.get(runId)
    return unit?.whole ? unit.nodes.map((node) => node.bead) : undefined
  }

  async close(): Promise<void> {
    this.closed = true
    await this.flushing
  }

  private async flush(): Promise<void> {
    while (this.poked) {
      await new Promise((resolve) => setImmediate(resolve))
      this.poked = false
      const dispatchers = [...this.dispatchers]
      for (const dispatcher of dispatchers) {
        const preparing = dispatcher.prepare()
        if (preparing) await preparing.catch((error: unknown) => dispatcher.failed(error))
      }
      const members = this.waiting
      this.waiting = []
      await this.commit(members, dispatchers)
      this.memory.trim((id) => dispatchers.some((dispatcher) => dispatcher.holds(id)))
    }
    this.flushing = undefined
  }

  private async commit(members: ReadonlyArray<Member>, dispatchers: ReadonlyArray<Dispatcher>): Promise<void> {
    const admissions = dispatchers.map((each): Decision => ({ actor: each.id, decide: (draft) => each.admit(draft) }))
    let changes: Changes | undefined
    try {
      changes = await this.commitStages([members, ...admissions.map((admission) => [admission])])
    } catch (error) {
      this.memory.trim(() => false)
      for (const dispatcher of dispatchers) dispatcher.failed(error)
      return this.isolate(members, dispatchers.length, error)
    }
    if (changes) for (const listener of this.listeners) listener(changes)
    for (const { outcome, resolve, reject } of members) {
      if ("value" in outcome!) resolve(outcome.value as never)
      else reject(outcome!.error)
    }
    dispatchers.forEach((dispatcher, index) => {
      const outcome = admissions[index]!.outcome!
      if ("value" in outcome) dispatcher.admitted(outcome.value, changes)
      else dispatcher.failed(outcome.error)
    })
  }

  /** The store turned the group down. Unless the store itself is in trouble, halve it until the bad member is alone. */
  private async isolate(members: ReadonlyArray<Member>, others: number, error: unknown): Promise<void> {
    if (members.length + others <= 1 || error instanceof StoreError) {
      for (const member of members) member.reject(error)
      return
    }
    const half = Math.ceil(members.length / 2)
    for (const part of [members.slice(0, half), members.slice(half)]) if (part.length > 0) await this.commit(part, [])
  }

  private async commitStages(stages: ReadonlyArray<ReadonlyArray<Decision>>): Promise<Changes | undefined> {
    let toLock = this.shared.length > 0 && stages[0]!.length > 0 ? this.shared : undefined
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const result: Try = await (toLock
        ? this.tryLocked(toLock, stages)
        : tryGroup(this.memory, this.store, this.clock.now(), stages))
      if (result.committed) return result.changes
      toLock = result.touched
    }
    throw new StoreError("The store kept changing under one commit. Try again.")
  }

  private tryLocked(ids: ReadonlyArray<string>, stages: ReadonlyArray<ReadonlyArray<Decision>>): Promise<Try> {
    return this.store.locked(ids, (session, revisions) => {
      const changed = ids.filter(
        (id) => this.memory.units.has(id) && revisions.get(id) !== knownRevision(this.memory, id),
      )
      for (const id of changed) this.memory.evict(this.memory.units.get(id)!)
      if (changed.length > 0) [this.shared, this.calm] = [changed, 0]
      else if (++this.calm >= CALM_COMMITS) this.shared = []
      return tryGroup(this.memory, session, this.clock.now(), stages)
    })
  }
}
