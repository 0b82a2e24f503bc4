// Returning claims that nobody is working on.
import type { Peer } from "../../queue/queue.ts"
import type { Bead } from "../bead.ts"
import type { Committer } from "../ledger/committer.ts"
import type { ProcessesService } from "../processes.ts"
import { COMMAND_TASK } from "../run.ts"
import { type Claim, disown, rescue, tagOf } from "./claim.ts"

const claimsOf = ({ store }: Committer, holder: string): Promise<Array<Bead>> =>
  store.scan({ phases: ["claimed"], holder, order: "oldest" })

/** Takes back a dead or silent worker's claims, after ending those of its commands that run on this machine. */
export const rescuePeer = async (
  committer: Committer,
  processes: ProcessesService,
  actor: string,
  peer: Peer,
): Promise<void> => {
  const claimed = await claimsOf(committer, peer.id)
  const commands = claimed.filter((bead) => bead.task === COMMAND_TASK)
  if (commands.length > 0) await processes.end(commands.map(tagOf))
  await Promise.all(claimed.map((bead) => committer.submit(actor, (draft) => rescue(draft, bead))))
}

/** A commit that seemed to fail may have claimed steps for this worker. This gives back those that it does not know of. */
export const disownStrays = async (
  committer: Committer,
  workerId: string,
  known: () => ReadonlyArray<Claim>,
  onError: (error: unknown) => void,
): Promise<void> => {
  const claimed = await claimsOf(committer, workerId)
  const tags = new Set(known().map((claim) => tagOf(claim.bead)))
  for (const bead of claimed) {
    if (!tags.has(tagOf(bead))) committer.submit(workerId, (draft) => disown(draft, bead)).catch(onError)
  }
}
