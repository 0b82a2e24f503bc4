// Starting, pausing and cancelling runs.
import { isDeepStrictEqual } from "node:util"
import { formatDuration } from "../../base/duration.ts"
import { Refusal } from "../../base/errors.ts"
import { parseJson } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import { type Bead, inRun, isClosed, isControl, merge, revise, type StepBead } from "../bead.ts"
import { EdgeType } from "../edge.ts"
import type { Draft } from "../ledger/draft.ts"
import type { Run } from "../run.ts"
import { halt } from "./close.ts"
import { setPaused } from "./pause.ts"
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

export const runRoot = (draft: Draft, id: string): StepBead => {
  const root = draft.find(id)
  if (!root || !inRun(root) || root.runId !== id) throw noSuchRun(id)
  return root
}

/** False if the run was in that state already, or is ending. */
export const pauseRun = (draft: Draft, id: string, paused: boolean): boolean => {
  const root = runRoot(draft, id)
  if (isClosed(root) || root.stage === "canceled") return false
  const changed = setPaused(draft, id, paused)
  settle(draft)
  return changed
}

/** Ends a run as cancelling does, but as a failure of the step that it had got to. */
export const timeOutRun = (draft: Draft, root: StepBead): void => {
  const open = draft.members(root).filter((bead) => !isClosed(bead) && !bead.step.teardown)
  // Its work was done in time, and only the cleaning up remains.
  if (open.length === 0) return
  const reached = open.find((bead) => bead.stage === "started") ?? open[0]
  const reason = `The run timed out after ${formatDuration(draft.run(root.id).settings.timeoutMs!)}.`
  const cause = root.failures === 0 && { [Key.failedStep]: reached!.step.ref, [Key.failureReason]: reason }
  const metadata = merge(root.metadata, cause, { [Key.timedOut]: "true" })
  draft.put(revise(root, { metadata, failures: root.failures + 1 }))
  cancelRun(draft, root.id)
}

/** Ends all of a run's work but its teardown or, with `force`, that too and at once. False if it had ended already. */
export const cancelRun = (draft: Draft, id: string, force = false): boolean => {
  if (isClosed(runRoot(draft, id))) return false
  // Its teardown must be free to run.
  setPaused(draft, id, false)
  // Workflows that were attached to its steps are part of its work.
  const steps = draft.beadsOfRun(id).filter((bead) => !isClosed(bead) && !isControl(bead))
  const attached = draft.each(steps, (step) => liveWorkflows(draft, step.id)).flat()
  const mustWait = (runId: string): boolean =>
    draft.step(runId).step.limits !== undefined ||
    draft.beadsOfRun(runId).some((bead) => bead.step.teardown && !isClosed(bead))
  const verdicts = new Map<string, boolean>()
  halt(draft, draft.step(id), {
    outcome: "canceled",
    spares: ({ step }) => step.teardown === true && !force,
    // Teardown must not pull things from under a handler or command, so it waits for the worker to stop that.
    // Nor is its place under a limit free until then.
    awaits: ({ holder, runId, step }) => {
      if (holder === null || force) return false
      if (!verdicts.has(runId))
        verdicts.set(runId, [runId, ...(draft.run(runId).settings.ancestors ?? [])].some(mustWait))
      return step.limits !== undefined || verdicts.get(runId)!
    },
  })
  settle(draft)
  for (const other of attached) if (draft.get(other.id).stage !== "canceled") cancelRun(draft, other.id, force)
  return true
}

/** The unfinished workflows whose input is this convoy, or a convoy that tracks this bead. */
export const liveWorkflows = (draft: Draft, id: string): Array<Bead> => {
  const sources = (to: string, type: string): Array<string> =>
    draft.dependents(to).flatMap((edge) => (edge.type === type ? edge.from : []))
  const roots = draft.each([id, ...sources(id, EdgeType.tracks)], (convoy) => sources(convoy, EdgeType.worksOn))
  return draft.getAll([...new Set(roots.flat())]).filter((root) => !isClosed(root))
}
