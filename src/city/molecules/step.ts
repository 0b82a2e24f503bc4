// Finishing a step. Its result, any skip and the claim on the next step are one commit.
import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { parseJson } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import { type Bead, isClosed, isControl, outcomeOf } from "../../engine/bead.ts"
import { checkUnblocked } from "../../engine/beads/authority.ts"
import { closeBead, updateBead } from "../../engine/beads/update.ts"
import { isBlocking } from "../../engine/edge.ts"
import { commit } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import type { Caller } from "../caller.ts"
import { type Change, checkNotStale, refreshed, takeNext } from "./attach.ts"
import { freeSteps, heldSteps, isHandwork, moleculeFor, type View } from "./view.ts"

export interface Completion {
  /** A step, or its molecule. */
  readonly id: string | undefined
  readonly message: string | undefined
  /** JSON, or else text. */
  readonly output: string | undefined
  readonly skipNext: boolean
}

export interface Completed {
  readonly view: View
  readonly done: Bead
  readonly skipped: Bead | undefined
  readonly next: Bead | undefined
}

const conflict = (message: string): Refusal => new Refusal("conflict", message)
const idsOf = (beads: ReadonlyArray<Bead>): string => beads.map(({ id }) => id).join(", ")

const stepToFinish = (draft: Draft, caller: Caller, view: View, id: string | undefined): Bead => {
  const [held, free] = [heldSteps(caller, view), freeSteps(caller, view, draft.now)]
  const named = view.steps.find((step) => step.id === id)
  if (named) {
    if ([...held, ...free].includes(named)) return named
    checkUnblocked(named)
    const why = isClosed(named) ? "is closed" : isHandwork(named) ? "is not yours to do now" : "is not an agent's work"
    throw conflict(`${named.id} ${why}.`)
  }
  if (held.length > 1) throw conflict(`you hold several steps, so name one: ${idsOf(held)}.`)
  const step = held[0] ?? free[0]
  if (step) return step
  throw conflict(isClosed(view.root) ? `${view.root.id} has ended.` : `no step of ${view.root.id} is yours to do now.`)
}

const dependentsOf = (draft: Draft, { id }: Bead): Array<Bead> =>
  draft.getAll(draft.dependents(id).flatMap((edge) => (isBlocking(edge) ? edge.from : [])))

/** What skipping a step would get round. */
const safeguardOn = (draft: Draft, bead: Bead): string | undefined => {
  if (bead.type === "gate") return "it is a gate"
  if (isControl(bead)) return "only the engine closes it"
  if (bead.task !== null) return "it is a command"
  if (dependentsOf(draft, bead).some(({ step }) => step?.action.kind === "fanout")) return "its output is needed"
  for (let { step } = bead; step?.owner !== undefined; { step } = draft.step(step.owner)) {
    if (step.teardown) return "it is a teardown"
    const { kind } = draft.step(step.owner).step.action
    if (["check", "retry", "loop"].includes(kind)) return `it is part of a ${kind}`
  }
  return undefined
}

/** The next step is the one that waited for `done` or, where nothing did, the first that is free. */
const skipAfter = (draft: Draft, caller: Caller, earlier: View, done: Bead): Bead => {
  const view = refreshed(draft, earlier)
  const free = freeSteps(caller, view, draft.now)
  const refuse = (why: string): Refusal => conflict(`${why}. Nothing was changed.`)
  // The steps after an attempt or an iteration wait for its control.
  const last = done.step?.round === undefined ? done : draft.get(done.step.owner!)
  if (!isClosed(last)) throw refuse(`what follows ${done.id} waits for the verdict of ${last.id}`)
  const after = dependentsOf(draft, last).filter((bead) => !isClosed(bead) && bead.runId === done.runId)
  const due = after.length > 0 ? after.filter(({ blockers }) => blockers === 0) : free.slice(0, 1)
  if (due.length > 1) throw refuse(`several steps come next: ${idsOf(due)}`)
  const [next] = due
  if (!next) throw refuse(after[0] ? `${after[0].id} is still waiting for something else` : "no step comes next")
  const why = safeguardOn(draft, next) ?? (free.some(({ id }) => id === next.id) ? undefined : "it is not yours to do")
  if (why) throw refuse(`${next.id} cannot be skipped: ${why}`)
  updateBead(draft, next.id, { setMetadata: { [Key.outcome]: "skipped" } })
  return closeBead(draft, next.id, { reason: `Skipped by ${caller.actor}` })
}

export const finishStep = (caller: Caller, { id, message, output, skipNext }: Completion): Change<Completed> =>
  Effect.flatMap(moleculeFor(caller, id), (earlier) =>
    commit((draft) => {
      checkNotStale(draft, caller)
      const { session, actor } = caller
      const step = stepToFinish(draft, caller, refreshed(draft, earlier), id)
      const json = output === undefined || parseJson(output) !== undefined ? output : JSON.stringify(output)
      const setMetadata = { [Key.outcome]: outcomeOf(step) || "pass", ...(json && { [Key.outputJson]: json }) }
      updateBead(draft, step.id, { assignee: step.assignee || actor, setMetadata }, { session })
      const done = closeBead(draft, step.id, { session, reason: message })
      const skipped = skipNext ? skipAfter(draft, caller, earlier, done) : undefined
      // The engine closes the root of a run, and nobody would close that of a molecule made by hand.
      const { root, steps } = refreshed(draft, earlier)
      if (root.runId === null && root.type === "molecule" && root.blockers === 0 && steps.every(isClosed))
        closeBead(draft, root.id, { reason: "All its steps are closed" })
      const next = takeNext(draft, caller, earlier)
      return { view: refreshed(draft, earlier), done, skipped, next }
    }),
  )
