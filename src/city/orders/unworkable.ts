// Orders that are well written, but whose every firing would fail.
import { isGcError } from "../../base/errors.ts"
import { readRoster, type Roster } from "../config/agents.ts"
import type { City } from "../config/city.ts"
import { loadFormula } from "../formulas/load.ts"
import { type FormulaAction, locateFormula } from "./formula.ts"
import type { Order } from "./order.ts"

export interface Flaw {
  /** The key of `[order]` that it is reported at. */
  readonly key: string
  readonly reason: string
}

/** Gives the function that finds an order's flaw. It reads a formula once, however many orders start it. */
export const flawFinder = (city: City): ((order: Order) => Flaw | undefined) => {
  let roster: Roster | undefined
  const loaded = new Set<string>()
  const inFormula = (order: Order, action: FormulaAction): Flaw | undefined => {
    let key = "pool"
    try {
      const { place, wanted } = locateFormula(city, (roster ??= readRoster(city)), order, action)
      const identity = JSON.stringify([place.rig?.name, wanted.formula, wanted.fallbacks])
      key = "formula"
      if (!loaded.has(identity)) loadFormula(place, wanted.formula, wanted)
      return void loaded.add(identity)
    } catch (error) {
      if (!isGcError(error)) throw error
      return { key, reason: error.message }
    }
  }
  return (order) => {
    const { trigger, params, action } = order
    const required = Object.keys(params).filter((name) => params[name])
    if (required.length > 0 && trigger.kind !== "manual" && trigger.kind !== "webhook")
      return { key: "params", reason: `it requires ${required.join(", ")}, which only gc order run can give` }
    return action.kind === "formula" ? inFormula(order, action) : undefined
  }
}
