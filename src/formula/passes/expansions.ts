// Replaces a step with an expansion formula's template: by the step's own `expand`, or by a rule under `compose`.
import type { Formula } from "../formula.ts"
import { globMatcher } from "../glob.ts"
import { COUNTER, finish, mapValues, own, substitute } from "../placeholders.ts"
import type { Vars } from "../plan.ts"
import { follow } from "../references.ts"
import { type Place, under } from "../report.ts"
import { allSteps, asGroup, asRemoved, mapNeeds, mapSteps, type Step, type Steps, withChildren } from "../step.ts"
import { defaultsOf, faultOf } from "../variables.ts"
import { bind, type Binding, lookupIn } from "./bind.ts"
import { decideEarly, isWanted } from "./conditions.ts"
import { badValue, type Context, scopeOf } from "./context.ts"
import { passNeedsDown } from "./entries.ts"
import { applyLoops } from "./loops.ts"
import { leastOfTemplate } from "./size.ts"

export type Target = Pick<Step, "at" | "id" | "name" | "title" | "description" | "vars">

interface Request {
  readonly at: Place
  readonly with: string
  readonly vars?: Vars | undefined
}

const fillIds = (steps: Steps, fill: (id: string) => string, fillName: (name: string) => string): Steps =>
  mapSteps(steps, (step) => ({
    ...mapNeeds(step, fill),
    id: fill(step.id),
    name: fillName(step.name),
    loop: step.loop && { ...step.loop, body: fillIds(step.loop.body, fill, fillName) },
  }))

/** The expansion's variables: its defaults, under the values given. A run's value serves for one that has neither. */
const valuesFor = (context: Context, expansion: Formula, target: Target, given: Vars): Vars => {
  const values = { ...defaultsOf(expansion), ...given }
  if (context.purpose === "show") return values
  const inherited: Array<[string, string]> = []
  for (const variable of expansion.vars.values()) {
    const { name, required, at } = variable
    const value = own(values, name) ?? scopeOf(context, target)(name)
    const fault = value && faultOf(variable, finish(value).replace(COUNTER, "1"))
    // No item's value can mend a default, so even a trial reports that.
    if (fault && value === variable.default) context.report.error(at, fault)
    else if (fault) badValue(context, at, fault)
    if (value === undefined && required)
      context.report.error(at, `variable "${name}" of "${expansion.name}" is required, and "${target.name}" gives none`)
    if (value !== undefined && !Object.hasOwn(values, name)) inherited.push([name, value])
  }
  return inherited.length > 0 ? { ...values, ...Object.fromEntries(inherited) } : values
}

/** A copy of the template for one target. Values in `given` that came from users must be sealed. */
export const instantiate = (context: Context, expansion: Formula, target: Target, given: Vars): Steps => {
  const { budget } = context
  budget.foresee(target.at, leastOfTemplate(context.bundle, expansion))
  budget.steps(target.at, allSteps(expansion.template).length)
  const { id, title, description = "" } = target
  const binding: Binding = {
    vars: valuesFor(context, expansion, target, given),
    builtIn: { target: id, "target.id": id, "target.title": title, "target.description": description },
    outer: target.vars,
  }
  const lookup = lookupIn(binding)
  const named = fillIds(
    expansion.template,
    (text) => substitute(text, budget.text(target.at, text)(lookup)),
    (text) => substitute(text, (name) => (name === "target" || name === "target.id" ? target.name : lookup(name))),
  )
  return named.map((step) => bind(context, step, binding))
}

const expand = (context: Context, step: Step, request: Request, depth: number): Step => {
  if (!isWanted(context, step)) return asRemoved(step)
  const { bundle, budget } = context
  budget.depth(request.at, depth)
  const resolve = (text: string) => substitute(text, budget.text(request.at, text)(scopeOf(context, step)))
  const name = finish(resolve(request.with))
  if (context.purpose === "trial" && name.includes("{")) return asRemoved(step)
  const expansion = follow(bundle, { role: "expansion", name, at: request.at })
  budget.steps(request.at, -1)
  const copy = decideEarly(context, instantiate(context, expansion, step, mapValues(request.vars ?? {}, resolve)))
  const members = applyExpand(context, applyLoops(context, passNeedsDown(context, step, copy), depth + 1), depth + 1)
  return asGroup(step, "expansion", [...members, ...step.children.map(asRemoved)])
}

export const applyExpand = (context: Context, steps: Steps, depth: number): Steps =>
  steps.map((step) =>
    step.expand
      ? expand(context, step, { with: step.expand, vars: step.expand_vars, at: under(step.at, "expand") }, depth)
      : withChildren(step, (children) => applyExpand(context, children, step.group === "loop" ? depth : depth + 1)),
  )

export const applyCompose = (context: Context, steps: Steps): Steps => {
  const { formula, report } = context
  if (formula.expand.length + formula.map.length === 0) return steps
  // A template may keep its target's id, and that step is not expanded a second time.
  const done = new Set<string>()
  const compose = (step: Step, rule: Request, depth: number): Step => {
    done.add(step.id)
    const group = expand(context, step, rule, depth)
    return { ...group, exit: group.children.findLast((member) => member.group !== "removed")?.id }
  }

  // The last rule for a target wins, so a formula can override its parent's. A rule may name a step that another made.
  const rules = new Map(formula.expand.map((rule) => [rule.target, rule]))
  const expandTargets = (list: Steps, depth: number): Steps =>
    list.map((step) => {
      const rule = step.group || done.has(step.id) ? undefined : rules.get(step.id)
      return withChildren(rule ? compose(step, rule, depth) : step, (inner) => expandTargets(inner, depth + 1))
    })
  const expanded = expandTargets(steps, 1)

  const all = allSteps(expanded)
  const removed = new Set(all.flatMap((step) => (step.group === "removed" ? [step.id] : [])))
  const present = all.flatMap((step) => (step.group ? [] : [step.id]))
  for (const { target, at } of rules.values()) {
    if (done.has(target) || removed.has(target)) continue
    report.error(under(at, "target"), `compose.expand: there is no step "${target}".${report.suggest(target, present)}`)
  }

  return formula.map.reduce((mapped, rule) => {
    const matches = globMatcher(rule.select)
    const expandMatches = (list: Steps, depth: number): Steps =>
      list.map((step) =>
        !step.group && !done.has(step.id) && matches(step.id)
          ? compose(step, rule, depth)
          : withChildren(step, (inner) => expandMatches(inner, depth + 1)),
      )
    return expandMatches(mapped, 1)
  }, expanded)
}
