// A prelude is a hidden step of the library. It works out, from earlier outputs, the shape of the step that needs it.
import { type Json, parseJson } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import { type Bead, isClosed, isControl, revise } from "../bead.ts"
import { isBlocking } from "../edge.ts"
import type { Draft } from "../ledger/draft.ts"

/** Its output. */
export interface Prelude {
  readonly skip?: true | undefined
  /** How long the step's gate waits, or till when. */
  readonly waitMs?: number | undefined
  readonly waitUntil?: number | undefined
  readonly items?: ReadonlyArray<Json> | undefined
  /** It makes the step an agent's, and no longer a handler's. */
  readonly brief?: { readonly agent: string; readonly description: string } | undefined
}

export const isPrelude = (bead: Bead): boolean => bead.metadata[Key.preludeFor] !== undefined

export const readPrelude = (prelude: Bead | undefined): Prelude =>
  (parseJson(prelude?.metadata[Key.outputJson]) as Prelude | undefined) ?? {}

export const preludeOf = (draft: Draft, bead: Bead): Bead | undefined =>
  draft.getAll(draft.needs(bead.id).flatMap((edge) => (isBlocking(edge) ? edge.to : []))).find(isPrelude)

/** Routes the step that needs a prelude as that says, with the first iteration if it is a check. */
export const handToAgent = (draft: Draft, prelude: Bead): void => {
  const { brief } = readPrelude(prelude)
  if (!brief) return
  const steps = draft.getAll(draft.dependents(prelude.id).flatMap((edge) => (isBlocking(edge) ? edge.from : [])))
  const own = steps.filter(({ runId, step }) => runId === prelude.runId && step?.action.kind !== "gate")
  for (const bead of own.flatMap((step) => [step, ...(isControl(step) ? draft.members(step) : [])])) {
    if (isClosed(bead)) continue
    const metadata = { ...bead.metadata, [isControl(bead) ? Key.executionRoutedTo : Key.routedTo]: brief.agent }
    draft.put(revise(bead, { description: brief.description, metadata, task: null }))
  }
}
