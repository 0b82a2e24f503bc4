// Joining and leaving a molecule. Whoever has joined one is given its next free step each time that they finish one.
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { type Bead, isClosed, isControl } from "../../engine/bead.ts"
import { claimBead, updateBead } from "../../engine/beads/update.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { BRIEF, findOwn, putOwn } from "../../engine/own.ts"
import type { Store } from "../../engine/store.ts"
import type { Caller } from "../caller.ts"
import { continueGroup } from "../hook.ts"
import { censusOf } from "../sessions/census.ts"
import { countClaim, sessionIn, standingOf } from "../sessions/standing.ts"
import { holdOn } from "../usage/holds.ts"
import { attachmentId, freeSteps, heldSteps, isHandwork, moleculeFor, namesOf, type View } from "./view.ts"

export type Change<A> = Effect.Effect<A, GcError, Store | Ledger>

const ATTACHMENT_LIFE_MS = 30 * 24 * 3_600_000

/** The same molecule, as it is in this commit. */
export const refreshed = (draft: Draft, view: View): View => {
  const { id, runId } = view.root
  const beads = runId === null ? draft.getAll(view.steps.map((step) => step.id)) : draft.beadsOfRun(id)
  const steps = beads.filter((bead) => bead.id !== id)
  return { ...view, root: draft.get(id), steps: steps.length > 0 ? steps : beads }
}

export const checkNotStale = (draft: Draft, { life }: Caller): void => {
  if (standingOf(sessionIn(draft, life), life) === "stale")
    throw new Refusal("conflict", "this session has been stopped, so it can change no molecule.")
}

/** The step that the caller holds, after claiming one if it had none. A session that is draining, or over budget, gets no new work. */
export const takeNext = (draft: Draft, caller: Caller, earlier: View): Bead | undefined => {
  const [view, session, names] = [refreshed(draft, earlier), sessionIn(draft, caller.life), namesOf(caller)]
  const [[held], [free]] = [heldSteps(caller, view), freeSteps(caller, view, draft.now)]
  if (held || !free || standingOf(session, caller.life) !== "serving") return held
  if (session && holdOn(censusOf(draft), { agent: session.template }, draft.now)) return undefined
  const assignee = names.includes(free.assignee) ? free.assignee : names[0]!
  if (free.assignee !== "" && free.assignee !== assignee) updateBead(draft, free.id, { assignee })
  const claimed = claimBead(draft, free.id, assignee, caller.stamps)
  continueGroup(draft, claimed)
  countClaim(draft, session, claimed.id)
  return claimed
}

export interface Joined {
  readonly view: View
  readonly step: Bead | undefined
}

export const join = (draft: Draft, caller: Caller, view: View): Joined => {
  checkNotStale(draft, caller)
  const root = draft.get(view.root.id)
  if (isClosed(root)) throw new Refusal("closed", `${root.id} has ended.`)
  const alarm = draft.now + ATTACHMENT_LIFE_MS
  putOwn(draft, `${BRIEF}attachment`, { id: attachmentId(caller), state: root.id, alarm })
  const joined = { ...view, joined: true }
  return { step: takeNext(draft, caller, joined), view: refreshed(draft, joined) }
}

export const attach = (caller: Caller, id: string): Change<Joined> =>
  Effect.flatMap(moleculeFor(caller, id), (view) => commit((draft) => join(draft, caller, view)))

/** Gives back all that the caller has in it, and so gives those beads. */
export const detach = (caller: Caller, id: string | undefined): Change<{ view: View; released: Array<string> }> =>
  Effect.flatMap(moleculeFor(caller, id), (earlier) =>
    commit((draft) => {
      checkNotStale(draft, caller)
      const [view, names] = [refreshed(draft, earlier), namesOf(caller)]
      const isOwn = (bead: Bead): boolean =>
        !isClosed(bead) && names.includes(bead.assignee) && (isHandwork(bead) || bead.id === view.root.id)
      const own = [...new Set([view.root, ...view.steps])].filter(isOwn)
      const isAttached = findOwn<string>(draft, attachmentId(caller))?.state === view.root.id
      if (!isAttached && own.length === 0) throw new Refusal("conflict", `${caller.actor} is not in ${view.root.id}.`)
      if (isAttached) draft.erase(attachmentId(caller))
      for (const bead of own) {
        // What is routed to the caller alone would come straight back. A pool's work is for the rest of the pool.
        const unsetMetadata = names.includes(bead.metadata[Key.routedTo] ?? "") ? [Key.routedTo] : []
        const status = isControl(bead) && bead.status === "open" ? undefined : "open"
        updateBead(draft, bead.id, { assignee: "", status, unsetMetadata }, { session: caller.session })
      }
      return { view, released: own.map((bead) => bead.id) }
    }),
  )
