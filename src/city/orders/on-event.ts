// Orders that answer events. One follower wakes them all. Each then fires once for each event, in turn, and moves
// its cursor in the commit that fires, so neither a restart nor a second worker skips or repeats one.
import * as Effect from "effect/Effect"
import { Key } from "../../base/keys.ts"
import { LIMITS } from "../../base/limits.ts"
import { EventType, type StoredEvent } from "../../engine/event.ts"
import { settle } from "../../engine/flow/settle.ts"
import type { LedgerService } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { readEvents } from "../../engine/read/events.ts"
import { fire } from "../../engine/schedule/fire.ts"
import { isFiring } from "../../engine/schedule/names.ts"
import { findSchedule, openWork, readOpenWork, readSchedule } from "../../engine/schedule/record.ts"
import { Store, type StoreService } from "../../engine/store.ts"
import { eventsJson } from "../events.ts"
import { orderActor } from "./environment.ts"
import { idOf } from "./firing.ts"
import type { Order } from "./order.ts"

const PAGE = 64

const isAboutOrder = (type: unknown): boolean => typeof type === "string" && type.startsWith("order.")

/** Another order's outcome is news, unless it was itself an answer to one: two such orders would never stop. */
const isBookkeeping = (order: Order, { type, runId, subject, actor, payload }: StoredEvent): boolean =>
  actor === orderActor(order) ||
  (isFiring(runId) && (!isAboutOrder(type) || subject === order.scopedName || isAboutOrder(payload?.["cause"])))

/** The first event after `after` that the order must answer, and how far it is known that there is no other. */
export const nextEvent = async (
  store: StoreService,
  order: Order,
  on: string,
  after: number,
): Promise<{ readonly event?: StoredEvent; readonly clear: number }> => {
  const upTo = await store.lastSeq()
  for (let from = after; from < upTo;) {
    const page = await store.events({ after: from, upTo, types: [on], limit: PAGE })
    const events = page.filter((event) => !isBookkeeping(order, event))
    const runIds = order.action.kind === "formula" ? events.flatMap(({ runId }) => runId ?? []) : []
    const roots = runIds.length > 0 ? await store.beads([...new Set(runIds)]) : []
    const own = new Set(
      roots.filter(({ metadata }) => metadata[Key.orderName] === order.scopedName).map(({ id }) => id),
    )
    const event = events.find(({ runId }) => runId === null || !own.has(runId))
    if (event) return { event, clear: event.seq - 1 }
    from = page.length < PAGE ? upTo : page.at(-1)!.seq
  }
  return { clear: Math.max(after, upTo) }
}

/** The event goes into an environment variable, which has no room for a large payload. */
const inputOf = async (store: StoreService, order: Order, stored: StoredEvent): Promise<string> => {
  const printed = Effect.provideService(eventsJson([stored], { types: [], payload: [] }), Store, store)
  const read = await Effect.runPromise(Effect.either(printed))
  if (read._tag === "Left") throw read.left
  const [whole] = read.right
  const fits = Buffer.byteLength(JSON.stringify(whole)) <= LIMITS.logBytes
  const event = fits ? whole : { ...whole, payload: undefined, message: undefined, truncated: true }
  return JSON.stringify({ order: order.scopedName, event })
}

class Responder {
  readonly on: string
  /** False while there may be an event that waits for the order's open work to end. */
  caughtUp = false
  private readonly ledger: LedgerService
  private readonly order: Order
  private clear = 0

  constructor(ledger: LedgerService, order: Order, on: string) {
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
      if (!seen.overlap && (await readOpenWork(committer.store, seen)).length > 0) return
      const { event, clear } = await nextEvent(committer.store, order, this.on, Math.max(seen.cursor, this.clear))
      this.clear = clear
      if (!event) return void (this.caughtUp = true)
      const firing = { occasion: `event ${event.seq}`, input: await inputOf(committer.store, order, event) }
      const answer = (draft: Draft): void => {
        const schedule = findSchedule(draft, id)!
        if (schedule.cursor !== seen.cursor || (!schedule.overlap && openWork(draft, schedule).length > 0)) return
        fire(draft, { ...schedule, cursor: event.seq }, { ...firing, metadata: { [Key.orderCause]: event.type } })
        settle(draft)
      }
      await committer.submit(actor, answer, id)
    }
  }
}

/** Goes on until `signal` fires, or the store fails. */
export const answerEvents = async (
  ledger: LedgerService,
  orders: ReadonlyArray<Order>,
  signal: AbortSignal,
): Promise<void> => {
  const responders = orders.flatMap((order) =>
    order.trigger.kind === "event" ? new Responder(ledger, order, order.trigger.on) : [],
  )
  if (responders.length === 0) return
  const types = [...new Set([EventType.runFinished, ...responders.map(({ on }) => on)])]
  const after = await ledger.committer.store.lastSeq()
  await Promise.all(responders.map((responder) => responder.respond(signal)))
  for await (const page of readEvents(ledger, { after, types }, { follow: true, signal })) {
    const seen = new Set(page.map(({ type }) => type))
    const woken = responders.filter(({ on, caughtUp }) => seen.has(caughtUp ? on : EventType.runFinished))
    await Promise.all(woken.map((responder) => responder.respond(signal)))
  }
}
