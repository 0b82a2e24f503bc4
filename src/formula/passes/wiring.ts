// `compose.branch` adds needs, and `compose.gate` adds a label.
import { type Place, under } from "../report.ts"
import { allSteps, mapSteps, type Steps, withChildren } from "../step.ts"
import type { Context } from "./context.ts"
import { passNeedsDown } from "./entries.ts"

export const applyWiring = (context: Context, steps: Steps): Steps => {
  const { formula, report } = context
  if (formula.branch.length + formula.gate.length === 0) return steps
  const additions = new Map(
    allSteps(steps).map(({ id }) => [id, { needs: [] as Array<string>, tags: [] as Array<string> }]),
  )
  const find = (id: string, at: Place) => {
    if (!additions.has(id))
      report.error(at, `compose: step "${id}" does not exist.${report.suggest(id, additions.keys())}`)
    return additions.get(id)
  }

  for (const { from, steps: branches, join, at } of formula.branch) {
    const [start, end] = [find(from, under(at, "from")), find(join, under(at, "join"))]
    for (const [index, id] of branches.entries()) {
      const branch = find(id, under(at, "steps", index))
      if (start) branch?.needs.push(from)
      if (branch) end?.needs.push(id)
    }
  }
  for (const { before, condition, at } of formula.gate)
    find(before, under(at, "before"))?.tags.push(`gate:${JSON.stringify({ condition })}`)

  return mapSteps(steps, (step) => {
    const { needs, tags } = additions.get(step.id)!
    const added = { at: step.at, needs, depends_on: [] }
    return {
      ...(step.group ? withChildren(step, (members) => passNeedsDown(context, added, members)) : step),
      needs: [...new Set([...step.needs, ...needs])],
      tags: [...new Set([...(step.tags ?? []), ...tags])],
    }
  })
}
