import type { Await } from "../../formula/plan.ts"
import type { Bead, StepBead } from "../bead.ts"
import type { Draft } from "../ledger/draft.ts"

export const advanceAwait = (_draft: Draft, _control: StepBead, _action: Await): void => {}
/** Called from `settle`, perhaps more than once, for each closed plain bead, molecule step and fan-out step. */
export const childClosed = (_draft: Draft, _bead: Bead): void => {}
