// Works out what waits for what. Each slot gets a vertex for its start and one for its end, with its work between them,
// so that needing a step, a loop or a removed step is always the same thing: an edge to its end.
import { Key } from "../../base/keys.ts"
import { type Report, under } from "../report.ts"
import { needsOf } from "../step.ts"
import { isInside, type Slot } from "./layout.ts"
import { isScopeBody, Names } from "./names.ts"

export interface Vertex {
  readonly slot: Slot
  /** A joint only passes on what it waits for. The others become steps of the plan. */
  readonly role: "joint" | "gate" | "step" | "fanout"
  readonly waits: Array<Vertex>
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
  /** Past its gate. */
  readonly open: Vertex
  /** Its own work, and then its fan-out. A group has none. */
  readonly work: ReadonlyArray<Vertex>
  readonly end: Vertex
  /** Whether it waits for, or is awaited by, something else inside its `outer`. */
  follows: boolean
  isFollowed: boolean
}

const spanOf = (slot: Slot, vertices: Array<Vertex>): Span => {
  const add = (role: Vertex["role"], waits: Array<Vertex>): Vertex =>
    vertices[vertices.push({ slot, role, waits }) - 1]!
  const { gate, group, on_complete, children } = slot.step
  const start = add("joint", [])
  const open = gate ? add("joint", [start, add("gate", [start])]) : start
  const work = group ? [] : [add("step", [open])]
  if (on_complete) work.push(add("fanout", [...work]))
  // A removed step ends as it starts, which keeps the steps on either side of it in order.
  const closing = group === "removed" ? [open] : [...work]
  const end =
    closing.length === 1 && children.length === 0 ? closing[0]! : { slot, role: "joint" as const, waits: closing }
  return { start, open, work, end, follows: false, isFollowed: false }
}

/** A check's body is a list of its own, so a need that crosses its edge is moved to the check. */
const inOneList = (from: Slot, to: Slot): readonly [Slot, Slot] => {
  for (let target = to; ; target = target.check!)
    for (let source: Slot | undefined = from; source; source = source.check)
      if (source.check === target.check) return [source, target]
}

const connect = (spans: ReadonlyMap<Slot, Span>, needing: Slot, needed: Slot): void => {
  const [from, to] = inOneList(needing, needed)
  const [source, target] = [spans.get(from)!, spans.get(to)!]
  if (to !== needed && from === to) return
  // A parent that needs its child holds up only its own work, and a child that needs its parent waits only for that.
  if (isInside(to, from)) source.work[0]?.waits.push(target.end)
  else if (isInside(from, to)) source.start.waits.push(...target.work)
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
  if (!body && !isFragment && !slot.check) {
    const problem = `${Key.scopeRef} names "${name}", which is no step with ${Key.kind} = "scope".`
    report.error(
      under(at, "metadata", Key.scopeRef),
      `step "${id}": ${problem}${report.suggest(name, names.idsBesides(name))}`,
    )
  }
  const applies = body && body !== slot && !body.step.group && body.check === slot.check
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
  const spans = new Map(slots.map((slot) => [slot, spanOf(slot, vertices)]))
  const names = new Names(slots)
  const memberships = new Map<Slot, Membership>()

  for (const slot of slots) {
    const { step } = slot
    const isRemoved = step.group === "removed"
    for (const [id, ...key] of isRemoved && loosened.has(step.id) ? [] : needsOf(step)) {
      const needed = names.needed(slot, id)
      if (needed) connect(spans, slot, needed)
      else if (!isRemoved) {
        const hint = report.suggest(id, names.idsBesides(id))
        report.error(under(step.at, ...key), `step "${step.id}" needs "${id}", which does not exist.${hint}`)
      }
    }
    const membership = membershipOf(slot, names, options)
    if (membership) memberships.set(slot, membership)
  }

  for (const [slot, span] of spans) {
    const outer = slot.outer === slot.check ? undefined : spans.get(slot.outer!)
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
