// What a run's root decides once every step has closed.
import { Key } from "../../base/keys.ts"
import { type Bead, isClosed, isControl, type StepBead, userData } from "../bead.ts"
import { ABORT, close, groupOutcome, halt } from "../flow/close.ts"
import type { Draft } from "../ledger/draft.ts"

export const finalize = (draft: Draft, root: StepBead): void => {
  const own = root.metadata[Key.timedOut] ? "fail" : groupOutcome(root)
  // A molecule that someone closed by hand keeps what they said of it.
  const byHand = root.step.action.kind === "molecule" && own === "skipped"
  const outcome = byHand ? (root.metadata[Key.outcome] ?? "pass") : own
  close(draft, root, { [Key.outcome]: outcome })

  const convoy = draft.find(root.metadata[Key.inputConvoyId] ?? root.id)
  if (convoy && !isClosed(convoy) && convoy.metadata[Key.synthetic] === "true") close(draft, convoy)
  if (outcome === "pass") closeSources(draft, root)
  else if (outcome === "fail") stopSiblings(draft, root)
}

const closeSources = (draft: Draft, root: StepBead): void => {
  const reason = `Workflow ${root.id} passed`
  const next = (bead: Bead): Bead | undefined => draft.find(bead.metadata[Key.sourceBeadId] ?? bead.id)
  for (let source = next(root); source && !isClosed(source) && !isControl(source); source = next(source)) {
    close(draft, source, { ...userData(root.metadata), [Key.outcome]: "pass" }, reason)
  }
  const { closes } = draft.run(root.id).settings
  const slung = closes && draft.find(closes.id)
  if (slung && !isClosed(slung) && slung.updatedAt === closes.updatedAt)
    close(draft, slung, { [Key.outcome]: "pass" }, reason)
}

/** When an item of a `skip_remaining` drain fails, the others skip the steps that nobody has claimed. */
const stopSiblings = (draft: Draft, item: StepBead): void => {
  const drain = item.step.owner === undefined ? undefined : draft.step(item.step.owner)
  if (drain?.step.action.kind !== "drain" || drain.step.action.onItemFailure !== "skip_remaining") return
  for (const { id } of draft.members(drain)) halt(draft, draft.step(id), ABORT)
}
