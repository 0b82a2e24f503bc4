// What is kept however old it is.
import type { Bead } from "../bead.ts"
import { kindOf } from "./policy.ts"

/** Of each formula's ephemeral runs. So an order that seldom fires still has a history. */
const LATEST_KEPT = 10

/** Gives a function that takes closed heads, and holds back the latest ephemeral runs of each formula so far. */
export const sparingLatest = (): ((head: Bead) => Array<Bead>) => {
  const latest = new Map<string, Array<Bead>>()
  return (head) => {
    if (kindOf(head) !== "ephemeral" || head.step!.owner !== undefined) return [head]
    const { name } = head.step!
    const kept = [...(latest.get(name) ?? []), head].sort((a, b) => b.serial - a.serial)
    latest.set(name, kept)
    return kept.splice(LATEST_KEPT)
  }
}
