// Sending a bead to an agent. A piece of work has one live execution: a claim, or a workflow, and never both.
import { Refusal } from "../../base/errors.ts"
import { Key, type Metadata } from "../../base/keys.ts"
import { type Bead, isClosed, isControl } from "../../engine/bead.ts"
import { updateBead } from "../../engine/beads/update.ts"
import { cancelRun } from "../../engine/flow/runs.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import type { Agent } from "../config/agents.ts"
import { routeTo, workflowsOn } from "../formulas/launch.ts"
import type { SlingRequest } from "./request.ts"

type Overrides = Pick<SlingRequest, "force" | "reassign">

const isClaimed = ({ status }: Bead): boolean => status === "in_progress" || status === "hooked"

/** Why a bead is not something to hand to an agent at all. */
export const unfitness = (bead: Bead): Refusal | undefined => {
  if (isClosed(bead)) return new Refusal("closed", `${bead.id} is closed`)
  if (bead.type === "epic") {
    return new Refusal("invalid_argument", `${bead.id} is an epic. Put its children in a convoy, and sling that.`)
  }
  const isEngines = bead.task !== null || (isControl(bead) && bead.id !== bead.runId)
  return isEngines ? new Refusal("invalid_argument", `${bead.id} is done by the engine, not by an agent`) : undefined
}

/** What else is working on a bead, unless the request says to take it from them. */
export const rivalry = (draft: Draft, bead: Bead, { force, reassign }: Overrides): Refusal | undefined => {
  if (force) return undefined
  const live = workflowsOn(draft, bead).map(({ id }) => id)
  if (live.length > 0) {
    return new Refusal("conflict", `${bead.id} already has live workflow(s): ${live.join(", ")}. --force cancels them.`)
  }
  if (reassign || !isClaimed(bead) || isControl(bead)) return undefined
  const holder = bead.assignee || "someone"
  return new Refusal("conflict", `${bead.id} is already being worked on by ${holder}. --reassign takes it from them.`)
}

/** Ends whatever `rivalry` was told to overlook. */
export const takeOver = (draft: Draft, bead: Bead, { force, reassign }: Overrides): void => {
  if (force) for (const { id } of workflowsOn(draft, bead)) cancelRun(draft, id)
  if (isControl(bead)) return
  if (isClaimed(bead)) updateBead(draft, bead.id, { status: "open", assignee: "" })
  else if (reassign && bead.assignee !== "") updateBead(draft, bead.id, { assignee: "" })
}

export const isRoutedTo = (bead: Bead, { address }: Agent): boolean => bead.metadata[Key.routedTo] === address

/** A cooked workflow's root is nobody's work, so it is the steps with no target of their own that go. */
const routeSteps = (draft: Draft, root: Bead, agent: Agent): void => {
  const { target, assignee } = routeTo(agent)
  for (const step of draft.beadsOfRun(root.id).slice(1)) {
    const isFree = step.status === "open" && step.task === null && step.assignee === "" && step.type !== "gate"
    const key = isControl(step) ? Key.executionRoutedTo : Key.routedTo
    if (!isFree || step.metadata[key] !== undefined) continue
    updateBead(draft, step.id, { setMetadata: { [key]: target }, assignee: isControl(step) ? undefined : assignee })
  }
}

export interface Destination {
  readonly draft: Draft
  readonly agent: Agent
  /** Only for an agent with a `sling_query` of its own: the beads that it is to be run on, after the commit. */
  readonly queried?: Array<string> | undefined
}

export const route = ({ draft, agent, queried }: Destination, bead: Bead, metadata: Metadata = {}): void => {
  const kind = bead.step?.action.kind
  if (kind === "molecule" && agent.isPool) {
    const problem = `"${bead.step!.name}" is a v1 molecule, which is never ready, so the pool ${agent.address} would not take it`
    const ways = 'Sling it --on a bead or to an agent with one session, or make it a wisp (phase = "vapor") or v2.'
    throw new Refusal("invalid_argument", `${problem}. ${ways}`)
  }
  if (kind === "workflow") {
    const earlier = bead.metadata[Key.routedTo] ?? draft.run(bead.id).settings.routes?.fallback?.target
    if (earlier !== undefined && earlier !== agent.address) {
      throw new Refusal("conflict", `workflow ${bead.id} is already routed to ${earlier}. Sling its steps one by one.`)
    }
    routeSteps(draft, bead, agent)
  }
  const isQueried = queried !== undefined && kind !== "workflow"
  if (isQueried) queried.push(bead.id)
  updateBead(draft, bead.id, { setMetadata: isQueried ? metadata : { ...metadata, [Key.routedTo]: agent.address } })
}
