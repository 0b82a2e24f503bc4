// A step that is another workflow. A worker's handler gives the run, and this closes with that run's result.
import { Refusal } from "../../base/errors.ts"
import { checkSize } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import { outcomeOf, revise, type StepBead } from "../bead.ts"
import { close } from "../flow/close.ts"
import { addRun, type NewRun } from "../flow/start.ts"
import type { Draft } from "../ledger/draft.ts"
import { printOutputs, rawOutputsOf } from "../read/outputs.ts"

export const startChild = (draft: Draft, control: StepBead, child: NewRun): void => {
  const parent = draft.run(control.runId)
  const { place, ephemeral, trace, ancestors = [] } = parent.settings
  const id = `${control.id}-${control.details.turn ?? 1}`
  const held = [...ancestors, parent.id].flatMap((runId) => draft.step(runId).step.limits ?? [])
  if (child.settings.limits?.some((limit) => !limit.periodMs && held.some((own) => own.id === limit.id))) {
    const problem = "shares a concurrency limit with a run that waits for it, so it might never start"
    throw new Refusal("conflict", `The child workflow "${child.plan.name}" ${problem}.`)
  }
  draft.put(revise(control, { pending: 1, details: { ...control.details, child: id } }))
  addRun(draft, {
    ...child,
    id,
    owner: control.id,
    priority: control.priority,
    settings: { ...child.settings, place, ephemeral, trace, ancestors: [...ancestors, parent.id] },
  })
}

export const advanceChild = (draft: Draft, control: StepBead): void => {
  const child = control.details.child === undefined ? undefined : draft.step(control.details.child)
  if (!child) return void draft.put(revise(control, { task: draft.run(control.runId).settings.handlers!.task }))
  const outcome = outcomeOf(child)
  if (outcome === "pass") {
    const output = checkSize(`The result of run ${child.id}`, printOutputs(rawOutputsOf(draft.beadsOfRun(child.id))))
    return close(draft, control, { [Key.outcome]: "pass", [Key.outputJson]: output })
  }
  const inner = outcome === "fail" ? child.metadata[Key.failedStep] : undefined
  close(draft, control, {
    [Key.outcome]: "fail",
    [Key.failedStep]: inner ? `${control.step.ref}/${inner}` : control.step.ref,
    ...(outcome !== "fail" && {
      [Key.failureClass]: "hard",
      [Key.failureReason]: `Its run ${child.id} was cancelled.`,
    }),
  })
}
