import type { Dialect } from "../sql/database.ts"

export const SCHEMA = "gascity"
/** graphile-worker's tables. An application's own graphile-worker has others, so neither sees the other's jobs. */
export const QUEUE_SCHEMA = "gascity_queue"

/** As an array of unknown length the list is looked up in an index, even in a table that has no statistics yet. */
const inList = (column: string): string => `${column} = ANY (ARRAY(SELECT jsonb_array_elements_text(?::jsonb)))`

export const DIALECT: Dialect = {
  types: { key: 'text COLLATE "C"', text: "text", int: "bigint" },
  counter: "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
  // Room on the page lets a root's counts be updated without touching any index.
  table: { compact: "", churning: " WITH (fillfactor = 70)", plain: "" },
  whereSet: (column) => ` WHERE ${column} IS NOT NULL`,
  inList,
  inRuns: (table, column) => `${table}_by_${column}(?::jsonb) t`,
  contains: (column) => `strpos(${column}, ?) > 0`,
  upsert: (key, columns) =>
    `ON CONFLICT (${key}) DO UPDATE SET ${columns.map((name) => `${name} = excluded.${name}`).join(", ")}`,
  now: "(extract(epoch FROM clock_timestamp()) * 1000)::bigint",
  lock: `SELECT id, rev FROM gc_beads WHERE ${inList("id")} ORDER BY id FOR NO KEY UPDATE`,
  singleWriter: false,
}

/** Names the schema of each table. The search path is not ours to set, on an application's pool or behind a pooler. */
export const qualify = (sql: string): string => sql.replaceAll(/(?<!INDEX )\bgc_(?=\w)/g, `${SCHEMA}.gc_`)

const translated = new Map<string, string>()

/** A portable query as PostgreSQL's. */
export const translate = (sql: string): string => {
  let text = translated.get(sql)
  if (text === undefined) {
    let count = 0
    translated.set(sql, (text = qualify(sql).replaceAll("?", () => `$${++count}`)))
  }
  return text
}
