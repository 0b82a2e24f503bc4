// Orders that answer events. One follower wakes them all. Each then fires once for each event, in turn, and moves
// its cursor in the commit that fires, so neither a restart nor a second worker skips or repeats one.
import * as Effect from "effect/Effect"
import { Key } from "../../base/keys.ts"
import { LIMITS } from "../../base/limits.ts"
import type { Logger } from "../../base/logger.ts"
import { EventType, type StoredEvent } from "../../engine/event.ts"
import { settle } from "../../engine/flow/settle.ts"
import type { LedgerService } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { readEvents } from "../../engine/read/events.ts"
import { fire } from "../../engine/schedule/fire.ts"
import { isFiring } from "../../engine/schedule/names.ts"
import { amendSchedule, findSchedule, isFull, readBlocker, readSchedule } from "../../engine/schedule/record.ts"
import { Store, type StoreService } from "../../engine/store.ts"
import { eventsJson } from "../events.ts"
import { type Chain, chainFinder, chainMetadata } from "./chain.ts"
import type { Order } from "./order.ts"
import { idOf } from "./schedule.ts"

const PAGE = 64

const isAboutOrder = (type: unknown): boolean => typeof type === "string" && type.startsWith("order.")

/** Of a firing, only its outcome is news, and not if it was itself an answer to another's. */
const isBookkeeping = ({ type, runId, payload }: StoredEvent): boolean =>
  isFiring(runId) && (!isAboutOrder(type) || isAboutOrder(payload?.["cause"]))

/** The first event after `after` that the order must answer, and how far it is known that there is no other. */
export const nextEvent = async (
  store: StoreService,
  order: Order,
  on: string,
  after: number,
): Promise<{ readonly event?: StoredEvent; readonly causes?: Chain; readonly clear: number }> => {
  const [upTo, causesOf] = [await store.lastSeq(), chainFinder(store)]
  for (let from = after; from < upTo;) {
    const page = await store.events({ after: from, upTo, types: [on], limit: PAGE })
    for (const event of page.filter((found) => !isBookkeeping(found))) {
      const causes = await causesOf(event)
      if (!causes.includes(order.scopedName)) return { event, causes, clear: event.seq - 1 }
    }
    from = page.length < PAGE ? upTo : page.at(-1)!.seq
  }
  return { clear: Math.max(after, upTo) }
}

/** The event goes into an environment variable, which has no room for a large payload. */
const inputOf = async (store: StoreService, order: Order, stored: StoredEvent, causes: Chain): Promise<string> => {
  const printed = Effect.provideService(eventsJson([stored], { types: [], payload: [] }), Store, store)
  const read = await Effect.runPromise(Effect.either(printed))
  if (read._tag === "Left") throw read.left
  const [whole] = read.right
  const fits = Buffer.byteLength(JSON.stringify(whole)) <= LIMITS.logBytes
  const event = fits ? whole : { ...whole, payload: undefined, message: undefined, truncated: true }
  return JSON.stringify({ order: order.scopedName, causes, event })
}

class Responder {
  readonly on: string
  /** False while there may be an event that waits for the order's open work to end. */
  caughtUp = false
  private readonly ledger: LedgerService
  private readonly order: Order
  private readonly logger: Logger
  private clear = 0

  constructor(ledger: LedgerService, order: Order, on: string, logger: Logger) {
    this.logger = logger
    this.ledger = ledger
    this.order = order
    this.on = on
  }

  async respond(signal: AbortSignal): Promise<void> {
    const { order } = this
    const { committer, actor } = this.ledger
    const id = idOf(order)
    for (this.caughtUp = false; !signal.aborted;) {
      const seen = await readSchedule(committer.store, id)
      if (seen?.cursor === undefined || seen.paused) return
      if (await readBlocker(committer.store, seen)) return
      const from = Math.max(seen.cursor, this.clear)
      const { event, causes = [], clear } = await nextEvent(committer.store, order, this.on, from)
      if (clear > from) await this.reportLoss(from)
      this.clear = clear
      if (!event) return void (this.caughtUp = true)
      const firing = {
        occasion: `event ${event.seq}`,
        input: await inputOf(committer.store, order, event, causes),
        metadata: { [Key.orderCause]: event.type, ...chainMetadata([order.scopedName, ...causes]) },
      }
      const answer = (draft: Draft): void => {
        const schedule = findSchedule(draft, id)!
        if (schedule.cursor !== seen.cursor || isFull(draft, schedule)) return
        fire(draft, { ...schedule, cursor: event.seq }, firing)
        settle(draft)
      }
      await committer.submit(actor, answer, id)
    }
  }

  /** Moves the cursor past the events that needed no answer, so that deleting those is not taken for a loss. */
  async bookmark(): Promise<void> {
    const [{ committer, actor }, id, { clear }] = [this.ledger, idOf(this.order), this]
    const move = (draft: Draft): void => {
      if ((findSchedule(draft, id)?.cursor ?? Infinity) < clear) amendSchedule(draft, id, { cursor: clear })
    }
    await committer.submit(actor, move, id)
  }

  private async reportLoss(from: number): Promise<void> {
    const last = (await this.ledger.committer.store.firstSeq()) - 1
    if (last <= from) return
    const lost = `retention deleted events ${from + 1} to ${last} before it read them`
    this.logger.warn(`Order ${this.order.scopedName}: ${lost}. Any ${this.on} among them goes unanswered.`)
  }
}

/** Goes on until `signal` fires, or the store fails. */
export const answerEvents = async (
  ledger: LedgerService,
  orders: ReadonlyArray<Order>,
  logger: Logger,
  signal: AbortSignal,
): Promise<void> => {
  const responders = orders.flatMap((order) =>
    order.trigger.kind === "event" ? new Responder(ledger, order, order.trigger.on, logger) : [],
  )
  if (responders.length === 0) return
  const types = [...new Set([EventType.runFinished, ...responders.map(({ on }) => on)])]
  const after = await ledger.committer.store.lastSeq()
  await Promise.all(responders.map((responder) => responder.respond(signal).then(() => responder.bookmark())))
  // Each responder reports what it has missed for itself.
  for await (const page of readEvents(ledger, { after, types }, { follow: true, signal, missed: () => {} })) {
    const seen = new Set(page.map(({ type }) => type))
    const woken = responders.filter(({ on, caughtUp }) => seen.has(caughtUp ? on : EventType.runFinished))
    await Promise.all(woken.map((responder) => responder.respond(signal)))
  }
}
