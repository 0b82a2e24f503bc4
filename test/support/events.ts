import * as ManagedRuntime from "effect/ManagedRuntime"
import { expect, onTestFinished } from "vitest"
import { engineLayer, Ledger, readEvents, type StoredEvent } from "../../src/effect.ts"
import { eventually } from "./engine.ts"

export interface Follower {
  /** All that it has seen, once that satisfies `done`. */
  readonly until: (done: (events: ReadonlyArray<StoredEvent>) => boolean) => Promise<ReadonlyArray<StoredEvent>>
}

/** Follows a store's events from the first, on a connection of its own. */
export const follow = async (store: string): Promise<Follower> => {
  const runtime = ManagedRuntime.make(engineLayer({ store }))
  const ledger = await runtime.runPromise(Ledger)
  const stop = new AbortController()
  const events: Array<StoredEvent> = []
  const following = (async () => {
    for await (const page of readEvents(ledger, { after: 0 }, { follow: true, signal: stop.signal }))
      events.push(...page)
  })()
  onTestFinished(async () => {
    stop.abort()
    await following.finally(() => runtime.dispose())
  })
  return { until: (done) => eventually(() => expect(done(events)).toBe(true)).then(() => events) }
}
