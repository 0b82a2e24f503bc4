// Finds the beads that a loop's condition tests, or that `waits_for` waits for.
import { type Bead, inRun, isControl, type StepBead } from "../bead.ts"
import { EdgeType, isBlocking } from "../edge.ts"
import type { Draft } from "../ledger/draft.ts"

/** One child: a bead, or the several that make up a fan-out's item or stand for a step. Never empty. */
export type Subject = ReadonlyArray<Bead>

/** The step that a control needs, or that a control around it needs on its behalf. `ref` is that of the plan. */
export const findNeeded = (draft: Draft, control: StepBead, ref: string): StepBead | undefined => {
  for (let at = control; at.id !== at.runId; at = draft.step(at.step.owner!)) {
    const [nearest] = draft
      .getAll(draft.needs(at.id).flatMap((edge) => (isBlocking(edge) ? edge.to : [])))
      .filter(inRun)
      .filter(({ runId, step }) => runId === at.runId && `.${step.ref}`.endsWith(`.${ref}`))
      .sort((a, b) => a.step.ref.length - b.step.ref.length)
    if (nearest) return nearest
  }
  return undefined
}

export const fanoutOf = (draft: Draft, source: StepBead): StepBead | undefined =>
  draft
    .getAll(draft.dependents(source.id).flatMap((edge) => (isBlocking(edge) ? edge.from : [])))
    .filter(inRun)
    .find(({ step }) => step.action.kind === "fanout" && step.ref === `${source.step.ref}-fanout`)

const itemsOf = (draft: Draft, fanout: StepBead): Array<Subject> => {
  const items: Array<Array<Bead>> = []
  for (const member of draft.members(fanout)) (items[member.step.item!] ??= []).push(member)
  return items.filter(Boolean)
}

/**
 * The beads that were given this one as their parent. Whoever does a repeated step knows only the bead of the attempt,
 * so those under its attempts count too. A molecule's own steps have parents as well, but the plan lists those.
 */
export const createdUnder = (draft: Draft, parent: Bead): Array<Bead> => {
  const direct = draft
    .getAll(draft.dependents(parent.id).flatMap((edge) => (edge.type === EdgeType.parentChild ? edge.from : [])))
    .filter(({ runId }) => runId === null || runId !== parent.runId)
  const members = isControl(parent) && parent.id !== parent.runId ? draft.members(parent) : []
  return [...direct, ...draft.each(members, (member) => createdUnder(draft, member)).flat()]
}

/** The children that a step gained as it ran. */
export const spawnedBy = (draft: Draft, spawner: StepBead): Array<Subject> => {
  const fanout = fanoutOf(draft, spawner)
  return [...(fanout ? itemsOf(draft, fanout) : []), ...createdUnder(draft, spawner).map((bead) => [bead])]
}
