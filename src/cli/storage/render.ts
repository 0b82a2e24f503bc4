import type { Counts, StoreInfo } from "../../city/storage/stores.ts"

const KINDS = { sqlite: "SQLite", postgres: "PostgreSQL", mysql: "MySQL" }

export const describeStore = ({ name, kind, exists }: StoreInfo): string =>
  `${name} (${KINDS[kind]}${exists ? "" : ", not made yet"})`

export const describeCounts = ({ beads, edges, runs, jobs, events }: Counts): string =>
  `${beads} bead(s), ${edges} edge(s), ${runs} run(s), ${jobs} job(s), ${events} event(s)`
