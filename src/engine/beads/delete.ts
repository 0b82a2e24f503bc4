// Deleting by hand. A run goes whole or not at all, and nothing goes that an unfinished run still needs.
import { Refusal } from "../../base/errors.ts"
import { MOLECULE_ID } from "../../base/keys.ts"
import { type Bead, isClosed, isOwn } from "../bead.ts"
import { EdgeType, isBlocking, isInternal } from "../edge.ts"
import { EventType } from "../event.ts"
import { cancelRun, liveWorkflows } from "../flow/runs.ts"
import { type Draft, noSuchBead } from "../ledger/draft.ts"
import { checkNotSession, isGuarded } from "./authority.ts"
import { closeCompleted, removeDependency } from "./dependencies.ts"

export interface Deletion {
  /** What else goes: a bead's children, or all that depends on it. */
  readonly reach?: "children" | "dependents" | undefined
  /** Whether an unfinished workflow is cancelled first. Otherwise it is refused. */
  readonly cancel?: boolean | undefined
}

/** These beads, the steps and child runs of the roots among them, and whatever `reach` adds. */
const gather = (draft: Draft, ids: ReadonlyArray<string>, { reach }: Deletion): Set<string> => {
  const follows = (type: string): boolean =>
    reach === "dependents" || (reach === "children" && type === EdgeType.parentChild)
  const doomed = new Set(ids)
  for (let level = [...doomed]; level.length > 0;) {
    level = draft
      .each(draft.getAll(level), ({ id, runId }) => [
        ...(runId === id ? draft.beadsOfRun(id).map((step) => step.id) : []),
        ...draft
          .dependents(id)
          .flatMap((edge) =>
            (isInternal(edge) ? edge.type === EdgeType.memberOf : follows(edge.type)) ? edge.from : [],
          ),
      ])
      .flat()
      .filter((id) => !doomed.has(id) && doomed.add(id))
  }
  return doomed
}

const check = (draft: Draft, bead: Bead, doomed: ReadonlySet<string>, { cancel }: Deletion): void => {
  const { id, runId, step } = bead
  const refuse = (why: string): Refusal => new Refusal("conflict", `${id} cannot be deleted: ${why}`)
  if (isOwn(bead)) throw noSuchBead(id)
  checkNotSession(bead)
  const whole = id === runId ? step!.owner && draft.find(step!.owner)?.runId : runId
  if (whole && !doomed.has(whole)) throw refuse(`it is part of run ${whole}, which can only be deleted whole.`)
  if (bead.holder !== null || (isGuarded(bead) && !isClosed(bead) && !cancel))
    throw refuse(`its run is under way. First: gc run cancel ${runId}`)
  const parents = draft.needs(id).flatMap(({ to, type }) => (type === EdgeType.parentChild ? to : []))
  const convoys = draft.getAll(parents).filter(({ type }) => type === "convoy")
  const users = [
    ...[bead, ...convoys].flatMap((subject) => liveWorkflows(draft, subject.id)),
    ...draft.findAll([bead.metadata[MOLECULE_ID] || id]).filter((root) => root?.runId && !isClosed(root)),
  ]
  const user = users.find((root) => !doomed.has(root!.id))
  if (user) throw refuse(`run ${user.id} is working on it. First: gc run cancel ${user.id}`)
}

/** Deletes beads with their edges, and frees what they blocked. Gives all that went. */
export const deleteBeads = (draft: Draft, ids: ReadonlyArray<string>, how: Deletion = {}): Array<Bead> => {
  const doomed = gather(draft, ids, how)
  const beads = draft.getAll([...doomed])
  draft.each(beads, (bead) => check(draft, bead, doomed, how))
  const heads = beads.filter(({ id, runId }) => runId === null || runId === id)
  // Cancelling gives back a run's places under limits, and tells its schedule that it has ended.
  for (const { id, runId } of heads) if (runId !== null) cancelRun(draft, id)
  for (const { id, runId } of heads) {
    if (runId !== null && !isClosed(draft.get(id)))
      throw new Refusal("conflict", `${id} has teardown steps to run before it can go. First: gc run cancel ${id}`)
  }
  for (const { id } of heads.filter(({ runId }) => runId === null)) {
    const waiting = draft
      .dependents(id)
      .flatMap((edge) => (isBlocking(edge) && !doomed.has(edge.from) ? edge.from : []))
    for (const from of new Set(waiting)) removeDependency(draft, from, id)
  }
  const memberships = draft
    .each(beads, ({ id }) => [
      ...draft.dependents(id).filter(({ from, type }) => type === EdgeType.tracks && !doomed.has(from)),
      ...draft.needs(id).filter(({ to, type }) => type === EdgeType.parentChild && !doomed.has(to)),
    ])
    .flat()
  for (const edge of memberships) draft.unlink(edge)
  closeCompleted(draft, [...new Set(memberships.map(({ from, to }) => (doomed.has(from) ? to : from)))])
  for (const head of heads) draft.emit(EventType.beadDeleted, head)
  for (const { id } of heads) draft.erase(id)
  return beads
}
