// The smaller changes to a bead's life: reopening, deferring, keeping, and holding on to a claim or giving it up.
import { Refusal } from "../../base/errors.ts"
import { type Bead, isClosed } from "../../engine/bead.ts"
import { checkFence } from "../../engine/beads/authority.ts"
import { addComment } from "../../engine/beads/comments.ts"
import { updateBead } from "../../engine/beads/update.ts"
import { commit } from "../../engine/ledger.ts"
import type { Caller } from "../caller.ts"
import { timestamp } from "./json.ts"
import { changeEach, type Write } from "./write.ts"

type Ids = ReadonlyArray<string>

/** Where Gas City's dashboards look for a heartbeat. */
const LAST_HEARTBEAT = "gc.last_heartbeat_at"

/** A bead that is not closed is left as it is. */
export const reopen = ({ session }: Caller, ids: Ids, reason: string | undefined): Write<Array<Bead>> =>
  changeEach(ids, (draft, bead) => {
    if (!isClosed(bead)) return
    updateBead(draft, bead.id, { status: "open", deferUntil: null }, { session })
    if (reason) addComment(draft, bead.id, reason)
  })

/** With a time, a bead stays open and is ready again then. Without one, it waits for `undefer`. */
export const defer = ({ session }: Caller, ids: Ids, until: number | undefined): Write<Array<Bead>> =>
  changeEach(ids, (draft, bead) => {
    if (isClosed(bead)) throw new Refusal("closed", `${bead.id} is closed.`)
    const status = until === undefined ? "deferred" : "open"
    updateBead(draft, bead.id, { status, deferUntil: until ?? null }, { session })
  })

export const undefer = ({ session }: Caller, ids: Ids): Write<Array<Bead>> =>
  changeEach(ids, (draft, { id, status }) => {
    updateBead(draft, id, { status: status === "deferred" ? "open" : undefined, deferUntil: null }, { session })
  })

/** Makes an ephemeral bead, or a whole ephemeral run, one that is kept. */
export const promote = (id: string, reason: string | undefined): Write<Array<Bead>> =>
  changeEach([id], (draft, { runId, details }) => {
    if (!details.ephemeral) throw new Refusal("conflict", `${id} is not a wisp: it is kept already.`)
    if (runId !== null && runId !== id) throw new Refusal("conflict", `${id} is a step. Promote its run, ${runId}.`)
    for (const bead of runId === null ? [{ id }] : draft.beadsOfRun(id))
      updateBead(draft, bead.id, { details: { ephemeral: undefined } })
    addComment(draft, id, `Promoted from a wisp${reason ? `: ${reason}` : "."}`)
  })

/** Refused for a session that has lost the bead, which so learns to stop. */
export const heartbeat = ({ session }: Caller, id: string): Write<Array<Bead>> =>
  changeEach([id], (draft, bead) => {
    checkFence(bead, { session })
    const setMetadata = { [LAST_HEARTBEAT]: timestamp(draft.now) }
    updateBead(draft, id, { setMetadata, details: { heartbeatAt: draft.now } }, { session })
  })

/** Gives a bead back only if `assignee` still has it in progress. */
export const releaseIfCurrent = (id: string, assignee: string): Write<boolean> =>
  commit((draft) => {
    const bead = draft.find(id)
    if (bead?.status !== "in_progress" || bead.assignee !== assignee) return false
    updateBead(draft, id, { status: "open", assignee: "" })
    return true
  })
