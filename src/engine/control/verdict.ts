// A check that a person judges. It waits at a gate of its own after the iteration: opening that passes the check, and
// rejecting it asks for another iteration.
import { Key } from "../../base/keys.ts"
import { type StepBead, VERDICT } from "../bead.ts"
import { hasFailed } from "../flow/close.ts"
import { addBeads } from "../flow/instantiate.ts"
import type { Draft } from "../ledger/draft.ts"
import type { Judgement } from "./check.ts"

const refOf = (control: StepBead, iteration: StepBead): string => `${control.step.ref}.verdict.${iteration.step.round}`

export const verdictGate = (
  members: ReadonlyArray<StepBead>,
  control: StepBead,
  iteration: StepBead,
): StepBead | undefined => members.find(({ step }) => step.ref === refOf(control, iteration))

export const askForVerdict = (draft: Draft, control: StepBead, iteration: StepBead, why: string): void => {
  draft.put(control)
  // Round 0 keeps the gate from being taken for the latest iteration.
  const site = {
    run: draft.run(control.runId),
    owner: control.id,
    prefix: "",
    held: false,
    metadata: {},
    route: undefined,
  }
  addBeads(draft, { ...site, nested: true, round: 0 }, [
    {
      ref: refOf(control, iteration),
      name: VERDICT,
      title: `Judge iteration ${iteration.step.round} of: ${control.title}`,
      description: why,
      notes: "",
      type: "gate",
      labels: [],
      assignee: "",
      metadata: {},
      needs: [],
      when: "passed",
      action: { kind: "gate", type: "human", id: "", onTimeout: "fail", step: control.step.name },
    },
  ])
}

export const verdictAt = (gate: StepBead): Judgement =>
  hasFailed(gate)
    ? { verdict: "fail", reason: gate.metadata[Key.failureReason] ?? "It was not approved." }
    : { verdict: "pass", reason: "" }
