// The one path for writes.
import type { Clock } from "../../base/clock.ts"
import { Refusal } from "../../base/errors.ts"
import { scatter } from "../../base/ids.ts"
import type { Bundle } from "../../formula/index.ts"
import type { StoreService } from "../store.ts"
import type { Draft } from "./draft.ts"
import { type Common, type Dispatcher, Lane, type Listener } from "./lane.ts"

export class Committer implements Common {
  readonly store: StoreService
  readonly clock: Clock
  /** Recipes that are known to be stored, by hash. */
  readonly recipes = new Map<string, Bundle>()
  readonly dispatchers = new Set<Dispatcher>()
  /** Called after each commit of this process. */
  readonly listeners = new Set<Listener>()
  /**
   * On a server, runs are divided between two lanes, so that one decides while the other waits for its commit.
   * The division is only for speed: to each other, lanes are like any two processes.
   */
  readonly lanes: ReadonlyArray<Lane>
  private closed = false

  constructor(store: StoreService, clock: Clock) {
    this.store = store
    this.clock = clock
    this.lanes = Array.from({ length: store.remote ? 2 : 1 }, (_, index) => new Lane(index, this))
  }

  /** The lane of an outermost run and of the runs that it starts. */
  laneOf(family: string): number {
    return this.lanes.length === 1 ? 0 : Math.floor(scatter(family) * this.lanes.length)
  }

  /** Resolves with what `decide` returns, once its writes are durable. If it throws, it has written nothing. */
  submit<A>(actor: string, decide: (draft: Draft) => A, family = ""): Promise<A> {
    if (this.closed) return Promise.reject(new Refusal("closed", "The engine is closed."))
    return this.lanes[this.laneOf(family)]!.submit(actor, decide)
  }

  /** Resolves when the commits that are under way have ended. */
  async drained(): Promise<void> {
    await Promise.allSettled(this.lanes.map((lane) => lane.submit("", () => {})))
  }

  async close(): Promise<void> {
    this.closed = true
    for (const lane of this.lanes) await lane.flushing
  }
}
