// Turns a draft's journal into one commit. Jobs follow from beads here, so no decision can forget one.
import { Key } from "../../base/keys.ts"
import { ALARM_TASK, type Job } from "../../queue/queue.ts"
import { type Bead, phaseOf, revise } from "../bead.ts"
import { type Edge, sameEdge } from "../edge.ts"
import type { NewEvent } from "../event.ts"
import type { Run } from "../run.ts"
import type { Changes } from "../store.ts"
import type { Draft } from "./draft.ts"
import { type Memory, type Node, type Unit } from "./memory.ts"

const isQueued = (bead: Bead | undefined): boolean =>
  bead !== undefined && bead.task !== null && phaseOf(bead) === "queued"

export const familyOf = (bead: Bead): string => bead.step?.family ?? bead.runId ?? bead.id

const LIMITED = " limited"

/** Whether its bead may be under a limit. Those that are not need not be read to know that. */
export const hasLimits = (job: Job): boolean => job.skill.endsWith(LIMITED)

export const jobOf = (bead: Bead): Job => ({
  subject: bead.id,
  task: bead.task!,
  skill: `${bead.task} ${bead.step!.action.kind} ${bead.step!.handler}${bead.step!.limits ? LIMITED : ""}`,
  family: familyOf(bead),
  priority: bead.priority,
  serial: bead.serial,
  runAt: bead.deferUntil ?? 0,
})

/** A bead's alarm is a job of its own, beside the one for its task. */
export const alarmSubject = (beadId: string): string => `@${beadId}`
export const alarmedBead = (job: Job): string => job.subject.slice(1)

const alarmOf = (bead: Bead): Job => ({
  subject: alarmSubject(bead.id),
  task: ALARM_TASK,
  skill: "",
  family: familyOf(bead),
  priority: bead.priority,
  serial: bead.serial,
  runAt: Math.max(bead.alarm!, 1),
})

/** All the jobs that a stored bead has. */
export const jobsOf = (bead: Bead): Array<Job> => [
  ...(isQueued(bead) ? [jobOf(bead)] : []),
  ...(bead.alarm === null ? [] : [alarmOf(bead)]),
]

/** The units that the draft erases and does not write to afterwards. */
const erasedUnits = (draft: Draft, memory: Memory): Set<Unit> => {
  const units = new Set<Unit>()
  for (const entry of draft.journal) {
    if (entry.kind === "erase") units.add(entry.unit)
    else if (units.size === 0) continue
    else if ("node" in entry) units.delete(entry.node.unit)
    else if ("edge" in entry)
      for (const id of [entry.edge.from, entry.edge.to]) units.delete(memory.nodes.get(id)!.unit)
  }
  return units
}

const changedNodes = (draft: Draft): Set<Node> => {
  const nodes = new Set<Node>()
  for (const entry of draft.journal) if (entry.kind === "insert" || entry.kind === "put") nodes.add(entry.node)
  return nodes
}

/** The beads that this draft has made due for a queue worker, and that have no job yet. */
export const newlyQueued = (draft: Draft): Array<Bead> => {
  const beads: Array<Bead> = []
  for (const { bead, stored } of changedNodes(draft)) if (isQueued(bead) && !isQueued(stored)) beads.push(bead)
  return beads
}

/** Raises the revision of all that the draft read or wrote, and lists the writes. `accept` is for once they are stored. */
export const seal = (draft: Draft, memory: Memory): { changes: Changes; accept: () => void } => {
  const erased = erasedUnits(draft, memory)
  for (const unit of draft.touched) {
    const head = unit.nodes[0]
    if (head?.stored) draft.put(revise(head.bead, { rev: head.stored.rev + 1 }))
  }
  const changes = {
    at: draft.now,
    recipes: [] as Array<{ hash: string; text: string }>,
    runs: [] as Array<Run>,
    inserted: [] as Array<Bead>,
    updated: [] as Array<{ before: Bead; after: Bead }>,
    erased: [] as Array<Bead>,
    linked: [] as Array<Edge>,
    unlinked: [] as Array<Edge>,
    events: [] as Array<NewEvent>,
    dequeued: [] as Array<string>,
    enqueued: [] as Array<Job>,
  }
  const nodes = changedNodes(draft)
  for (const { bead, stored, unit } of nodes) {
    if (stored) changes.updated.push({ before: stored, after: bead })
    else changes.inserted.push(bead)
    if (erased.has(unit)) continue
    if (bead.alarm !== (stored?.alarm ?? null)) {
      if (stored && stored.alarm !== null) changes.dequeued.push(alarmSubject(bead.id))
      if (bead.alarm !== null) changes.enqueued.push(alarmOf(bead))
    }
    const [was, is] = [isQueued(stored), isQueued(bead)]
    if (was && is && stored!.priority === bead.priority && stored!.deferUntil === bead.deferUntil) continue
    if (was) changes.dequeued.push(bead.id)
    if (is) changes.enqueued.push(jobOf(bead))
  }
  for (const entry of draft.journal) {
    if (entry.kind === "event") changes.events.push(entry.event)
    else if (entry.kind === "link") addEdge(entry.edge, changes.linked, changes.unlinked)
    else if (entry.kind === "unlink") addEdge(entry.edge, changes.unlinked, changes.linked)
    else if (entry.kind === "run") changes.runs.push(entry.run)
    else if (entry.kind === "recipe") changes.recipes.push({ hash: entry.hash, text: JSON.stringify(entry.bundle) })
  }
  const gone = [...erased].flatMap((unit) => unit.nodes)
  for (const { bead, stored, needs, dependents } of gone) {
    changes.erased.push(bead)
    for (const job of stored ? jobsOf(stored) : []) changes.dequeued.push(job.subject)
    for (const edge of needs!) changes.unlinked.push(edge)
    for (const edge of dependents!) if (!erased.has(memory.nodes.get(edge.from)!.unit)) changes.unlinked.push(edge)
  }
  const accept = (): void => {
    // What is left of an erased bead's neighbours has stale edges.
    if (gone.length > 0) for (const unit of draft.touched) memory.evict(unit)
    for (const node of nodes) {
      node.stored = node.bead
      node.unit.weight += node.bead.metadata[Key.outputJson]?.length ?? 0
    }
    for (const { hash } of changes.recipes) memory.keepRecipe(hash, draft.recipe(hash))
  }
  return { changes, accept }
}

/** An edge that is added and removed in one commit is in neither list. */
const addEdge = (edge: Edge, list: Array<Edge>, opposite: Array<Edge>): void => {
  const undone = opposite.findIndex((other) => sameEdge(other, edge))
  if (undone === -1) list.push(edge)
  else opposite.splice(undone, 1)
}
