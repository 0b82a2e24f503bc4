// Looking after one store: finding damage, measuring it and giving back its free space.
import { existsSync, statSync } from "node:fs"
import { StoreError } from "../../base/errors.ts"
import type { Size, StoreKind } from "../../city/storage/stores.ts"
import type { Database } from "../sql/database.ts"
import { codeOf, connect, whenFree } from "../sqlite/driver.ts"
import { TABLES } from "./tables.ts"

const NAMES = [...TABLES.map(({ statement }) => statement.table), "gc_jobs", "gc_workers"]

/** Whether SQLite has refused a file for what is in it, and not for a lock or a permission. */
export const isDamage = (error: unknown): error is StoreError =>
  error instanceof StoreError && /^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error.cause))

interface Care {
  /** What the database itself finds wrong with its pages. */
  faults(database: Database): Promise<Array<string>>
  size(database: Database): Promise<Size>
  compact(database: Database): Promise<void>
}

const bytesOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.size ?? 0

const CARE: Readonly<Record<StoreKind, Care>> = {
  sqlite: {
    faults: async (database) =>
      (await database.rows("PRAGMA integrity_check(20)")).map(String).filter((line) => line !== "ok"),
    async size(database) {
      const [row] = await database.rows(
        "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size",
      )
      return { bytes: bytesOf(database.name) + bytesOf(`${database.name}-wal`), freeBytes: Number(row![0]) }
    },
    async compact({ name }) {
      const handle = await whenFree(name, () => connect(name))
      await whenFree(name, () => handle.exec("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")).finally(() => handle.close())
    },
  },
  postgres: {
    // It has no such command, short of an extension. It reports a bad page to whoever reads one.
    async faults(database) {
      for (const table of NAMES) await database.rows(`SELECT sum(length(t::text)) FROM ${table} t`)
      return []
    },
    async size(database) {
      const [row] = await database.rows(
        "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE schemaname IN ('gascity', 'gascity_queue')",
      )
      return { bytes: Number(row![0]), freeBytes: undefined }
    },
    async compact(database) {
      for (const table of NAMES) await database.rows(`VACUUM (ANALYZE) ${table}`)
    },
  },
  mysql: {
    faults: (database) => complaintsOf(database, "CHECK"),
    async size(database) {
      const [row] = await database.rows(
        "SELECT sum(data_length + index_length + data_free), sum(data_free) FROM information_schema.tables WHERE table_schema = DATABASE() AND left(table_name, 3) = 'gc_'",
      )
      return { bytes: Number(row![0]), freeBytes: Number(row![1]) }
    },
    async compact(database) {
      const [complaint] = await complaintsOf(database, "OPTIMIZE")
      if (complaint) throw new StoreError(`${database.name} could not be compacted: ${complaint}`)
    },
  },
}

/** These statements succeed whatever they find, and give their errors as rows. */
const complaintsOf = async (database: Database, verb: "CHECK" | "OPTIMIZE"): Promise<Array<string>> =>
  (await database.rows(`${verb} TABLE ${NAMES.join(", ")}`))
    .filter(([, , type]) => /^error$/i.test(String(type)))
    .map(([table, , , text]) => `${table}: ${text}`)

const lacks = (table: string, key: string, value: string): string =>
  `NOT EXISTS (SELECT 1 FROM ${table} o WHERE o.${key} = t.${value})`

/** Each is one statement, and so sees one moment of a store that is in use. */
const DANGLING: ReadonlyArray<readonly [what: string, id: string, from: string]> = [
  [
    "bead(s) belong to a run that has no root",
    "id",
    `gc_beads t WHERE run_id IS NOT NULL AND ${lacks("gc_beads", "id", "run_id")}`,
  ],
  ["run(s) have lost their formula", "id", `gc_runs t WHERE ${lacks("gc_recipes", "hash", "recipe")}`],
  ["edge(s) lead to a missing bead", "to_id", `gc_edges t WHERE ${lacks("gc_beads", "id", "to_id")}`],
  ["edge(s) come from a missing bead", "from_id", `gc_edges t WHERE ${lacks("gc_beads", "id", "from_id")}`],
]

export const careOf = (kind: StoreKind): Care => CARE[kind]

/** It reads the whole store. */
export const faultsIn = async (database: Database, kind: StoreKind): Promise<Array<string>> => {
  const faults = await CARE[kind].faults(database)
  if (faults.length > 0) return faults
  for (const [what, id, from] of DANGLING) {
    const [count, first] = (await database.rows(`SELECT count(*), min(t.${id}) FROM ${from}`))[0]!
    if (Number(count) > 0) faults.push(`${count} ${what}, such as ${first}`)
  }
  return faults
}

/**
 * The last connection to close folds a write-ahead log into its file, even if it only read. One that is read-only
 * cannot, so holding one open keeps a crashed writer's files as they are. The result closes it.
 */
export const holdLog = async (file: string): Promise<() => void> => {
  if (!existsSync(file) || !existsSync(`${file}-wal`)) return () => {}
  const handle = await whenFree(file, () => connect(file, { readonly: true }))
  await whenFree(file, () => handle.pragma("schema_version")).catch(() => {})
  return () => void handle.close()
}
