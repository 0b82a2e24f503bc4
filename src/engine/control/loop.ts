import type { Loop } from "../../formula/plan.ts"
import type { StepBead } from "../bead.ts"
import type { Draft } from "../ledger/draft.ts"
import type { Claim } from "../worker/claim.ts"

export const advanceLoop = (_draft: Draft, _control: StepBead, _action: Loop): void => {}
export const judgeLoop = (_draft: Draft, _control: StepBead, _action: Loop, _holds: boolean): void => {}
export const probeLoop = (_claim: Claim): boolean => false
