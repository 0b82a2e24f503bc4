import { type Step, type Steps, withChildren } from "../step.ts"
import type { Context } from "./context.ts"

type Needs = Pick<Step, "at" | "needs" | "depends_on">

/** Gives what a group needs to those of its members that wait for no other member. */
export const passNeedsDown = (context: Context, group: Needs, members: Steps): Steps => {
  const count = group.needs.length + group.depends_on.length
  if (count === 0) return members
  const present = new Set(members.filter((member) => member.group !== "removed").map(({ id }) => id))
  return members.map((member) => {
    if ([...member.needs, ...member.depends_on].some((id) => present.has(id))) return member
    context.budget.needs(group.at, count)
    return {
      ...(member.group ? withChildren(member, (inner) => passNeedsDown(context, group, inner)) : member),
      needs: [...group.needs, ...member.needs],
      depends_on: [...group.depends_on, ...member.depends_on],
    }
  })
}
