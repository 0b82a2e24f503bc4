// Unrolls each loop into `<loop>.iter<N>.<step>`, one iteration after another.
// An `until` loop gets only its first, which the engine repeats.
import { counterAt, finish, substitute } from "../placeholders.ts"
import type { Vars } from "../plan.ts"
import { parseRange } from "../range.ts"
import { under } from "../report.ts"
import {
  allSteps,
  asGroup,
  asRemoved,
  idsOf,
  type Loop,
  mapNeeds,
  mapSteps,
  type Step,
  type Steps,
  withChildren,
} from "../step.ts"
import { bind } from "./bind.ts"
import { isWanted } from "./conditions.ts"
import { badValue, type Context, scopeOf } from "./context.ts"
import { passNeedsDown } from "./entries.ts"
import { leastSteps } from "./size.ts"

const boundsOf = (context: Context, step: Step, { range, count = 1 }: Loop): { first: number; count: number } => {
  if (!range) return { first: 1, count }
  const paid = context.budget.text(step.at, range)
  const bounds = parseRange(finish(substitute(range, paid(scopeOf(context, step)))))
  if ("count" in bounds) return bounds
  badValue(context, under(step.at, "loop", "range"), `step "${step.id}": loop.range "${range}" ${bounds.fault}`)
  return { first: 1, count: 1 }
}

const idsIn = (body: Steps): ReadonlySet<string> => new Set(allSteps(body).flatMap(idsOf))

/** Redirects needs, also from within inner loops, where an id of their own hides an outer one. */
const redirect = (steps: Steps, target: (id: string) => string): Steps =>
  mapSteps(steps, (step) => {
    if (!step.loop) return mapNeeds(step, target)
    const hidden = idsIn(step.loop.body)
    const body = redirect(step.loop.body, (id) => (hidden.has(id) ? id : target(id)))
    return { ...mapNeeds(step, target), loop: { ...step.loop, body } }
  })

/** An expansion in the body gets the loop's value as one of its variables. */
const handToExpansions = (steps: Steps, vars: Vars, direct: boolean): Steps =>
  steps.map((step) => ({
    ...withChildren(step, (children) => handToExpansions(children, vars, false)),
    expand_vars: direct || step.expand ? { ...vars, ...step.expand_vars } : step.expand_vars,
    loop: step.loop && { ...step.loop, body: handToExpansions(step.loop.body, vars, false) },
  }))

/** The first or last step of an iteration, looking into the loops that it starts or ends with. */
const edgeOf = (steps: Steps, end: 0 | -1): Step => {
  const step = steps.at(end)!
  return step.group && step.group !== "removed" ? edgeOf(step.children, end) : step
}

const changeFirst = ([first, ...rest]: Steps, change: (step: Step) => Step): Steps => [
  first === edgeOf([first!], 0) ? change(first) : withChildren(first!, (inner) => changeFirst(inner, change)),
  ...rest,
]

const unroll = (context: Context, step: Step, loop: Loop, depth: number): Step => {
  const { bundle, budget } = context
  const at = under(step.at, "loop")
  const { first, count } = boundsOf(context, step, loop)
  const scope = scopeOf(context, step)
  const size = allSteps(loop.body).length
  budget.depth(at, depth)
  budget.steps(at, -1)
  budget.foresee(at, count * leastSteps(bundle, loop.body, (name) => (name === loop.var ? undefined : scope(name))))

  const counter = loop.until && loop.var && context.purpose !== "show" ? counterAt(depth) : undefined
  const local = idsIn(loop.body)
  const iterations: Array<Step> = []
  for (let index = 0; index < count; index++) {
    budget.steps(at, size)
    const id = `${step.id}.iter${index + 1}`
    const vars = loop.var ? { [loop.var]: counter ?? String(first + index) } : {}
    const renamed = mapSteps(loop.body, (inner) => ({ ...inner, id: `${id}.${inner.id}` }))
    let body = redirect(renamed, (need) => (local.has(need) ? `${id}.${need}` : need))
    body = body.map((inner) => bind(context, inner, { vars, outer: step.vars }))
    if (loop.var) body = handToExpansions(body, vars, true)
    const previous = iterations.at(-1)
    body = applyLoops(context, previous ? body : passNeedsDown(context, step, body), depth + 1)
    if (previous) {
      const last = edgeOf(previous.children, -1).id
      body = changeFirst(body, (inner) => ({ ...inner, needs: [...inner.needs, last] }))
    }
    if (loop.until) {
      const label = `loop:${JSON.stringify({ max: loop.max, until: loop.until })}`
      body = changeFirst(body, (inner) => ({ ...inner, tags: [...(inner.tags ?? []), label] }))
    }
    const needs = previous ? [previous.id] : []
    iterations.push({ id, name: step.name, title: "", at, needs, depends_on: [], group: "iteration", children: body })
  }
  const group = asGroup(step, "loop", [...iterations, ...step.children.map(asRemoved)])
  if (!loop.until) return group
  const condition = substitute(loop.until, (name) => (name === loop.var ? (counter ?? "1") : undefined))
  return { ...group, description: step.description, until: { condition, max: loop.max!, counter } }
}

export const applyLoops = (context: Context, steps: Steps, depth: number): Steps =>
  steps.map((step) => {
    if (!step.loop) return withChildren(step, (children) => applyLoops(context, children, depth + 1))
    return isWanted(context, step) ? unroll(context, step, step.loop, depth) : asRemoved(step)
  })
