// Taking workflows off a bead, so that it can be slung afresh.
import type * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { Key, WORKFLOW_ID } from "../../base/keys.ts"
import { type Bead, isClosed } from "../../engine/bead.ts"
import { deleteBeads } from "../../engine/beads/delete.ts"
import { closeBead, updateBead } from "../../engine/beads/update.ts"
import { cancelRun, liveWorkflows, runRoot } from "../../engine/flow/runs.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"

export interface Retirement {
  /** Without it, nothing is changed. */
  readonly apply: boolean
  readonly erase: boolean
}

export interface Retired {
  readonly roots: ReadonlyArray<string>
  readonly beads: number
  readonly open: number
}

/** Teardown does not run: the caller has taken over whatever the workflow had set up, and slings the bead again at once. */
const retire = (draft: Draft, roots: ReadonlyArray<string>, { apply, erase }: Retirement): Retired => {
  const beads = draft.each(roots, (id) => draft.beadsOfRun(id)).flat()
  for (const id of apply ? roots : []) {
    if (draft.step(id).step.action.kind === "work") closeBead(draft, id, { force: true })
    else cancelRun(draft, id, true)
  }
  if (apply && erase) deleteBeads(draft, roots)
  return { roots, beads: beads.length, open: beads.filter((bead) => !isClosed(bead)).length }
}

export const retireWorkflow = (id: string, how: Retirement): Effect.Effect<Retired, GcError, Ledger> =>
  commit((draft) => retire(draft, [runRoot(draft, id).id], how))

const workflowsFrom = (draft: Draft, source: Bead): Array<string> => {
  const named = draft.find(source.metadata[WORKFLOW_ID] ?? "")
  const roots = [
    ...liveWorkflows(draft, source.id),
    ...(named && named.id === named.runId && !isClosed(named) ? [named] : []),
  ]
  return [...new Set(roots.map(({ id }) => id))]
}

export const retireSource = (id: string, how: Retirement): Effect.Effect<Retired, GcError, Ledger> =>
  commit((draft) => {
    const source = draft.get(id)
    const retired = retire(draft, workflowsFrom(draft, source), how)
    if (how.apply && WORKFLOW_ID in source.metadata) updateBead(draft, id, { unsetMetadata: [WORKFLOW_ID] })
    return retired
  })

/** It keeps its route, or goes to its `gc.run_target`, so that it is never left where no agent looks. */
export const reopenSource = (id: string): Effect.Effect<Bead, GcError, Ledger> =>
  commit((draft) => {
    const source = draft.get(id)
    const live = workflowsFrom(draft, source)
    if (live.length > 0)
      throw new Refusal(
        "conflict",
        `${id} is still worked on by ${live.join(", ")}. First: gc convoy delete-source ${id} --apply`,
      )
    const target = source.metadata[Key.runTarget]?.trim()
    const unsetMetadata = [WORKFLOW_ID, Key.sessionAffinity, Key.continuationGroup, Key.outcome]
    const setMetadata = target ? { [Key.routedTo]: target } : undefined
    return updateBead(draft, id, { status: "open", assignee: "", unsetMetadata, setMetadata }, { force: true })
  })
