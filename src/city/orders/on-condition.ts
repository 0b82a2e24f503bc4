// Orders that fire when a command says so. A check that says no writes nothing.
import { settle } from "../../engine/flow/settle.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { fire } from "../../engine/schedule/fire.ts"
import { findSchedule, readBlocker, readSchedule } from "../../engine/schedule/record.ts"
import type { Catalog } from "./catalog.ts"
import type { Tools } from "./firing.ts"
import type { Order } from "./order.ts"
import { idOf } from "./schedule.ts"
import { runCheck } from "./shell.ts"

/** Checks once, and fires if it passes. Gives the trouble if the check could give no answer. */
export const patrol = async (
  tools: Tools,
  { city, patrolMs }: Catalog,
  order: Order,
  signal: AbortSignal,
): Promise<string | undefined> => {
  const { committer, actor } = tools.ledger
  const id = idOf(order)
  const seen = await readSchedule(committer.store, id)
  if (order.trigger.kind !== "condition" || !seen || seen.paused) return undefined
  // Every worker patrols, and together they must fire no more often than one would.
  if (seen.last && committer.clock.now() < seen.last.at + patrolMs) return undefined
  if (await readBlocker(committer.store, seen)) return undefined
  const { failure, exited } = await runCheck(tools, city, order, order.trigger, signal)
  if (failure !== undefined) return exited || signal.aborted ? undefined : `its check ${failure}`
  const start = (draft: Draft): void => {
    const schedule = findSchedule(draft, id)!
    // Another firing may have dealt with what this check saw.
    if (schedule.paused || schedule.last?.runId !== seen.last?.runId) return
    fire(draft, schedule, { occasion: `after ${seen.last?.runId}` })
    settle(draft)
  }
  await committer.submit(actor, start, id)
  return undefined
}
