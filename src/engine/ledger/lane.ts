// A series of commits. All that is submitted to a lane in one turn of the event loop becomes one transaction.
import type { Clock } from "../../base/clock.ts"
import { StoreError } from "../../base/errors.ts"
import type { Bundle } from "../../formula/index.ts"
import type { Bead } from "../bead.ts"
import { type Changes, type StoreService } from "../store.ts"
import type { Draft } from "./draft.ts"
import { type Decision, knownRevision, type Try, tryGroup } from "./group.ts"
import { Memory } from "./memory.ts"
import { NEWCOMER_MS, Newcomers } from "./newcomers.ts"

/** A queue worker's part in each commit: it claims what it has room for before the rest is enqueued. */
export interface Dispatcher<Admission = unknown> {
  readonly id: string
  prepare(lane: number): Promise<void> | undefined
  admit(lane: number, draft: Draft): Admission
  admitted(lane: number, admission: Admission, changes: Changes | undefined): void
  /** A commit that it had no part in has added jobs. */
  look(): void
  failed(lane: number, error: unknown): void
  /** Whether this run is worth keeping in memory. */
  holds(runId: string): boolean
}

/** What the lanes of one process have in common. */
export interface Common {
  readonly store: StoreService
  readonly clock: Clock
  readonly recipes: Map<string, Bundle>
  readonly dispatchers: ReadonlySet<Dispatcher>
  readonly listeners: ReadonlySet<Listener>
}

/** `inMemory` gives every bead of a run, if memory has them all. */
export type Listener = (changes: Changes, inMemory: (runId: string) => Array<Bead> | undefined) => void

interface Member extends Decision {
  readonly resolve: (value: never) => void
  readonly reject: (error: unknown) => void
}

/** After a conflict, commits lock first until this many in a row have found nothing changed. */
const CALM_COMMITS = 4
const MOST_TRIES = 100

export class Lane {
  /** Resolves when the lane next has nothing to do. */
  flushing: Promise<void> | undefined
  private readonly index: number
  private readonly common: Common
  private readonly memory: Memory
  private readonly newcomers = new Newcomers()
  private waiting: Array<Member> = []
  private poked = false
  /** Runs that another process has been writing to. */
  private shared: ReadonlyArray<string> = []
  private calm = 0

  constructor(index: number, common: Common) {
    this.index = index
    this.common = common
    this.memory = new Memory(common.recipes)
  }

  submit<A>(actor: string, decide: (draft: Draft) => A): Promise<A> {
    return new Promise<A>((resolve, reject) => {
      this.waiting.push({ actor, decide, resolve, reject })
      this.poke()
    })
  }

  poke(): void {
    this.poked = true
    this.flushing ??= this.flush()
  }

  private readonly inMemory = (runId: string): Array<Bead> | undefined => {
    const unit = this.memory.units.get(runId)
    return unit?.whole ? unit.nodes.map((node) => node.bead) : undefined
  }

  private async flush(): Promise<void> {
    while (this.poked) {
      await new Promise((resolve) => setImmediate(resolve))
      this.poked = false
      const dispatchers = [...this.common.dispatchers]
      for (const dispatcher of dispatchers) {
        const preparing = dispatcher.prepare(this.index)
        if (preparing) await preparing.catch((error: unknown) => dispatcher.failed(this.index, error))
      }
      const members = this.waiting
      this.waiting = []
      await this.commit(members, dispatchers)
      const now = this.common.clock.now()
      const isHeld = (id: string): boolean => dispatchers.some((dispatcher) => dispatcher.holds(id))
      this.newcomers.drop((id, since) => now - since > NEWCOMER_MS || isHeld(id))
      this.memory.trim((id) => this.newcomers.has(id) || isHeld(id))
    }
    this.flushing = undefined
  }

  private async commit(members: ReadonlyArray<Member>, dispatchers: ReadonlyArray<Dispatcher>): Promise<void> {
    const admissions = dispatchers.map((each): Decision => ({
      actor: each.id,
      decide: (draft) => each.admit(this.index, draft),
    }))
    let changes: Changes | undefined
    try {
      changes = await this.commitStages([members, ...admissions.map((admission) => [admission])])
    } catch (error) {
      this.memory.trim(() => false)
      for (const dispatcher of dispatchers) dispatcher.failed(this.index, error)
      return this.isolate(members, dispatchers.length, error)
    }
    if (changes && dispatchers.length > 0) this.newcomers.add(changes, this.memory)
    if (changes) for (const listener of this.common.listeners) listener(changes, this.inMemory)
    if (changes?.enqueued.length)
      for (const other of this.common.dispatchers) if (!dispatchers.includes(other)) other.look()
    for (const { outcome, resolve, reject } of members) {
      if ("value" in outcome!) resolve(outcome.value as never)
      else reject(outcome!.error)
    }
    dispatchers.forEach((dispatcher, index) => {
      const outcome = admissions[index]!.outcome!
      if ("value" in outcome) dispatcher.admitted(this.index, outcome.value, changes)
      else dispatcher.failed(this.index, outcome.error)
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
        : tryGroup(this.memory, this.common.store, this.common.clock.now(), stages))
      if (result.committed) return result.changes
      toLock = result.touched
    }
    throw new StoreError("The store kept changing under one commit. Try again.")
  }

  private tryLocked(ids: ReadonlyArray<string>, stages: ReadonlyArray<ReadonlyArray<Decision>>): Promise<Try> {
    return this.common.store.locked(ids, (session, revisions) => {
      const changed = ids.filter(
        (id) => this.memory.units.has(id) && revisions.get(id) !== knownRevision(this.memory, id),
      )
      for (const id of changed) this.memory.evict(this.memory.units.get(id)!)
      if (changed.length > 0) [this.shared, this.calm] = [changed, 0]
      else if (++this.calm >= CALM_COMMITS) this.shared = []
      return tryGroup(this.memory, session, this.common.clock.now(), stages)
    })
  }
}
