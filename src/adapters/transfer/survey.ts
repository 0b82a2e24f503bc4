// What a store holds, and who is working on it. Nothing here writes.
import { setTimeout as sleep } from "node:timers/promises"
import { sha256 } from "../../base/ids.ts"
import type { Counts, StoreInfo, StoreKind } from "../../city/storage/stores.ts"
import type { OpenStore } from "../open.ts"
import { Address } from "../sql/address.ts"
import { MEMORY } from "../sqlite/open.ts"
import { TABLES } from "./tables.ts"

export interface Census {
  readonly counts: Counts
  /** Changes with every commit, since each adds something or raises a revision. */
  readonly stamp: string
}

const TOTALS = [
  ...TABLES.map(({ statement, weight }) => `${weight ? `sum(${weight})` : "count(*)"} FROM ${statement.table}`),
  "sum(rev) FROM gc_beads",
  "max(serial) FROM gc_beads",
]

export const census = async ({ database, queue }: OpenStore): Promise<Census> => {
  const [row] = await database.rows(`SELECT ${TOTALS.map((total) => `(SELECT ${total})`).join(", ")}`)
  // Servers give a sum as a decimal's text, and the sum of nothing is null.
  const totals = row!.map(Number)
  const parts = Object.fromEntries(TABLES.map(({ part }, at) => [part, totals[at]!]))
  return { counts: { ...parts, jobs: await queue.size() } as Counts, stamp: sha256(totals.join(" ")) }
}

export const isEmpty = ({ counts }: Census): boolean => Object.values(counts).every((count) => count === 0)

/** On a server, a worker is dead only once its lock has been seen free for a moment. */
const SECOND_LOOK_MS = 500

/** A silent worker counts, since it may yet wake and write. */
export const liveWorkers = async ({ database, queue }: OpenStore): Promise<Array<string>> => {
  const look = async (): Promise<Array<string>> =>
    (await queue.peers("", false)).filter(({ state }) => state !== "dead").map(({ id }) => id)
  const seen = await look()
  return seen.length === 0 || database.dialect.singleWriter ? seen : sleep(SECOND_LOOK_MS).then(look)
}

export const kindOf = (store: string): StoreKind =>
  /^postgres(ql)?:/i.test(store) ? "postgres" : /^(mysql|mariadb):/i.test(store) ? "mysql" : "sqlite"

export const infoOf = (store: string, { database }: OpenStore): StoreInfo => {
  const kind = kindOf(store)
  const exists = database.name !== MEMORY
  return { name: exists ? database.name : kind === "sqlite" ? store : new Address(store).name, kind, exists }
}
