// Takes the groups out of the tree, and points each need of a group at the steps that it ends with.
import type { Budget } from "../budget.ts"
import { allSteps, type Step, type Steps } from "../step.ts"

export const dissolve = (tree: Steps, budget: Budget): Steps => {
  const all = allSteps(tree)
  const working = new Set(all.flatMap((step) => (step.group ? [] : [step.id])))
  // Of two groups with one id the outer comes first, and is the one that others mean.
  const groups = new Map(
    all.flatMap((step) => (step.group && step.group !== "removed" ? [[step.id, step] as const] : [])).toReversed(),
  )

  const known = new Map<Step, ReadonlyArray<string>>()
  const exitsOf = (step: Step): ReadonlyArray<string> => {
    if (!step.group) return [step.id]
    if (!known.has(step)) {
      const members = step.children.filter((member) => member.group !== "removed")
      const followed = new Set(members.flatMap((member) => [...member.needs, ...member.depends_on]))
      const isExit = ({ id }: Step) => (step.exit === undefined ? !followed.has(id) : id === step.exit)
      known.set(step, members.filter(isExit).flatMap(exitsOf))
    }
    return known.get(step)!
  }

  const flatten = (steps: Steps, within: ReadonlyArray<Step>): Steps =>
    steps.flatMap((step) => {
      if (step.group) return flatten(step.children, [...within, step])
      const redirect = (id: string): ReadonlyArray<string> => {
        const group = groups.get(id)
        if (!group || within.includes(group) || (working.has(id) && group.exit === undefined)) return [id]
        budget.needs(step.at, exitsOf(group).length)
        return exitsOf(group)
      }
      const { needs, depends_on, children } = step
      return {
        ...step,
        needs: needs.flatMap(redirect),
        depends_on: depends_on.flatMap(redirect),
        children: flatten(children, within),
      }
    })
  return flatten(tree, [])
}
