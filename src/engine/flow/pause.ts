// Pausing parks every open bead of a run, so its jobs leave the queue. What is under way finishes.
import { isClosed, isControl, PAUSED, revise, type StepBead } from "../bead.ts"
import { EventType } from "../event.ts"
import type { Draft } from "../ledger/draft.ts"

/** The run's own timeout does not count the time that it is paused. */
const pausedRoot = ({ now }: Draft, root: StepBead, paused: boolean): StepBead => {
  const { alarm, details, stage } = root
  if (paused && alarm !== null && stage === "started")
    return revise(root, { alarm: null, details: { ...details, timeLeft: alarm - now } })
  if (paused || details.timeLeft === undefined) return root
  return revise(root, { alarm: now + details.timeLeft, details: { ...details, timeLeft: undefined } })
}

/** Pauses or resumes a run and the runs that it has started. False if nothing changed. The caller settles. */
export const setPaused = (draft: Draft, runId: string, paused: boolean): boolean => {
  const open = draft.beadsOfRun(runId).filter((bead) => !isClosed(bead))
  const changing = open.filter((bead) => (bead.parked === PAUSED) !== paused)
  for (const bead of changing) {
    const isRoot = bead.id === runId
    draft.put(revise(isRoot ? pausedRoot(draft, bead, paused) : bead, { parked: paused ? PAUSED : null }))
    if (!isRoot) continue
    draft.emit(paused ? EventType.runPaused : EventType.runResumed, bead)
    draft.agenda.push(runId)
  }
  const controls = open.filter((bead) => isControl(bead) && ["child", "drain"].includes(bead.step.action.kind))
  const inner = draft
    .each(controls, (control) => draft.members(control))
    .flat()
    .filter((root) => !isClosed(root))
  draft.each(inner, ({ id }) => draft.beadsOfRun(id))
  return inner.map(({ id }) => setPaused(draft, id, paused)).includes(true) || changing.length > 0
}
