// What a sling writes. It is all one decision, so two slings of the same bead cannot both succeed.
import { Refusal } from "../../base/errors.ts"
import { Key, MERGE_STRATEGY, MOLECULE_ID, type Metadata, TARGET_BRANCH, WORKFLOW_ID } from "../../base/keys.ts"
import { type Bead, isClosed } from "../../engine/bead.ts"
import { createConvoy } from "../../engine/beads/convoy.ts"
import { addDependency } from "../../engine/beads/dependencies.ts"
import { closeBead, updateBead } from "../../engine/beads/update.ts"
import { EdgeType } from "../../engine/edge.ts"
import { OWNED } from "../../engine/flow/convoys.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import type { Vars } from "../../formula/plan.ts"
import type { Rig } from "../config/rigs.ts"
import { type Launch, type Prepared, isConvoy, launch, workOf, workflowsOn } from "../formulas/launch.ts"
import type { SlingRequest, Slung } from "./request.ts"
import { type Destination, isRoutedTo, rivalry, route, takeOver, unfitness } from "./route.ts"

export interface Sling extends Destination {
  readonly nextId: () => string
  readonly request: SlingRequest
  readonly rig: Rig | undefined
  readonly formula: Prepared | undefined
}

const convoysOf = (draft: Draft, { id }: Bead): ReadonlyArray<Bead> =>
  draft
    .getAll(draft.dependents(id).flatMap(({ from, type }) => (type === EdgeType.tracks ? from : [])))
    .filter((convoy) => isConvoy(convoy) && !isClosed(convoy))

/** The formulas that existing packs expect to be told which branch the work is for. */
const BRANCH_VARIABLES = { base_branch: /^mol-(polecat-.*|scoped-work)$/, target_branch: /^mol-refinery-patrol$/ }

const variablesOf = ({ draft, agent, rig }: Sling, name: string, on: Bead | undefined): Vars => {
  const targets = (on ? [on, ...convoysOf(draft, on)] : []).map(({ metadata }) => metadata[TARGET_BRANCH])
  const branch = targets.find(Boolean) ?? rig?.defaultBranch
  const variable = Object.entries(BRANCH_VARIABLES).find(([, formulas]) => formulas.test(name))?.[0]
  return {
    rig_name: agent.dir,
    binding_name: agent.binding ?? "",
    binding_prefix: agent.binding ? `${agent.binding}.` : "",
    ...(variable && branch ? { [variable]: branch } : {}),
  }
}

const start = (sling: Sling, formula: Prepared, { id, on, closes, after }: Launch): Bead => {
  const { title, scopeKind, scopeRef = "" } = sling.request
  const metadata: Metadata = scopeKind === undefined ? {} : { [Key.scopeKind]: scopeKind, [Key.scopeRef]: scopeRef }
  const injected = variablesOf(sling, formula.bundle.name, on)
  return launch(sling.draft, sling.nextId, formula, { id, on, closes, after, title, metadata, injected })
}

const mergeOf = ({ merge }: SlingRequest): Metadata => (merge === undefined ? {} : { [MERGE_STRATEGY]: merge })

export const slingFormula = (sling: Sling, formula: Prepared): Slung => {
  const root = start(sling, formula, {})
  if (formula.form === "workflow") return { beadId: root.id, routed: true, workflowId: root.id }
  route(sling, root, mergeOf(sling.request))
  return { beadId: root.id, routed: true, moleculeId: root.id }
}

/** Cancelled workflows whose teardown is still to come. It could remove what their successor has set up. */
const tearingDown = (draft: Draft, bead: Bead): Array<string> => workflowsOn(draft, bead).map(({ id }) => id)

/** The workflow hands out the work from now on, so the beads themselves leave every agent's queue. */
const attachWorkflow = (sling: Sling, formula: Prepared, bead: Bead, isNew: boolean): Slung => {
  const { draft, request, agent } = sling
  const [earlier] = workflowsOn(draft, bead)
  if (earlier && request.on === undefined && !request.force) {
    const run = draft.run(earlier.id)
    const isRepeat = run.formula === formula.bundle.name && run.settings.routes?.fallback?.target === agent.address
    if (isRepeat) return { beadId: bead.id, routed: false, workflowId: earlier.id }
  }
  const work = [...new Set([bead, ...workOf(draft, bead)])].filter((member) => !isClosed(member))
  const rival = draft.each(work, (member) => rivalry(draft, member, request)).find(Boolean)
  if (rival) throw rival
  const id = sling.nextId()
  for (const member of work) {
    takeOver(draft, member, request)
    const setMetadata = { ...mergeOf(request), [Key.executionRoutedTo]: agent.address, [WORKFLOW_ID]: id }
    updateBead(draft, member.id, { setMetadata, unsetMetadata: [Key.routedTo] })
  }
  const closes = isNew ? { id: bead.id, updatedAt: draft.get(bead.id).updatedAt } : undefined
  const root = start(sling, formula, { id, on: bead, closes, after: tearingDown(draft, bead) })
  return { beadId: bead.id, routed: true, workflowId: id, convoyId: root.metadata[Key.inputConvoyId] }
}

const liveMolecule = (draft: Draft, { metadata }: Bead): Bead | undefined => {
  const molecule = metadata[MOLECULE_ID] ? draft.find(metadata[MOLECULE_ID]) : undefined
  return molecule && !isClosed(molecule) ? molecule : undefined
}

/** The bead itself goes to the agent, with a v1 formula as its checklist if there is one. */
const slingItself = (sling: Sling, bead: Bead): Slung | Refusal => {
  const { draft, request, agent, formula } = sling
  const { force, reassign } = request
  const molecule = liveMolecule(draft, bead)
  const wantsMolecule = formula !== undefined && (request.on !== undefined || molecule === undefined)
  if (isRoutedTo(bead, agent) && !sling.queried && !wantsMolecule && !force && !reassign) {
    return { beadId: bead.id, routed: false, moleculeId: molecule?.id }
  }
  if (molecule && formula && !force) {
    return new Refusal("conflict", `${bead.id} already has molecule ${molecule.id}. --force replaces it.`)
  }
  const rival = rivalry(draft, bead, request)
  if (rival) return rival

  takeOver(draft, bead, request)
  for (const to of tearingDown(draft, bead)) addDependency(draft, { from: bead.id, to, type: EdgeType.blocks })
  if (molecule && formula) closeBead(draft, molecule.id, { force, reason: "Replaced by another sling" })
  const moleculeId = formula && start(sling, formula, { on: bead }).id
  route(sling, bead, { ...mergeOf(request), ...(moleculeId && { [MOLECULE_ID]: moleculeId }) })
  const { assignee } = draft.get(bead.id)
  const isElsewhere = assignee !== "" && assignee !== agent.address
  const warning = `${bead.id} is assigned to ${assignee}, so ${agent.address} will not take it. --reassign clears that.`
  return { beadId: bead.id, routed: true, moleculeId, warnings: isElsewhere ? [warning] : [] }
}

const slingMembers = (sling: Sling, convoy: Bead): Slung => {
  const members = workOf(sling.draft, convoy)
  // Loading a member's surroundings in the loop below would start the decision again for each one.
  sling.draft.each(members, (member) => [workflowsOn(sling.draft, member), liveMolecule(sling.draft, member)])
  const results = members.map((member) => unfitness(member) ?? slingItself(sling, member))
  const skipped = results.filter((result) => result instanceof Refusal)
  const slung = results.filter((result): result is Slung => !(result instanceof Refusal))
  const routed = slung.filter((result) => result.routed).length
  if (slung.length === 0) {
    throw skipped.find(({ code }) => code !== "closed") ?? new Refusal("closed", `${convoy.id} has no open members`)
  }
  return {
    beadId: convoy.id,
    routed: routed > 0,
    batch: { routed, idempotent: slung.length - routed, skipped: skipped.length },
    warnings: [
      ...skipped.flatMap(({ code, message }) => (code === "closed" ? [] : `skipped: ${message}`)),
      ...slung.flatMap(({ warnings = [] }) => warnings),
    ],
  }
}

export const slingBead = (sling: Sling, bead: Bead, isNew: boolean): Slung => {
  const { draft, request, formula } = sling
  const unfit = unfitness(bead)
  if (unfit) throw unfit
  if (formula?.form === "workflow") return attachWorkflow(sling, formula, bead, isNew)
  if (isConvoy(bead)) return slingMembers(sling, bead)

  const slung = slingItself(sling, bead)
  if (slung instanceof Refusal) throw slung
  const title = `sling-${bead.id}`
  if (!slung.routed || request.noConvoy || formula) return slung
  const convoy =
    convoysOf(draft, bead).find((earlier) => earlier.title === title) ??
    createConvoy(draft, { id: sling.nextId(), title, members: [bead.id], labels: request.owned ? [OWNED] : [] })
  return { ...slung, convoyId: convoy.id }
}
