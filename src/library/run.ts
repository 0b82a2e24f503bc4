import { Refusal } from "../base/errors.ts"
import { didYouMean } from "../base/suggest.ts"
import { updateBead } from "../engine/beads/update.ts"
import { Key } from "../base/keys.ts"
import { isClosed } from "../engine/bead.ts"
import { cancelRun, noSuchRun } from "../engine/flow/runs.ts"
import type { LedgerService } from "../engine/ledger.ts"
import type { Finishes } from "../engine/read/finished.ts"
import { outputsOf, rootOf, runState, type RunStatus, summarize } from "../engine/read/summary.ts"

/** Why `result()` rejects. Its `cause` has the message and stack of what the handler threw, from any process. */
export class RunFailed extends Error {
  override readonly name: string = "RunFailed"
  readonly runId: string
  readonly state: "failed" | "canceled"
  /** The first step that failed for good. */
  readonly step: string | undefined

  constructor({ id, workflow, state, failure }: RunStatus) {
    const what = state === "canceled" ? "was cancelled." : `failed at step "${failure?.step}": ${failure?.reason}`
    const cause = failure?.stack && Object.assign(new Error(failure.reason), { stack: failure.stack })
    super(`Run ${id} of "${workflow}" ${what}`, cause ? { cause } : undefined)
    this.runId = id
    this.state = state === "canceled" ? state : "failed"
    this.step = failure?.step
  }
}

/** A run, in this process or any other. */
export interface RunHandle<Outputs = Record<string, unknown>> {
  readonly id: string
  /** Waits for the run to end, and gives its steps' outputs by id. Rejects with `RunFailed` unless it passed. */
  result(): Promise<Outputs>
  status(): Promise<RunStatus>
  /** Ends all its steps but teardown, and aborts their handlers. False if the run had ended already. */
  cancel(): Promise<boolean>
  /** Opens the gate of a step. */
  approve(stepId: string): Promise<void>
}

export const runHandle = <Outputs>(
  { committer, actor }: LedgerService,
  finishes: Finishes,
  id: string,
): RunHandle<Outputs> => ({
  id,
  async result() {
    const beads = await finishes.of(id)
    if (runState(rootOf(beads)) !== "passed") throw new RunFailed(summarize(beads, committer.clock.now()))
    return outputsOf(beads) as Outputs
  },
  async status() {
    const beads = await committer.store.beadsOfRuns([id])
    if (beads.length === 0) throw noSuchRun(id)
    return summarize(beads, committer.clock.now())
  },
  cancel: () => committer.submit(actor, (draft) => cancelRun(draft, id), id),
  approve: (stepId) =>
    committer.submit(actor, (draft) => {
      if (draft.find(id)?.runId !== id) throw noSuchRun(id)
      const gates = draft.beadsOfRun(id).filter(({ step }) => step.action.kind === "gate")
      const names = gates.map(({ step }) => step.ref.replace(/(^|\.)gate-/, "$1"))
      const gate = gates[names.indexOf(stepId)]
      if (!gate)
        throw new Refusal("not_found", `Run ${id} has no gate on a step "${stepId}".${didYouMean(stepId, names)}`)
      if (!isClosed(gate)) updateBead(draft, gate.id, { status: "closed", setMetadata: { [Key.outcome]: "pass" } })
    }),
})
