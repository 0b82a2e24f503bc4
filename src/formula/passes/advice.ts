// Adds steps before and after those that a rule's glob matches.
import type { Formula } from "../formula.ts"
import { globMatcher } from "../glob.ts"
import { own, substitute } from "../placeholders.ts"
import { follow } from "../references.ts"
import type { Place } from "../report.ts"
import { mapSteps, type Step, type Steps } from "../step.ts"
import type { Context } from "./context.ts"

type Written = NonNullable<Formula["advice"][number]["before"]>

const advise = ({ budget }: Context, written: Written, at: Place, target: Step): Step => {
  const fill = (text: string, id = target.id): string => {
    const lookup = (name: string) => own({ "step.id": id, "step.title": target.title }, name)
    return substitute(text, budget.text(at, text)(lookup))
  }
  budget.steps(at, 1)
  return {
    at,
    id: fill(written.id),
    name: fill(written.id, target.name),
    title: fill(written.title || written.id),
    description: written.description && fill(written.description),
    type: written.type,
    needs: [],
    depends_on: [],
    children: [],
    vars: target.vars,
  }
}

export const applyAdvice = (context: Context, steps: Steps, advice: Formula["advice"]): Steps => {
  if (advice.length === 0) return steps
  const rules = advice.map((rule) => ({ ...rule, matches: globMatcher(rule.target) }))
  return mapSteps(steps, (step) => {
    const matching = step.group ? [] : rules.filter(({ matches }) => matches(step.id))
    const side = (key: "before" | "after") =>
      matching.flatMap((rule) =>
        [rule[key] ?? [], rule.around?.[key] ?? []].flat().map((written) => advise(context, written, rule.at, step)),
      )
    return [...side("before"), step, ...side("after")].map((link, index, chain) =>
      index === 0 ? link : { ...link, needs: [...link.needs, chain[index - 1]!.id] },
    )
  })
}

/** Each aspect also advises the steps that earlier ones added. */
export const applyAspects = (context: Context, steps: Steps): Steps =>
  context.formula.aspects.reduce(
    (advised, aspect) => applyAdvice(context, advised, follow(context.bundle, { role: "aspect", ...aspect }).advice),
    steps,
  )
