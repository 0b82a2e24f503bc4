// What a schedule does when its alarm rings and when its run ends. A firing and the alarm for the next are one
// commit, guarded by the schedule's revision, so any number of workers fire once.
import { Key } from "../../base/keys.ts"
import { type Bead, outcomeOf, type StepBead } from "../bead.ts"
import { EventType } from "../event.ts"
import type { Draft } from "../ledger/draft.ts"
import { ownOf } from "../own.ts"
import { clip } from "../worker/result.ts"
import { fire, firingId } from "./fire.ts"
import { isFiring } from "./names.ts"
import { findSchedule, isFull, openWork, putSchedule, type Schedule } from "./record.ts"
import { latestFiring, nextFiring } from "./trigger.ts"

export { SCHEDULE } from "./record.ts"

const TAIL_CHARS = 2000

/** A schedule's alarm has rung, and has been cleared. The caller settles. */
export const ringSchedule = (draft: Draft, bead: Bead): void => {
  const schedule = ownOf<Schedule>(bead).state
  const { trigger, due } = schedule
  if (due === null) return
  // One load serves both questions that a firing on time asks of the store.
  draft.findAll([firingId(schedule, String(due)), ...schedule.live])
  const full = isFull(draft, schedule)
  // The end of that work sets the alarm again.
  if (full && trigger.kind === "cooldown") return
  const next = { ...schedule, due: nextFiring(trigger, due, draft.now) }
  if (full) return void putSchedule(draft, next)
  const at = latestFiring(trigger, due, draft.now)
  fire(draft, next, { occasion: String(at), at })
}

const announceEnd = (draft: Draft, root: StepBead): void => {
  const { metadata } = root
  const passed = outcomeOf(root) === "pass"
  const exitCode = metadata[Key.exitCode]
  const tails = [metadata[Key.stdout], metadata[Key.stderr]].flatMap((text) => text?.slice(-TAIL_CHARS / 2) || [])
  draft.emit(
    passed ? EventType.orderCompleted : EventType.orderFailed,
    { id: metadata[Key.orderName]!, runId: root.id },
    {
      exit_code: exitCode === undefined ? undefined : Number(exitCode),
      output: tails.length > 0 ? clip(tails.join("")) : undefined,
      wisp_id: metadata[Key.orderWork],
      cause: metadata[Key.orderCause],
    },
    passed ? undefined : { message: clip(metadata[Key.failureReason] ?? "It was cancelled.", TAIL_CHARS) },
  )
}

/** A run whose root has `gc.schedule_id` has closed. The caller settles. */
export const scheduledRunEnded = (draft: Draft, root: StepBead): void => {
  // Only orders announce their firings, or have a cooldown that may be waiting for this.
  if (root.metadata[Key.orderName] === undefined) return
  if (isFiring(root.id)) announceEnd(draft, root)
  const schedule = findSchedule(draft, root.metadata[Key.scheduleId]!)
  if (schedule?.trigger.kind === "cooldown" && !isFull(draft, schedule))
    putSchedule(draft, { ...schedule, live: openWork(draft, schedule).map(({ id }) => id) })
}
