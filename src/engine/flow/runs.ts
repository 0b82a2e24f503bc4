// Starting and cancelling runs.
import { isDeepStrictEqual } from "node:util"
import { Refusal } from "../../base/errors.ts"
import { parseJson } from "../../base/json.ts"
import { type Bead, inRun, isClosed, isControl, type StepBead } from "../bead.ts"
import { EdgeType } from "../edge.ts"
import type { Draft } from "../ledger/draft.ts"
import type { Run } from "../run.ts"
import { halt } from "./close.ts"
import { settle } from "./settle.ts"
import { addRun, type NewRun } from "./start.ts"

export const checkSameInput = (first: Run, { input, key }: NewRun): void => {
  if (isDeepStrictEqual(parseJson(first.input ?? undefined), parseJson(input))) return
  throw new Refusal(
    "conflict",
    `The key "${key}" already started run ${first.id} of "${first.formula}" with other input.`,
  )
}

/**
 * Creates a run whole and returns its root. A run with a `key` must have an id derived from that key:
 * starting it again then finds the first one.
 */
export const startRun = (draft: Draft, options: NewRun): StepBead => {
  if (options.key !== undefined && draft.find(options.id)) {
    checkSameInput(draft.run(options.id), options)
    return draft.step(options.id)
  }
  addRun(draft, options)
  settle(draft)
  return draft.step(options.id)
}

export const noSuchRun = (id: string): Refusal => new Refusal("not_found", `No run has the id ${JSON.stringify(id)}.`)

/** Ends all of a run's work but its teardown. False if it had ended already. */
export const cancelRun = (draft: Draft, id: string): boolean => {
  const root = draft.find(id)
  if (!root || !inRun(root) || root.runId !== id) throw noSuchRun(id)
  if (isClosed(root)) return false
  // Workflows that were attached to its steps are part of its work.
  const steps = draft.beadsOfRun(id).filter((bead) => !isClosed(bead) && !isControl(bead))
  const attached = draft.each(steps, (step) => liveWorkflows(draft, step.id)).flat()
  const tearsDown = (runId: string): boolean =>
    draft.beadsOfRun(runId).some((bead) => bead.step.teardown && !isClosed(bead))
  const verdicts = new Map<string, boolean>()
  halt(draft, root, {
    outcome: "canceled",
    spares: ({ step }) => step.teardown === true,
    // Teardown must not pull things from under a handler or command, so it waits for the worker to stop that.
    awaits: ({ holder, runId }) => {
      if (!verdicts.has(runId)) verdicts.set(runId, tearsDown(runId))
      return holder !== null && verdicts.get(runId)!
    },
  })
  settle(draft)
  for (const other of attached) if (draft.get(other.id).stage !== "canceled") cancelRun(draft, other.id)
  return true
}

/** The unfinished workflows whose input is this convoy, or a convoy that tracks this bead. */
export const liveWorkflows = (draft: Draft, id: string): Array<Bead> => {
  const sources = (to: string, type: string): Array<string> =>
    draft.dependents(to).flatMap((edge) => (edge.type === type ? edge.from : []))
  const roots = draft.each([id, ...sources(id, EdgeType.tracks)], (convoy) => sources(convoy, EdgeType.worksOn))
  return draft.getAll([...new Set(roots.flat())]).filter((root) => !isClosed(root))
}
