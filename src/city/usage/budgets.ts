// The budgets that a city sets, and which of them its usage has reached. It is all pure.
import { DAY_MS, dayAt, type Tally, type Totals } from "../../engine/usage.ts"
import type { Roster } from "../config/agents.ts"
import { Settings } from "../config/settings.ts"
import type { Hold } from "./holds.ts"
import { type Prices, readPrices, sumOf } from "./prices.ts"

interface Budget {
  readonly tokens: number | undefined
  readonly usd: number | undefined
}

export interface Budgets {
  readonly prices: Prices
  readonly run: Budget | undefined
  readonly day: Budget | undefined
  /** For a day, by address. */
  readonly agents: ReadonlyMap<string, Budget>
}

const budgetIn = (settings: Settings, prefix: string, inherited?: Budget): Budget | undefined => {
  const [tokens, usd] = (["tokens", "usd"] as const).map((unit) => {
    const key = `${prefix}_${unit}`
    const value = settings.setter(key)?.number(key) ?? inherited?.[unit]
    return value !== undefined && value <= 0 ? settings.setter(key)!.fail(key, "must be above zero") : value
  })
  return (tokens ?? usd) === undefined ? undefined : { tokens, usd }
}

export const readBudgets = (roster: Roster): Budgets => {
  const table = new Settings(roster.city.files).within("budget")
  const shared = budgetIn(table, "agent")
  const agents = roster.agents.flatMap(({ address, settings }) => {
    const budget = budgetIn(settings, "budget", shared)
    return budget ? [[address, budget] as const] : []
  })
  return {
    prices: readPrices(roster),
    run: budgetIn(table, "run"),
    day: budgetIn(table, "day"),
    agents: new Map(agents),
  }
}

export const hasBudgets = ({ run, day, agents }: Budgets): boolean => Boolean(run ?? day) || agents.size > 0

/** Words to follow the name of whoever has it. Usage with no price could be any amount, so it reaches a money budget. */
const breachOf = (budget: Budget | undefined, tally: Tally, prices: Prices, per: string): string | undefined => {
  const { tokens, usd, unpricedModels } = sumOf(tally, prices)
  if (tokens >= (budget?.tokens ?? Infinity)) return `has reached its budget of ${budget!.tokens} tokens${per}`
  if (budget?.usd === undefined) return undefined
  const money = `its budget of $${budget.usd}${per}`
  if (usd >= budget.usd) return `has reached ${money}`
  return unpricedModels[0] && `may have reached ${money}, since ${unpricedModels[0]} has no price in [[pricing]]`
}

/** `runs` are the tallies of the open runs to consider. */
export const holdsFor = (
  { prices, run, day, agents }: Budgets,
  totals: Totals,
  runs: ReadonlyMap<string, Tally>,
  now: number,
): Array<Hold> => {
  const today = new Map(totals.day === dayAt(now) ? totals.daily : [])
  const hold = (scope: Hold["scope"], name: string, budget: Budget | undefined, tally: Tally = []): Array<Hold> => {
    const breach = breachOf(budget, tally, prices, scope === "run" ? "" : " a day")
    const who = { day: "the city", agent: name, run: `run ${name}` }[scope]
    const until = scope === "run" ? undefined : (dayAt(now) + 1) * DAY_MS
    return breach ? [{ scope, name, why: `${who} ${breach}`, until }] : []
  }
  return [
    ...hold("day", "", day, [...today.values()].flat()),
    ...[...agents].flatMap(([name, budget]) => hold("agent", name, budget, today.get(name))),
    ...[...runs].flatMap(([id, tally]) => hold("run", id, run, tally)),
  ]
}
