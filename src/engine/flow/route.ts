import { Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { didYouMean } from "../../base/suggest.ts"
import type { PlanStep } from "../../formula/plan.ts"
import type { Bead } from "../bead.ts"
import { type Route, type Routes, type Run } from "../run.ts"

/** Where a step goes: to the agent in its `gc.run_target`, else where its surroundings go. */
export const routeOf = (
  routes: Routes | undefined,
  inherited: Route | undefined,
  step: PlanStep,
): Route | undefined => {
  const name = step.metadata[Key.runTarget]?.trim()
  if (!name) return inherited
  if (!routes) return { target: name }
  if (Object.hasOwn(routes.agents, name)) return routes.agents[name]
  const hint = didYouMean(name, Object.keys(routes.agents))
  throw new Refusal("not_found", `Step "${step.ref}" is routed to "${name}", which is not an agent.${hint}`)
}

/** Refuses now what would be refused when these steps are made. A target that an item fills is not known yet. */
export const checkRoutes = (routes: Routes | undefined, steps: ReadonlyArray<PlanStep>): void => {
  for (const step of steps) {
    if (!step.metadata[Key.runTarget]?.includes("{")) routeOf(routes, undefined, step)
    if ("body" in step.action) checkRoutes(routes, step.action.body ?? [])
  }
}

/** The route that a control keeps for the beads that it makes. */
export const inheritedRoute = (run: Run, control: Bead): Route | undefined => {
  const target = control.metadata[Key.executionRoutedTo]
  const { routes } = run.settings
  if (target === undefined || target === routes?.fallback?.target) return routes?.fallback
  return routes && Object.hasOwn(routes.agents, target) ? routes.agents[target] : { target }
}
