// Works out what waits for what. Each slot gets a vertex for its start and one for its end, with its work between them,
// so that needing a step, a loop or a removed step is always the same thing: an edge to its end.
import { Key } from "../../base/keys.ts"
import { type Report, under } from "../report.ts"
import { awaitedOf, needsOf } from "../step.ts"
import { isInside, type Slot } from "./layout.ts"
import { isScopeBody, Names } from "./names.ts"
import { awaitedBy, type SubjectSlots, testedBy } from "./subjects.ts"

export interface Vertex {
  readonly slot: Slot
  /** A joint only passes on what it waits for. The others become steps of the plan. */
  readonly role: "joint" | "await" | "gate" | "step" | "fanout"
  readonly waits: Array<Vertex>
  /** Whom an await waits for, or an `until` loop tests. */
  subjects?: SubjectSlots | undefined
}

interface Membership {
  readonly body: Slot
  readonly isTeardown: boolean
}

export interface Graph {
  readonly vertices: ReadonlyArray<Vertex>
  readonly memberships: ReadonlyMap<Slot, Membership>
}

export interface GraphOptions {
  /** Removed steps through which order is not kept. */
  readonly loosened: ReadonlySet<string>
  /** The steps of a fan-out item may name a scope of the run around them. */
  readonly isFragment: boolean
  readonly report: Report
}

interface Span {
  readonly start: Vertex
  /** Past its `waits_for` and its gate. */
  readonly open: Vertex
  /** Its own work, and then its fan-out. A group has none. */
  readonly work: ReadonlyArray<Vertex>
  readonly end: Vertex
  /** Whether it waits for, or is awaited by, something else inside its `outer`. */
  follows: boolean
  isFollowed: boolean
}

const spanOf = (slot: Slot, spawner: Slot | undefined, vertices: Array<Vertex>): Span => {
  const add = (role: Vertex["role"], waits: Array<Vertex>, subjects?: SubjectSlots): Vertex =>
    vertices[vertices.push({ slot, role, waits, subjects }) - 1]!
  const { gate, group, on_complete, children } = slot.step
  const start = add("joint", [])
  const gathered = spawner ? add("joint", [start, add("await", [start], awaitedBy(slot, spawner))]) : start
  const open = gate ? add("joint", [gathered, add("gate", [gathered])]) : gathered
  const work = group ? [] : [add("step", [open])]
  if (on_complete) work.push(add("fanout", [...work]))
  // A removed step ends as it starts, which keeps the steps on either side of it in order.
  const closing = group === "removed" ? [open] : [...work]
  const end =
    closing.length === 1 && children.length === 0 ? closing[0]! : { slot, role: "joint" as const, waits: closing }
  return { start, open, work, end, follows: false, isFollowed: false }
}

/** The body of a check or `until` loop is a list of its own, so a need that crosses its edge is moved to that step. */
const inOneList = (from: Slot, to: Slot): readonly [Slot, Slot] => {
  for (let target = to; ; target = target.repeater!)
    for (let source: Slot | undefined = from; source; source = source.repeater)
      if (source.repeater === target.repeater) return [source, target]
}

/** The step whose children it waits for. Of one that is repeated, only the step that repeats it can be seen. */
const spawnerFor = (slot: Slot, names: Names): Slot | undefined => {
  const id = slot.step.group === "removed" ? undefined : awaitedOf(slot.step)
  const named = id === undefined ? undefined : names.needed(slot, id)
  const spawner = named && inOneList(slot, named)[1]
  return spawner?.step.group === "removed" ? undefined : spawner
}

/** Whether it, or a group that handed it its needs, goes on at the first child of `needed`. */
const takesFirst = (slot: Slot | undefined, needed: Slot, names: Names): boolean =>
  slot !== undefined &&
  ((slot.step.waits_for === "any-children" && spawnerFor(slot, names) === needed) ||
    takesFirst(slot.outer, needed, names))

const connect = (spans: ReadonlyMap<Slot, Span>, needing: Slot, needed: Slot, names: Names): void => {
  const [from, to] = inOneList(needing, needed)
  const [source, target] = [spans.get(from)!, spans.get(to)!]
  if (to !== needed && from === to) return
  // A parent that needs its child holds up only its own work, and a child that needs its parent waits only for that.
  if (isInside(to, from)) source.work[0]?.waits.push(target.end)
  else if (isInside(from, to)) source.start.waits.push(...target.work)
  else if (takesFirst(from, to, names)) source.start.waits.push(target.work[0] ?? target.open)
  else {
    source.start.waits.push(target.end)
    if (from.outer && isInside(to, from.outer)) source.follows = true
    if (to.outer && isInside(from, to.outer)) target.isFollowed = true
  }
}

const membershipOf = (slot: Slot, names: Names, { isFragment, report }: GraphOptions): Membership | undefined => {
  const { id, at, metadata, group, gate } = slot.step
  const name = metadata?.[Key.scopeRef]
  if (!name || (group && !gate)) return undefined
  const body = names.scope(slot, name)
  if (!body && !isFragment && !slot.repeater) {
    const problem = `${Key.scopeRef} names "${name}", which is no step with ${Key.kind} = "scope".`
    report.error(
      under(at, "metadata", Key.scopeRef),
      `step "${id}": ${problem}${report.suggest(name, names.idsBesides(name))}`,
    )
  }
  const applies = body && body !== slot && !body.step.group && body.repeater === slot.repeater
  return applies ? { body, isTeardown: metadata[Key.scopeRole] === "teardown" && !isScopeBody(slot) } : undefined
}

/** The scope whose failure skips the step. A teardown runs after its own scope, and so belongs to the next one out. */
export const scopeAround = (memberships: Graph["memberships"], slot: Slot): Slot | undefined => {
  const membership = memberships.get(slot)
  return membership?.isTeardown ? memberships.get(membership.body)?.body : membership?.body
}

export const buildGraph = (slots: ReadonlyArray<Slot>, options: GraphOptions): Graph => {
  const { loosened, report } = options
  const vertices: Array<Vertex> = []
  const names = new Names(slots)
  const spans = new Map(slots.map((slot) => [slot, spanOf(slot, spawnerFor(slot, names), vertices)]))
  const memberships = new Map<Slot, Membership>()

  for (const slot of slots) {
    const { step } = slot
    const isRemoved = step.group === "removed"
    for (const [id, ...key] of isRemoved && loosened.has(step.id) ? [] : needsOf(step)) {
      const needed = names.needed(slot, id)
      if (needed) connect(spans, slot, needed, names)
      else if (!isRemoved) {
        const hint = report.suggest(id, names.idsBesides(id))
        report.error(under(step.at, ...key), `step "${step.id}" needs "${id}", which does not exist.${hint}`)
      }
    }
    if (step.until) {
      const { listed, spawners } = (spans.get(slot)!.work[0]!.subjects = testedBy(slot, names, report))
      for (const tested of [...listed.flat(), ...spawners]) connect(spans, slot, tested, names)
    }
    const membership = membershipOf(slot, names, options)
    if (membership) memberships.set(slot, membership)
  }

  for (const [slot, span] of spans) {
    const outer = slot.outer === slot.repeater ? undefined : spans.get(slot.outer!)
    if (outer && !span.follows) span.start.waits.push(outer.open)
    if (outer && !span.isFollowed) outer.end.waits.push(span.end)
    const membership = memberships.get(slot)
    if (!membership) continue
    if (membership.isTeardown) span.start.waits.push(spans.get(membership.body)!.work[0]!)
    const scope = scopeAround(memberships, slot)
    if (scope) spans.get(scope)!.work[0]!.waits.push(...span.work)
  }
  return { vertices, memberships }
}
