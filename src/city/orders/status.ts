// Whether an order is due, and when it next will be.
import { formatDuration } from "../../base/duration.ts"
import { readBlocker, type Schedule } from "../../engine/schedule/record.ts"
import { nextFiring } from "../../engine/schedule/trigger.ts"
import { type Catalog, holdOn } from "./catalog.ts"
import type { Tools } from "./firing.ts"
import { nextEvent } from "./on-event.ts"
import type { Order } from "./order.ts"
import { runCheck } from "./shell.ts"

export interface OrderStatus {
  readonly order: Order
  /** What keeps it from firing by itself. */
  readonly hold: string | undefined
  readonly schedule: Schedule | undefined
  /** Absent unless it goes by the clock. In the past when it is overdue. */
  readonly next: number | undefined
}

export interface Verdict {
  readonly due: boolean
  readonly reason: string
}

export const statusOf = (
  { ledger: { committer } }: Tools,
  catalog: Catalog,
  order: Order,
  schedule: Schedule | undefined,
): OrderStatus => {
  const { trigger } = order
  const hold = holdOn(catalog, order, committer.store.name)
  if (hold || (trigger.kind !== "cron" && trigger.kind !== "cooldown"))
    return { order, hold, schedule, next: undefined }
  const stored = JSON.stringify(schedule?.trigger) === JSON.stringify(trigger) ? schedule?.due : undefined
  const next = stored ?? nextFiring(trigger, schedule?.last?.at, committer.clock.now()) ?? undefined
  return { order, hold, schedule, next }
}

const no = (reason: string): Verdict => ({ due: false, reason })
const yes = (reason: string): Verdict => ({ due: true, reason })

export const judge = async (
  tools: Tools,
  { city }: Catalog,
  { order, hold, schedule, next = Infinity }: OrderStatus,
  signal: AbortSignal,
): Promise<Verdict> => {
  const { trigger } = order
  const { committer } = tools.ledger
  if (hold) return no(hold)
  const open = schedule && (await readBlocker(committer.store, schedule))
  if (open) return no(`waiting for open work: ${open.id}`)
  const left = next - committer.clock.now()
  switch (trigger.kind) {
    case "cooldown":
      if (left > 0) return no(`cooldown: ${formatDuration(left)} remaining`)
      return yes(schedule?.last ? `cooldown: ${order.written.interval} has passed` : "never run")
    case "cron":
      return left > 0 ? no("cron: schedule not matched") : yes("cron: schedule matched")
    case "condition": {
      const { failure } = await runCheck(tools, city, order, trigger, signal)
      return failure === undefined ? yes("condition: check passed (exit 0)") : no(`condition: check ${failure}`)
    }
    case "event": {
      const { event } = await nextEvent(committer.store, order, trigger.on, schedule?.cursor ?? Infinity)
      return event ? yes(`event: ${event.type} at seq ${event.seq}`) : no("event: no matching events")
    }
    default:
      return no(`${trigger.kind} trigger — use gc order run`)
  }
}
