// A molecule or a workflow as one participant sees it: which is theirs, and which step they are on.
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { derivedId } from "../../base/ids.ts"
import { Key, WORKFLOW_ID } from "../../base/keys.ts"
import { type Bead, isClosed, isControl, outcomeOf, phaseOf } from "../../engine/bead.ts"
import { EdgeType } from "../../engine/edge.ts"
import { hasFailed } from "../../engine/flow/close.ts"
import { readOwn } from "../../engine/own.ts"
import { edgesOf, findBeads, getBeads, listBeads, withStore } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { type Molecule, moleculesOf, readMolecule } from "../beads/molecules.ts"
import type { Caller } from "../caller.ts"
import { isOnHold } from "../hook.ts"

type Read<A> = Effect.Effect<A, GcError, Store>

export interface View extends Molecule {
  /** The ids of the children of each step that has any. */
  readonly children: ReadonlyMap<string, ReadonlyArray<string>>
  /** The caller has attached to it, and so also takes steps that were routed to others by default. */
  readonly joined: boolean
}

/** The assignees that mean the caller. It claims under the first. */
export const namesOf = ({ names, actor, agent }: Caller): Array<string> => [
  ...new Set([...names, actor, ...(agent ? [agent] : [])]),
]

/** Of the record that names the root that the caller has attached to. */
export const attachmentId = ({ life, actor }: Caller): string => derivedId("attachment", life?.id ?? actor)

const attachedRoot = (caller: Caller): Read<string | undefined> =>
  withStore(async (store) => (await readOwn<string>(store, attachmentId(caller)))?.state)

const viewOf = ({ root, steps }: Molecule, attached: string | undefined): Read<View> =>
  Effect.gen(function* () {
    const children = new Map<string, Array<string>>()
    const epics = steps.flatMap(({ id, type }) => (type === "epic" ? id : []))
    for (const { from, to, type } of epics.length > 0 ? yield* edgesOf("to", epics) : [])
      if (type === EdgeType.parentChild) children.set(to, [...(children.get(to) ?? []), from])
    // A wisp has no step beads: its root is the work.
    return { root, steps: steps.length > 0 ? steps : [root], children, joined: attached === root.id }
  })

/** By its root, one of its steps, or the bead that it was started on. */
export const moleculeNamed = (caller: Caller, id: string): Read<View> =>
  Effect.gen(function* () {
    const { runId, metadata } = (yield* getBeads([id]))[0]!
    const molecule = yield* readMolecule((runId === null && metadata[WORKFLOW_ID]) || id)
    if (molecule.root.runId === null && molecule.steps.length === 0)
      return yield* new Refusal("invalid_argument", `${id} is not a molecule or a workflow: it has no steps.`)
    return yield* viewOf(molecule, yield* attachedRoot(caller))
  })

const isHeldBy = (caller: Caller, bead: Bead): boolean =>
  (phaseOf(bead) === "claimed" || bead.status === "hooked") && namesOf(caller).includes(bead.assignee)

/** The one in which the caller holds a step, or has attached to, or has been assigned work. */
export const activeMolecule = (caller: Caller): Read<View | undefined> =>
  Effect.gen(function* () {
    const [names, attached] = [namesOf(caller), yield* attachedRoot(caller)]
    const root = attached === undefined ? undefined : (yield* findBeads([attached])).get(attached)
    const joined = root ? [yield* readMolecule(root.id)] : []
    const live = [...joined.filter((one) => !isClosed(one.root)), ...(yield* moleculesOf(names)).toReversed()]
    const working = live.find(({ steps }) => steps.some((step) => isHeldBy(caller, step))) ?? live[0]
    if (working) return yield* viewOf(working, attached)
    const where = ({ runId }: Bead): boolean => runId !== null
    const [due] = yield* listBeads({ phases: ["ready"], assignees: names, order: "priority", where, limit: 1 })
    const last = due ? yield* readMolecule(due.id) : joined[0]
    return last && (yield* viewOf(last, attached))
  })

export const moleculeFor = (caller: Caller, id: string | undefined): Read<View> =>
  id === undefined
    ? Effect.filterOrFail(
        activeMolecule(caller),
        (view) => view !== undefined,
        () => new Refusal("not_found", `${caller.actor} is in no molecule. Name one, or join one: gc mol attach ID`),
      )
    : moleculeNamed(caller, id)

/** Work for an agent or a person, as opposed to the engine, a queue worker or a gate. */
export const isHandwork = (bead: Bead): boolean => !isControl(bead) && bead.task === null && bead.type !== "gate"

/** The steps that the caller could start now, in order. */
export const freeSteps = (caller: Caller, { steps, children, joined }: View, now: number): Array<Bead> => {
  const open = new Set(steps.flatMap((step) => (isClosed(step) ? [] : step.id)))
  const own = [...namesOf(caller), ...(caller.template ? [caller.template] : [])]
  const isMine = ({ assignee, metadata }: Bead): boolean => {
    if (assignee !== "") return own.includes(assignee)
    const route = metadata[Key.routedTo]
    return route === undefined || own.includes(route) || (joined && !metadata[Key.runTarget])
  }
  const isDue = ({ status, stage, blockers, parked, deferUntil }: Bead): boolean =>
    status === "open" && stage === "started" && blockers === 0 && parked === null && (deferUntil ?? 0) <= now
  return steps.filter(
    (step) =>
      isHandwork(step) &&
      isDue(step) &&
      isMine(step) &&
      !isOnHold(step) &&
      !children.get(step.id)?.some((id) => open.has(id)),
  )
}

export const heldSteps = (caller: Caller, { steps }: View): Array<Bead> =>
  steps.filter((step) => isHeldBy(caller, step))

/** The step that the caller holds, or else the first that it could start. */
export const currentStep = (caller: Caller, view: View, now: number): Bead | undefined =>
  heldSteps(caller, view)[0] ?? freeSteps(caller, view, now)[0]

export type Status = "pending" | "in_progress" | "completed" | "failed" | "skipped" | "canceled"

export const statusOf = (bead: Bead): Status => {
  if (!isClosed(bead)) {
    const hasBegun = bead.pending > 0 && bead.blockers === 0 && bead.stage !== "held" && bead.stage !== "waiting"
    return phaseOf(bead) === "claimed" || hasBegun ? "in_progress" : "pending"
  }
  const outcome = outcomeOf(bead)
  return outcome === "skipped" || outcome === "canceled" ? outcome : hasFailed(bead) ? "failed" : "completed"
}

/** Its formula's name, or else its title. */
export const nameOf = ({ root }: Molecule): string => root.step?.name ?? root.title
