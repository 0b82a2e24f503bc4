// What a bead's alarm means.
import { revise } from "../bead.ts"
import type { Draft } from "../ledger/draft.ts"
import { ringSchedule, SCHEDULE } from "../schedule/index.ts"
import { settle } from "./settle.ts"

/** False if the alarm is not due, as when another process has rung it already. */
export const ring = (draft: Draft, id: string): boolean => {
  const set = draft.find(id)
  if (!set || set.alarm === null || set.alarm > draft.now) return false
  const bead = draft.put(revise(set, { alarm: null }))
  if (bead.type === SCHEDULE) ringSchedule(draft, bead)
  settle(draft)
  return true
}
