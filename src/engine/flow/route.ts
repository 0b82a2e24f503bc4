import { Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { didYouMean } from "../../base/suggest.ts"
import type { PlanStep } from "../../formula/plan.ts"
import type { Bead } from "../bead.ts"
import type { Route, Run } from "../run.ts"

/** Where a step goes: to the agent in its `gc.run_target`, else where its surroundings go. */
export const routeOf = (site: { run: Run; route: Route | undefined }, step: PlanStep): Route | undefined => {
  const name = step.metadata[Key.runTarget]?.trim()
  if (!name) return site.route
  const { routes } = site.run.settings
  if (!routes) return { target: name }
  if (Object.hasOwn(routes.agents, name)) return routes.agents[name]
  const hint = didYouMean(name, Object.keys(routes.agents))
  throw new Refusal("not_found", `Step "${step.ref}" is routed to "${name}", which is not an agent.${hint}`)
}

/** The route that a control keeps for the beads that it makes. */
export const inheritedRoute = (run: Run, control: Bead): Route | undefined => {
  const target = control.metadata[Key.executionRoutedTo]
  const { routes } = run.settings
  if (target === undefined || target === routes?.fallback?.target) return routes?.fallback
  return routes && Object.hasOwn(routes.agents, target) ? routes.agents[target] : { target }
}
