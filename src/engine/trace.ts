// With GC_WORKFLOW_TRACE, a line in that file for each move that a commit of this process makes in a run.
import { appendFileSync } from "node:fs"
import { messageOf } from "../base/errors.ts"
import { Key } from "../base/keys.ts"
import { stderrLogger } from "../base/logger.ts"
import { type Bead, inRun, isClosed, outcomeOf, phaseOf } from "./bead.ts"
import type { Changes } from "./store.ts"

const LONGEST_REASON = 300

const stateOf = (bead: Bead): string => {
  if (isClosed(bead)) return `closed:${outcomeOf(bead) || "done"}`
  const phase = phaseOf(bead)
  return phase === "idle" ? bead.stage : phase!
}

const reasonFor = (bead: Bead): string | undefined => {
  if (isClosed(bead))
    return (
      bead.metadata[Key.failureReason] ??
      (bead.upsets > 0 ? "a step that it needs did not pass" : bead.details.closeReason)
    )
  if (bead.deferUntil !== null) return `not before ${new Date(bead.deferUntil).toISOString()}`
  return bead.holder ?? (bead.parked || bead.assignee || bead.metadata[Key.routedTo] || bead.metadata[Key.feedback])
}

const linesOf = ({ at, inserted, updated }: Changes): Array<string> =>
  [...inserted.map((after) => ({ before: undefined, after })), ...updated].flatMap(({ before, after }) => {
    const [from, to] = [before ? stateOf(before) : "new", stateOf(after)]
    if (!inRun(after) || from === to) return []
    const { runId, id, step } = after
    const reason = reasonFor(after)?.slice(0, LONGEST_REASON)
    return `${JSON.stringify({ ts: new Date(at), run: runId, bead: id, step: step.ref, kind: step.action.kind, from, to, reason })}\n`
  })

/** A file that cannot be written is reported once, and fails no commit. */
export const tracer = (file: string): ((changes: Changes) => void) => {
  let isBroken = false
  return (changes) => {
    const lines = isBroken ? [] : linesOf(changes)
    try {
      if (lines.length > 0) appendFileSync(file, lines.join(""), { mode: 0o600 })
    } catch (error) {
      isBroken = true
      stderrLogger.warn(`GC_WORKFLOW_TRACE cannot be written: ${messageOf(error)}`)
    }
  }
}
