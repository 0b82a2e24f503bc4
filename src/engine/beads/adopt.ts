// Taking in beads from another ledger. Each keeps its id and times, and none gets an event of its own, since to an
// order that would be news. An edge to a bead that is not here stays "loose" on its source, and a record named after
// the missing bead says who is to be linked when it comes.
import { isDeepStrictEqual } from "node:util"
import { type Bead, BLANK, isClosed, type Link, revise } from "../bead.ts"
import { type Edge, isBlocking } from "../edge.ts"
import { settle } from "../flow/settle.ts"
import type { Draft } from "../ledger/draft.ts"
import { findOwn, putOwn } from "../own.ts"

type Text = "title" | "description" | "notes" | "assignee" | "labels" | "metadata" | "details"
type Time = "createdAt" | "updatedAt" | "closedAt" | "deferUntil"

/** Plain data. Its times are 0 if it came with none. */
export type Arrival = Pick<Bead, "id" | "serial" | "status" | "type" | "priority" | Text | Time>

/** A bead is `kept` if it is newer here, or belongs to a run. */
export type Fate = "created" | "updated" | "unchanged" | "kept"

/** Parks a bead whose blocker may be further on in the import, so that nobody claims it meanwhile. */
const IMPORTING = "gc:import"
const AWAITED = "gc:bd-awaited"

const awaitedId = (id: string): string => `${AWAITED}:${id}`
const linksOf = ({ details }: Arrival): ReadonlyArray<Link> => details.origin?.links ?? []
const sameLink = (a: Link, b: Link): boolean => a.to === b.to && a.type === b.type

/** Beads writes `external:project:name` for what is in no ledger of ours. */
export const isExternal = (id: string): boolean => id.startsWith("external:")

const targetsOf = (links: ReadonlyArray<Link>): Array<string> => links.flatMap(({ to }) => (isExternal(to) ? [] : to))

/** The bead with the arrival's content. When it was made never changes, and comments that were made here stay. */
const overlay = (bead: Bead, arrival: Arrival): Bead => {
  const { comments: theirs = [] } = arrival.details
  const { comments: ours = [], displaced, loose } = bead.details
  const own = ours.filter((one) => !theirs.some(({ author, text }) => author === one.author && text === one.text))
  const comments =
    own.length === 0 ? arrival.details.comments : [...theirs, ...own].sort((a, b) => a.createdAt - b.createdAt)
  return revise(bead, {
    ...arrival,
    serial: bead.serial,
    createdAt: bead.createdAt,
    details: { ...arrival.details, comments, displaced, loose },
  })
}

/** Beads adds labels, comments and edges without touching the time. Gives the bead with those it lacks, if any. */
const supplemented = (bead: Bead, arrival: Arrival): Arrival | undefined => {
  const { origin, comments: ours = [] } = bead.details
  if (origin?.updatedAt !== bead.updatedAt) return undefined
  const labels = arrival.labels.filter((label) => !bead.labels.includes(label))
  const links = linksOf(arrival).filter((link) => !linksOf(bead).some((other) => sameLink(link, other)))
  const comments = (arrival.details.comments ?? []).filter(
    (one) => !ours.some(({ id, text }) => id === one.id && text === one.text),
  )
  if (labels.length + links.length + comments.length === 0) return undefined
  const details = {
    ...bead.details,
    ...(comments.length > 0 && { comments: [...ours, ...comments] }),
    origin: { ...origin, links: [...linksOf(bead), ...links] },
  }
  return revise(bead, { labels: [...bead.labels, ...labels], details })
}

const fateOf = (bead: Bead | undefined, arrival: Arrival): Fate => {
  if (bead === undefined) return "created"
  if (arrival.updatedAt === 0) return "unchanged"
  if (arrival.updatedAt === bead.updatedAt) return supplemented(bead, arrival) ? "updated" : "unchanged"
  // A change made here by a clock that is behind may have put the bead's time back.
  const newest = Math.max(bead.updatedAt, bead.details.origin?.updatedAt ?? 0)
  return bead.runId === null && arrival.updatedAt > newest ? "updated" : "kept"
}

/** Asks in one go for all that linking these would read. */
const loadTargets = (draft: Draft, links: ReadonlyArray<Link>): void => {
  const found = draft.findAll(targetsOf(links)).filter((bead) => bead !== undefined)
  draft.each(found, ({ id }) => draft.dependents(id))
}

/** Links what can be linked, and counts the bead's blockers afresh. With `more`, the import has beads yet to come. */
const connect = (draft: Draft, from: string, links: ReadonlyArray<Link>, more: boolean): void => {
  const loose: Array<Link> = []
  for (const { to, type } of links) {
    const edge: Edge = { from, to, type }
    if (isExternal(to) || !draft.find(to)) loose.push({ to, type })
    else if (!draft.needs(from).some((other) => sameLink(other, edge))) draft.link(edge)
  }
  const bead = draft.get(from)
  const open = (edge: Edge): boolean => isBlocking(edge) && !isClosed(draft.get(edge.to))
  const blockers = isClosed(bead) ? 0 : draft.needs(from).filter(open).length
  const waits = more && !isClosed(bead) && loose.some((link) => !isExternal(link.to) && isBlocking({ from, ...link }))
  const parked = waits ? IMPORTING : null
  const isAsLoose = isDeepStrictEqual(loose, bead.details.loose ?? [])
  if (blockers === bead.blockers && parked === bead.parked && isAsLoose) return
  const details = isAsLoose ? bead.details : { ...bead.details, loose: loose.length > 0 ? loose : undefined }
  draft.put(revise(bead, { blockers, parked, details }))
}

/** Asks in one go for the edges of stored beads, and for the beads at their other ends. */
const loadNeighbours = (draft: Draft, beads: ReadonlyArray<Bead>, side: "needs" | "dependents"): void =>
  void draft.getAll(
    draft.each(beads, ({ id }) => draft[side](id)).flatMap((edges) => edges.flatMap((e) => [e.from, e.to])),
  )

const replace = (draft: Draft, before: Bead, arrival: Arrival): void => {
  const after = draft.put(overlay(before, arrival))
  const dropped = linksOf(before).filter((link) => !linksOf(arrival).some((other) => sameLink(link, other)))
  for (const edge of draft.needs(before.id).filter((edge) => dropped.some((link) => sameLink(link, edge))))
    draft.unlink(edge)
  const change = Number(isClosed(before)) - Number(isClosed(after))
  if (change === 0) return
  for (const { from } of draft.dependents(before.id).filter(isBlocking)) {
    const dependent = draft.get(from)
    if (isClosed(dependent)) continue
    draft.put(revise(dependent, { blockers: dependent.blockers + change }))
    if (dependent.runId !== null) draft.agenda.push(from)
  }
}

const insert = (draft: Draft, arrival: Arrival): void => {
  const bead = revise(BLANK, arrival)
  const { now } = draft
  const times = {
    createdAt: now,
    updatedAt: now,
    serial: now * 1000 + bead.serial,
    closedAt: isClosed(bead) ? now : null,
  }
  draft.insert(bead.updatedAt === 0 ? revise(bead, times) : bead)
}

export interface Adoption {
  /** One for each arrival. */
  readonly fates: ReadonlyArray<Fate>
  /** The beads that `tieUp` must be given, once all have been adopted. */
  readonly unfinished: ReadonlyArray<string>
}

export const adopt = (draft: Draft, arrivals: ReadonlyArray<Arrival>): Adoption => {
  const stored = draft.findAll(arrivals.map(({ id }) => id))
  const due = arrivals.filter((arrival, at) => !stored[at] || fateOf(stored[at], arrival) === "updated")
  const records = draft.findAll(due.map(({ id }) => awaitedId(id))).filter((record) => record !== undefined)
  const waiterIds = new Set(records.flatMap(({ id }) => findOwn<Array<string>>(draft, id)!.state))
  const waiters = draft.findAll([...waiterIds]).filter((bead) => bead?.details.loose !== undefined) as Array<Bead>
  const replaced = due.flatMap(({ id }) => draft.find(id) ?? [])
  loadNeighbours(draft, [...replaced, ...waiters, ...records], "needs")
  loadNeighbours(draft, [...replaced, ...records], "dependents")
  loadTargets(draft, [...due.flatMap(linksOf), ...waiters.flatMap(({ details }) => details.loose!)])

  const written = new Map<string, Arrival>()
  const fates = arrivals.map((arrival) => {
    const bead = draft.find(arrival.id)
    const fate = fateOf(bead, arrival)
    if (fate === "unchanged" || fate === "kept") return fate
    const content = bead?.updatedAt === arrival.updatedAt ? supplemented(bead, arrival)! : arrival
    if (bead) replace(draft, bead, content)
    else insert(draft, content)
    written.set(arrival.id, content)
    return fate
  })
  for (const [id, arrival] of written) connect(draft, id, linksOf(arrival), true)
  for (const { id, details, parked } of waiters)
    if (!written.has(id)) connect(draft, id, details.loose!, parked !== null)
  for (const { id } of records) draft.erase(id)
  settle(draft)
  return { fates, unfinished: arrivals.flatMap(({ id }) => (draft.get(id).details.loose ? id : [])) }
}

/** Links the loose edges of these beads to whatever has come since. Gives how many are still loose. */
export const tieUp = (draft: Draft, ids: ReadonlyArray<string>): number => {
  const beads = draft.findAll([...new Set(ids)]).filter((bead) => bead?.details.loose !== undefined) as Array<Bead>
  loadNeighbours(draft, beads, "needs")
  loadTargets(
    draft,
    beads.flatMap(({ details }) => details.loose!),
  )
  const missing = new Map<string, Array<string>>()
  for (const { id, details } of beads) {
    for (const to of targetsOf(details.loose!).filter((to) => !draft.find(to))) {
      if (!missing.has(to)) missing.set(to, [])
      missing.get(to)!.push(id)
    }
  }
  draft.findAll([...missing.keys()].map(awaitedId))
  for (const { id, details } of beads) connect(draft, id, details.loose!, false)
  for (const [to, sources] of missing) {
    const known = findOwn<Array<string>>(draft, awaitedId(to))?.state ?? []
    const state = [...new Set([...known, ...sources])]
    if (state.length > known.length) putOwn(draft, AWAITED, { id: awaitedId(to), state, alarm: null })
  }
  return [...missing.values()].flat().length
}
