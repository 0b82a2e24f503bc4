// Adds steps before and after those that a rule's glob matches.
import type { Formula } from "../formula.ts"
import { globMatcher } from "../glob.ts"
import { own, substitute } from "../placeholders.ts"
import { follow } from "../references.ts"
import type { Place } from "../report.ts"
import { allSteps, mapSteps, type Step, type Steps, toSteps } from "../step.ts"
import type { Context } from "./context.ts"

type Written = NonNullable<Formula["advice"][number]["before"]>

const advise = ({ budget }: Context, written: Written, at: Place, target: Step): Step => {
  const fill = (text: string, id = target.id): string => {
    const lookup = (name: string) => own({ "step.id": id, "step.title": target.title }, name)
    return substitute(text, budget.text(at, text)(lookup))
  }
  const { id, title, description, type } = written
  const texts = { id: fill(id), title: fill(title || id), description: description && fill(description) }
  return { ...toSteps([{ ...texts, type }], at)[0]!, at, name: fill(id, target.name), vars: target.vars }
}

export const applyAdvice = (context: Context, steps: Steps, advice: Formula["advice"]): Steps => {
  if (advice.length === 0) return steps
  const rules = advice.map(({ at, target, before, after, around }) => {
    const sides = {
      before: [before ?? [], around?.before ?? []].flat(),
      after: [after ?? [], around?.after ?? []].flat(),
    }
    return { at, ...sides, size: sides.before.length + sides.after.length, matches: globMatcher(target) }
  })
  const rulesFor = (step: Step) => (step.group ? [] : rules.filter(({ matches }) => matches(step.id)))
  const added = allSteps(steps).reduce((sum, step) => rulesFor(step).reduce((more, { size }) => more + size, sum), 0)
  context.budget.steps(advice[0]!.at, added)
  return mapSteps(steps, (step) => {
    const matching = rulesFor(step)
    if (matching.length === 0) return step
    const side = (key: "before" | "after") =>
      matching.flatMap((rule) => rule[key].map((written) => advise(context, written, rule.at, step)))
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
