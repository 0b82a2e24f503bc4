// Where a formula order's formula comes from, and who gets it.
import { dirname, join } from "node:path"
import { findAgent, rigOf, type Roster } from "../config/agents.ts"
import type { City, Place } from "../config/city.ts"
import type { Request } from "../formulas/launch.ts"
import type { Order, OrderAction } from "./order.ts"

export type FormulaAction = Extract<OrderAction, { kind: "formula" }>

export const locateFormula = (
  city: City,
  roster: Roster,
  order: Order,
  { formula, pool }: FormulaAction,
): { readonly place: Place; readonly wanted: Omit<Request, "vars"> } => {
  const agent = pool === undefined ? undefined : findAgent(roster, pool, order.rig?.name)
  const rig = (agent && rigOf(city, agent)) ?? city.rigs.find(({ name }) => name === order.rig?.name)
  const fallbacks = [join(dirname(dirname(order.source)), "formulas")]
  return { place: { city, rig }, wanted: { formula, agent, roster, fallbacks } }
}
