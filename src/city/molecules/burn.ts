import { Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { isClosed } from "../../engine/bead.ts"
import { closeBead, updateBead } from "../../engine/beads/update.ts"
import { EdgeType } from "../../engine/edge.ts"
import { cancelRun, liveWorkflows } from "../../engine/flow/runs.ts"
import { commit } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import type { Caller } from "../caller.ts"
import { type Change, checkNotStale, refreshed } from "./attach.ts"
import type { View } from "./view.ts"

/** Parents first. It does not go into a run, which cancels its own steps. */
const withDescendants = (draft: Draft, rootId: string): Array<string> => {
  const found = new Set([rootId])
  for (const id of found)
    for (const { from, type } of draft.get(id).runId === null ? draft.dependents(id) : [])
      if (type === EdgeType.parentChild) found.add(from)
  return [...found]
}

/** Cancels what is unfinished, and keeps what is done. A workflow's teardown still runs. */
export const burn = (caller: Caller, earlier: View): Change<View> =>
  commit((draft) => {
    checkNotStale(draft, caller)
    const { root } = refreshed(draft, earlier)
    if (isClosed(root)) throw new Refusal("closed", `${root.id} has already ended.`)
    for (const id of withDescendants(draft, root.id).toReversed()) {
      for (const run of liveWorkflows(draft, id)) cancelRun(draft, run.id)
      const bead = draft.get(id)
      if (bead.runId === id) cancelRun(draft, id)
      if (isClosed(bead) || bead.runId !== null) continue
      updateBead(draft, id, { setMetadata: { [Key.outcome]: "canceled" } }, { force: true })
      closeBead(draft, id, { force: true, reason: `Burned by ${caller.actor}` })
    }
    return refreshed(draft, earlier)
  })
