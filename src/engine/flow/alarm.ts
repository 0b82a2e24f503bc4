// What a bead's alarm means.
import { inRun, revise } from "../bead.ts"
import { expireGate } from "../control/gate.ts"
import type { Draft } from "../ledger/draft.ts"
import { LIMITER, ringLimiter } from "../limiter.ts"
import { BRIEF } from "../own.ts"
import { ringSchedule, SCHEDULE } from "../schedule/index.ts"
import { timeOutRun } from "./runs.ts"
import { settle } from "./settle.ts"

/** False if the alarm is not due, as when another process has rung it already. */
export const ring = (draft: Draft, id: string): boolean => {
  const set = draft.find(id)
  if (!set || set.alarm === null || set.alarm > draft.now) return false
  const bead = draft.put(revise(set, { alarm: null }))
  if (!inRun(bead)) {
    if (bead.type === SCHEDULE) ringSchedule(draft, bead)
    else if (bead.type === LIMITER) ringLimiter(draft, id)
    else if (bead.type.startsWith(BRIEF)) draft.erase(id)
  } else if (bead.step.action.kind === "gate") expireGate(draft, bead, bead.step.action)
  else if (bead.stage === "waiting") draft.agenda.push(id)
  else timeOutRun(draft, bead)
  settle(draft)
  return true
}
