// The orders that led to something, latest first. An order answers nothing that it led to, so no circle of orders
// can go on for ever. A chain is written as an actor, since that is what all of a command's writes carry.
import { Key, type Metadata } from "../../base/keys.ts"
import type { Bead } from "../../engine/bead.ts"
import { EventType, type StoredEvent } from "../../engine/event.ts"
import type { StoreService } from "../../engine/store.ts"

export type Chain = ReadonlyArray<string>

const PREFIX = "order:"
const LINK = ` after ${PREFIX}`

/** `order:b`, or `order:b after order:a`. */
export const actorOf = (chain: Chain): string => PREFIX + chain.join(LINK)

export const chainIn = (actor = ""): Chain => (actor.startsWith(PREFIX) ? actor.slice(PREFIX.length).split(LINK) : [])

/** For the root of a firing, and of the formula that it starts. */
export const chainMetadata = (chain: Chain): Metadata => (chain.length > 1 ? { [Key.orderChain]: actorOf(chain) } : {})

const chainOfRun = async (store: StoreService, root: Bead, upTo: number): Promise<Chain> => {
  const { id: runId, metadata, createdAt } = root
  const [whole, name] = [metadata[Key.orderChain], metadata[Key.orderName]]
  if (name !== undefined) return whole === undefined ? [name] : chainIn(whole)
  // An order's command may have started it.
  const after = await store.seqBefore(createdAt)
  const [created] = await store.events({
    after,
    upTo,
    until: createdAt + 1,
    runId,
    types: [EventType.beadCreated],
    limit: 1,
  })
  return chainIn(created?.actor)
}

/** Gives the function that finds an event's chain. It asks the store once for each run. */
export const chainFinder = (store: StoreService): ((event: StoredEvent) => Promise<Chain>) => {
  const runs = new Map<string, Chain>()
  const ofRun = async (runId: string, upTo: number): Promise<Chain> => {
    if (!runs.has(runId)) {
      const [root] = await store.beads([runId])
      const outermost = root?.step?.family ?? runId
      runs.set(
        runId,
        outermost !== runId ? await ofRun(outermost, upTo) : root ? await chainOfRun(store, root, upTo) : [],
      )
    }
    return runs.get(runId)!
  }
  return async ({ actor, runId, seq }) => [
    ...new Set([...chainIn(actor), ...(runId === null ? [] : await ofRun(runId, seq))]),
  ]
}
