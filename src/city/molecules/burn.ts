import { Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { isClosed } from "../../engine/bead.ts"
import { closeBead, updateBead } from "../../engine/beads/update.ts"
import { cancelRun } from "../../engine/flow/runs.ts"
import { commit } from "../../engine/ledger.ts"
import type { Caller } from "../caller.ts"
import { type Change, checkNotStale, refreshed } from "./attach.ts"
import type { View } from "./view.ts"

/** Cancels what is unfinished, and keeps what is done. A workflow's teardown still runs. */
export const burn = (caller: Caller, earlier: View): Change<View> =>
  commit((draft) => {
    checkNotStale(draft, caller)
    const { root, steps } = refreshed(draft, earlier)
    if (isClosed(root)) throw new Refusal("closed", `${root.id} has already ended.`)
    if (root.runId !== null) cancelRun(draft, root.id)
    for (const { id } of root.runId === null ? [...steps, root] : []) {
      if (isClosed(draft.get(id))) continue
      updateBead(draft, id, { setMetadata: { [Key.outcome]: "canceled" } }, { force: true })
      closeBead(draft, id, { force: true, reason: `Burned by ${caller.actor}` })
    }
    return refreshed(draft, earlier)
  })
