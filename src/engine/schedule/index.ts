import type { Bead, StepBead } from "../bead.ts"
import type { Draft } from "../ledger/draft.ts"

export const SCHEDULE = "gc:schedule"

/** A schedule's alarm has rung, and has been cleared. The caller settles. */
export const ringSchedule = (_draft: Draft, _schedule: Bead): void => {}

/** A run whose root has `gc.schedule_id` has closed. The caller settles. */
export const scheduledRunEnded = (_draft: Draft, _root: StepBead): void => {}
