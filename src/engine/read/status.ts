import type { QueueService } from "../../queue/queue.ts"
import { phaseOf } from "../bead.ts"
import { noSuchRun } from "../flow/runs.ts"
import type { LedgerService } from "../ledger.ts"
import { type RunStatus, summarize } from "./summary.ts"

/** A run as it is now, with why each step that is not moving is not. */
export const readStatus = async ({ committer }: LedgerService, queue: QueueService, id: string): Promise<RunStatus> => {
  const beads = await committer.store.beadsOfRuns([id])
  if (beads.length === 0) throw noSuchRun(id)
  const crew = beads.some((bead) => phaseOf(bead) === "queued") ? await queue.crew() : []
  return summarize(beads, committer.clock.now(), crew)
}
