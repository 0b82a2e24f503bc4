// `waits_for`: holds a step until all of another's children have closed, or the first of them.
// The control is blocked by the children that it watches, so their closing wakes it as it would any dependent.
import { Key } from "../../base/keys.ts"
import type { Await } from "../../formula/plan.ts"
import { isClosed, revise, type StepBead } from "../bead.ts"
import { isBlocking } from "../edge.ts"
import { close } from "../flow/close.ts"
import type { Draft } from "../ledger/draft.ts"
import { fanoutOf, findNeeded, spawnedBy, type Subject } from "./subjects.ts"

const listedChildren = (draft: Draft, control: StepBead, { listed, ref }: Await): Array<Subject> => {
  if (listed.length === 0) return []
  const prefix = control.step.ref.slice(0, -ref.length)
  const byRef = new Map(draft.beadsOfRun(control.runId).map((bead) => [bead.step.ref, bead]))
  return listed.map((refs) => refs.map((child) => byRef.get(prefix + child)!))
}

/** Whether the commit that closed the spawner has yet to make its fan-out's items. */
const isAboutToFanOut = (draft: Draft, control: StepBead, spawner: StepBead): boolean => {
  const fanout = fanoutOf(draft, spawner)
  return fanout !== undefined && draft.agenda.lastIndexOf(fanout.id) > draft.agenda.lastIndexOf(control.id)
}

export const advanceAwait = (draft: Draft, control: StepBead, action: Await): void => {
  const spawners = action.spawners.flatMap((ref) => findNeeded(draft, control, ref) ?? [])
  if (spawners.some((spawner) => isAboutToFanOut(draft, control, spawner))) return void draft.agenda.push(control.id)

  const spawned = draft.each(spawners, (spawner) => spawnedBy(draft, spawner)).flat()
  const children = [...listedChildren(draft, control, action), ...spawned]
  const watched = new Set(children.flatMap((child) => child.findLast((bead) => !isClosed(bead))?.id ?? []))
  const hasEnded = (child: Subject): boolean => child.every(isClosed)
  if (watched.size === 0 || (action.mode === "any" && children.some(hasEnded))) {
    const edges = draft.needs(control.id).filter((edge) => isBlocking(edge) && watched.has(edge.to))
    draft.each(edges, (edge) => draft.dependents(edge.to))
    for (const edge of edges) draft.unlink(edge)
    // The step that it holds has all of its needs too, and learns from those whether one failed.
    return close(draft, revise(control, { blockers: 0, upsets: 0 }), { [Key.outcome]: "pass" })
  }

  const linked = new Set(draft.needs(control.id).flatMap((edge) => (isBlocking(edge) ? edge.to : [])))
  const added = [...watched].filter((id) => !linked.has(id))
  draft.each(added, (id) => draft.dependents(id))
  for (const to of added) draft.link({ from: control.id, to, type: "waits-for" })
  draft.put(revise(control, { blockers: action.mode === "any" ? 1 : watched.size }))
}
