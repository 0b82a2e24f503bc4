// What `gc costs` shows. It reads the totals and the latest accounts, whatever the size of the store.
import type * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { ownOf, readOwn } from "../../engine/own.ts"
import { withStore } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { accountOf, dayAt, NO_TOTALS, type Tallies, type Tally, TOTALS, type Totals } from "../../engine/usage.ts"
import { type Prices, type Sum, sumOf } from "./prices.ts"

export type Grouping = "run" | "formula" | "agent" | "today"

export interface Report {
  /** The name is empty for what belongs to none. */
  readonly rows: ReadonlyArray<Sum & { readonly name: string }>
  readonly total: Sum
}

/** With `runs`, only those. Otherwise the total is of all runs, and the rows are of the latest. */
export const readCosts = (
  by: Grouping,
  runs: ReadonlyArray<string>,
  prices: Prices,
  now: number,
): Effect.Effect<Report, GcError, Store> =>
  withStore(async (store) => {
    const totals = (await readOwn<Totals>(store, TOTALS))?.state ?? NO_TOTALS
    const accounts = async (ids: ReadonlyArray<string>): Promise<Tallies> => {
      const found = new Map(
        (ids.length > 0 ? await store.beads(ids.map(accountOf)) : []).map((bead) => [bead.id, bead]),
      )
      return ids.flatMap((id) =>
        found.has(accountOf(id)) ? [[id, ownOf<Tally>(found.get(accountOf(id))!).state] as const] : [],
      )
    }
    const named = {
      formula: totals.formulas,
      agent: totals.agents,
      today: totals.day === dayAt(now) ? totals.daily : [],
    }
    const isAll = by === "run" && runs.length === 0
    const tallies: Tallies = isAll
      ? [...(await accounts(totals.recent)), ["", totals.loose]]
      : by === "run"
        ? await accounts([...new Set(runs)])
        : named[by].toSorted(([a], [b]) => (a < b ? -1 : 1))
    return {
      rows: tallies.flatMap(([name, tally]) => (tally.length > 0 ? { name, ...sumOf(tally, prices) } : [])),
      total: sumOf(
        (isAll ? totals.formulas : tallies).flatMap(([, tally]) => tally),
        prices,
      ),
    }
  })
