// Making the store's schedules agree with the order files.
import type { LedgerService } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import {
  amendSchedule,
  defineSchedule,
  findSchedule,
  readSchedules,
  scheduleId,
  setSchedulePaused,
} from "../../engine/schedule/record.ts"
import { type Catalog, holdOn } from "./catalog.ts"
import type { Order } from "./order.ts"
import { idOf, specOf } from "./schedule.ts"

/** How long an event order whose file is gone, as on another branch, keeps its place among the events. */
const GRACE_MS = 7 * 24 * 3_600_000

/** A new order on an event answers those after `lastSeq`. */
export const defineOrder = (draft: Draft, catalog: Catalog, order: Order, storeName: string, lastSeq: number): void => {
  const paused = holdOn(catalog, order, storeName) !== undefined
  const { cursor, missingSince = draft.now } = defineSchedule(draft, specOf(catalog.city, order, paused))
  const kept = draft.now - missingSince > GRACE_MS ? undefined : cursor
  const wanted = order.trigger.kind === "event" ? (kept ?? lastSeq) : undefined
  amendSchedule(draft, idOf(order), { cursor: wanted, missingSince: undefined })
}

const BATCH = 100

/** An order that is gone is paused and not erased, so that one that comes back still knows its open work. */
export const syncOrders = async ({ committer, actor }: LedgerService, catalog: Catalog): Promise<void> => {
  const { store } = committer
  const [stored, lastSeq] = [await readSchedules(store, "order"), await store.lastSeq()]
  const retired = stored.filter(
    ({ name, paused, cursor }) => !catalog.orders.has(name) && (!paused || cursor !== undefined),
  )
  const retire = (draft: Draft, name: string): void => {
    const id = scheduleId("order", name)
    const { cursor, missingSince = draft.now } = setSchedulePaused(draft, findSchedule(draft, id)!, true)
    // One that is only broken goes on from the same event once it is mended.
    if (catalog.broken.has(name) || cursor === undefined) return
    amendSchedule(
      draft,
      id,
      catalog.isTurnedOff(name) ? { cursor: undefined, missingSince: undefined } : { missingSince },
    )
  }
  const names = [...catalog.orders.keys(), ...retired.map(({ name }) => name)]
  for (let from = 0; from < names.length; from += BATCH) {
    const batch = names.slice(from, from + BATCH)
    await committer.submit(actor, (draft) => {
      draft.findAll(batch.map((name) => scheduleId("order", name)))
      for (const name of batch) {
        const order = catalog.orders.get(name)
        if (order) defineOrder(draft, catalog, order, store.name, lastSeq)
        else retire(draft, name)
      }
    })
  }
}
