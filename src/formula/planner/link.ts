// Orders the steps of a plan, and gives each its complete list of needs.
import { LIMITS } from "../../base/limits.ts"
import { describeCycle, order } from "../order.ts"
import type { Context } from "../passes/context.ts"
import type { When } from "../plan.ts"
import { type Report, under } from "../report.ts"
import { FANOUT_SUFFIX, type Steps } from "../step.ts"
import { buildGraph, type Graph, scopeAround, type Vertex } from "./graph.ts"
import { isInside, layOut, localId, refOf, type Slot } from "./layout.ts"

export interface Linked {
  readonly slot: Slot
  readonly role: Exclude<Vertex["role"], "joint">
  readonly ref: string
  readonly subjects: Vertex["subjects"]
  readonly needs: ReadonlyArray<string>
  readonly when: When
  readonly scope: string | undefined
  readonly teardownOf: string | undefined
}

/** The refs that the engine makes for the rounds and items of the step before the match. */
const ROUND = /\.(attempt|iteration|item)\.\d+(?=\.|$)/
const ROUND_MAKER = { attempt: "retry", iteration: "check", item: "on_complete" } as const

/** Whether it is added before a step to hold that back. */
const isHold = (role: Vertex["role"]): boolean => role === "gate" || role === "await"

const refAt = ({ slot, role }: Vertex): string =>
  isHold(role) ? `${slot.prefix}${role}-${localId(slot)}` : refOf(slot) + (role === "fanout" ? FANOUT_SUFFIX : "")

/**
 * Waiting for a parent's children, or through a removed step, is the compiler's addition, and must not be what
 * makes a cycle. Where it would, that step is loosened to mean only what its author wrote.
 */
const sortGraph = (context: Context, steps: Steps, isFragment: boolean): Graph => {
  const { report } = context
  for (const loosened = new Set<string>(); ;) {
    const graph = buildGraph(layOut(steps, loosened), { loosened, isFragment, report })
    const ordering = order(graph.vertices, ({ waits }) => waits)
    if ("sorted" in ordering) return { ...graph, vertices: ordering.sorted }
    const culprit = ordering.cycle.find(({ slot: { step, isParent } }) => {
      return (step.group === "removed" || isParent) && !loosened.has(step.id)
    })?.slot.step
    if (!culprit || loosened.size >= LIMITS.nesting) {
      const work = ordering.cycle.filter(({ slot }) => !slot.step.group)
      const path = work.length > 0 ? work : ordering.cycle
      report.error(path[0]!.slot.step.at, describeCycle([...new Set(path.map(refAt))]))
      return { ...graph, vertices: [] }
    }
    loosened.add(culprit.id)
    if (!culprit.group)
      report.warn(
        culprit.at,
        `step "${culprit.id}" is ordered apart from its children, which would otherwise form a cycle`,
      )
  }
}

/** A group's or parent's `when` goes to the steps that it starts with. The rest follow those as usual. */
const whenAt = ({ slot, role }: Vertex, needs: ReadonlyArray<Vertex>): When => {
  const from = slot.whenFrom
  if (!from || role === "fanout") return "passed"
  const follows = from !== slot && needs.some((need) => !isHold(need.role) && isInside(need.slot, from))
  if (follows) return "passed"
  // After a cancel, children may never close.
  return role === "await" && from.step.when === "finally" ? "always" : from.step.when!
}

const checkRefs = (linked: ReadonlyArray<Linked>, report: Report): void => {
  const lists = new Map<Slot | undefined, Map<string, Slot>>()
  const clash = ({ slot, ref }: Linked) =>
    report.error(under(slot.step.at, "id"), `step "${slot.step.id}": the name "${ref}" is taken. Choose another id.`)
  for (const item of linked) {
    const refs = lists.get(item.slot.repeater) ?? lists.set(item.slot.repeater, new Map()).get(item.slot.repeater)!
    if (refs.has(item.ref)) clash(item)
    refs.set(item.ref, item.slot)
  }
  for (const item of linked) {
    const round = ROUND.exec(item.ref)
    const owner = round && lists.get(item.slot.repeater)!.get(item.ref.slice(0, round.index))
    if (owner?.step[ROUND_MAKER[round![1] as keyof typeof ROUND_MAKER]]) clash(item)
  }
}

export const link = (context: Context, steps: Steps, isFragment: boolean): ReadonlyArray<Linked> => {
  const { vertices, memberships } = sortGraph(context, steps, isFragment)
  const behind = new Map<Vertex, ReadonlyArray<Vertex>>()
  const resolve = (vertex: Vertex) => behind.get(vertex) ?? [vertex]
  const linked: Array<Linked> = []
  for (const vertex of vertices) {
    const { slot, role, waits } = vertex
    const parts = waits.map(resolve)
    const shared = parts.length === 1
    if (role !== "joint" || !shared)
      context.budget.needs(
        slot.step.at,
        parts.reduce((sum, part) => sum + part.length, 0),
      )
    const needs = shared ? parts[0]! : parts.length === 0 ? [] : [...new Set(parts.flat())]
    if (role === "joint") {
      behind.set(vertex, needs)
      continue
    }
    const membership = memberships.get(slot)
    const tearsDown = membership?.isTeardown && role !== "fanout"
    const scope = scopeAround(memberships, slot)
    linked.push({
      slot,
      role,
      ref: refAt(vertex),
      subjects: vertex.subjects,
      needs: needs.map(refAt),
      when: tearsDown ? "always" : whenAt(vertex, needs),
      scope: scope && refOf(scope),
      teardownOf: tearsDown && role !== "await" ? refOf(membership.body) : undefined,
    })
  }
  checkRefs(linked, context.report)
  return linked
}
