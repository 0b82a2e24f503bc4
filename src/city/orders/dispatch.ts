// Handing a firing to its order's action.
import { Refusal } from "../../base/errors.ts"
import type { Handlers, StepContext } from "../../engine/worker/handler.ts"
import type { Vars } from "../../formula/plan.ts"
import { readCity } from "../config/city.ts"
import { type Catalog, findOrder } from "./catalog.ts"
import { variableProblem } from "./environment.ts"
import type { FiringInput, Tools } from "./firing.ts"
import type { Order } from "./order.ts"
import { runCommand } from "./run-command.ts"
import { STEP, TASK } from "./schedule.ts"
import { startFormula } from "./start-formula.ts"

export const checkParams = ({ name, params, action }: Order, vars: Vars): void => {
  const missing = Object.keys(params).filter((param) => params[param] && !vars[param]?.trim())
  if (missing.length > 0)
    throw new Refusal("invalid_argument", `order "${name}" needs ${missing.map((key) => `--var ${key}=…`).join(" ")}`)
  for (const key of action.kind === "exec" ? Object.keys(vars) : []) {
    const problem = variableProblem(key)
    if (problem) throw new Refusal("invalid_argument", `${key} ${problem}`)
  }
}

/** What a queue worker needs in order to carry out firings. */
export const firingHandlers = (tools: Tools, catalogWith: (scopedName: string) => Catalog): Map<string, Handlers> => {
  const dispatch = async (given: StepContext): Promise<void> => {
    const context = given as StepContext<FiringInput>
    const catalog = catalogWith(context.input.order)
    const order = findOrder(catalog, context.input.order, undefined)
    checkParams(order, context.input.vars ?? {})
    await (order.action.kind === "exec"
      ? runCommand(tools, catalog.city, order, order.action.command, context)
      : startFormula(tools.ledger, readCity(catalog.city.path), order, order.action, context))
  }
  return new Map([[TASK, { steps: new Map([[STEP, dispatch]]), checks: new Map() }]])
}
