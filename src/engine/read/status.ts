// A run as it is now, with why each step that is not moving is not.
import type { QueueService } from "../../queue/queue.ts"
import { type Bead, isClosed, phaseOf } from "../bead.ts"
import { EdgeType } from "../edge.ts"
import { noSuchRun } from "../flow/runs.ts"
import type { LedgerService } from "../ledger.ts"
import { type RunStatus, summarize } from "./summary.ts"

const statusOf = async (
  { committer }: LedgerService,
  queue: QueueService,
  beads: ReadonlyArray<Bead>,
): Promise<RunStatus> =>
  summarize(beads, committer.clock.now(), beads.some((bead) => phaseOf(bead) === "queued") ? await queue.crew() : [])

const beadsOf = async ({ committer }: LedgerService, id: string): Promise<Array<Bead>> => {
  const beads = await committer.store.beadsOfRuns([id])
  return beads.length > 0 ? beads : Promise.reject(noSuchRun(id))
}

export const readStatus = async (ledger: LedgerService, queue: QueueService, id: string): Promise<RunStatus> =>
  statusOf(ledger, queue, await beadsOf(ledger, id))

export interface StatusTree {
  readonly status: RunStatus
  /** The first few unfinished runs that each child step or drain has started, by that step's bead. */
  readonly children: ReadonlyMap<string, ReadonlyArray<StatusTree>>
}

const MOST_CHILDREN = 50

export const readStatusTree = async (ledger: LedgerService, queue: QueueService, id: string): Promise<StatusTree> => {
  const { store } = ledger.committer
  const beads = await beadsOf(ledger, id)
  const parents = beads.filter((bead) => bead.pending > 0 && ["child", "drain"].includes(bead.step!.action.kind))
  const edges = await store.edges(
    "to",
    parents.slice(0, MOST_CHILDREN).map((bead) => bead.id),
  )
  const roots = await store.beads(edges.flatMap(({ from, type }) => (type === EdgeType.memberOf ? from : [])))
  const children = new Map<string, Array<StatusTree>>()
  for (const { id: child, step } of roots.filter((root) => !isClosed(root)).slice(0, MOST_CHILDREN))
    children.set(step!.owner!, [...(children.get(step!.owner!) ?? []), await readStatusTree(ledger, queue, child)])
  return { status: await statusOf(ledger, queue, beads), children }
}
