// A commit is one call of one function: one round trip, with plans that the server keeps. It holds no decisions.
import type { Batch, Column, Statement } from "../sql/database.ts"
import { storableJson } from "../sql/json-text.ts"
import { namesOf, STATEMENTS } from "../sql/statements.ts"
import { QUEUE_SCHEMA } from "./dialect.ts"

export const CHANNEL = "gascity"

const NAMES = new Map<Statement, string>(Object.entries(STATEMENTS).map(([name, statement]) => [statement, name]))

const cell = ({ type }: Column, index: number): string =>
  type === "int" ? `(r ->> ${index})::bigint` : `r ->> ${index}`

const sqlOf = (statement: Statement): string => {
  const { kind, table, columns, where } = statement
  const rows = "jsonb_array_elements(part) r"
  const matches = where
    .map((column, index) => `t.${column.name} = ${cell(column, columns.length + index)}`)
    .join(" AND ")
  if (kind === "delete") return `DELETE FROM ${table} t USING ${rows} WHERE ${matches};`
  if (kind === "update") {
    const assignments = columns.map((column, index) => `${column.name} = ${cell(column, index)}`).join(", ")
    return `UPDATE ${table} t SET ${assignments} FROM ${rows} WHERE ${matches};
      GET DIAGNOSTICS changed = ROW_COUNT;
      IF changed <> jsonb_array_length(part) THEN RAISE unique_violation; END IF;`
  }
  const ending =
    kind === "insertIfAbsent"
      ? " ON CONFLICT DO NOTHING"
      : statement === STATEMENTS.enqueue
        ? " WHERE r ->> 6 <> '0'"
        : ""
  return `INSERT INTO ${table} (${namesOf(statement)}) SELECT ${columns.map(cell).join(", ")} FROM ${rows}${ending};`
}

/**
 * Jobs that are due at once go to graphile-worker. It orders them by `run_at`, so that holds the serial, set back 50
 * years so that no clock's error can put it in the future. Its own `remove_job` would leave a fetched job behind.
 */
const QUEUE_SQL = new Map<Statement, string>([
  [
    STATEMENTS.dequeue,
    `DELETE FROM ${QUEUE_SCHEMA}._private_jobs j USING jsonb_array_elements(part) r WHERE j.key = r ->> 0;`,
  ],
  [
    STATEMENTS.enqueue,
    `specs := ARRAY(
      SELECT (r ->> 1, r::json, NULL, timestamptz '1920-01-01 00:00+00' + (r ->> 5)::bigint * interval '1 microsecond',
        NULL, r ->> 0, (r ->> 4)::int, ARRAY[r ->> 2])::${QUEUE_SCHEMA}.job_spec
      FROM jsonb_array_elements(part) r WHERE r ->> 6 = '0');
    IF cardinality(specs) > 0 THEN PERFORM ${QUEUE_SCHEMA}.add_jobs(specs); END IF;`,
  ],
])

/** Settings for plans that are kept. Tables start empty, and a plan that scans one would stay as it grew. */
export const BY_INDEX: ReadonlyArray<string> = [
  ...["enable_seqscan", "enable_hashjoin", "enable_mergejoin", "enable_bitmapscan", "jit"].map(
    (name) => `SET ${name} = off`,
  ),
  "SET plan_cache_mode = force_generic_plan",
]

/** PL/pgSQL sets each expression up again in every transaction, so a step's commit passes over the others in one test. */
const USUAL: ReadonlyArray<Statement> = [STATEMENTS.setCounts, STATEMENTS.setState, STATEMENTS.addEvents]
const OTHERS = [...NAMES.keys()].filter((statement) => !USUAL.includes(statement))

const blockOf = (statement: Statement): string => `part := batch -> '${NAMES.get(statement)}';
  IF part IS NOT NULL THEN
    ${sqlOf(statement)}
    ${QUEUE_SQL.get(statement) ?? ""}
  END IF;`

export const ROUTINE: string = `
CREATE OR REPLACE FUNCTION gc_commit(batch jsonb, notice text) RETURNS boolean LANGUAGE plpgsql
${BY_INDEX.join(" ")} AS $$
DECLARE
  part jsonb;
  changed bigint;
  specs ${QUEUE_SCHEMA}.job_spec[];
BEGIN
  IF batch ? 'guards' THEN
    PERFORM FROM gc_beads WHERE id = ANY (ARRAY(SELECT jsonb_array_elements_text(batch -> 'guards'))) ORDER BY id FOR NO KEY UPDATE;
  END IF;
  ${USUAL.map(blockOf).join("\n")}
  IF batch ?| ARRAY[${OTHERS.map((statement) => `'${NAMES.get(statement)}'`).join(", ")}] THEN
    ${OTHERS.map(blockOf).join("\n")}
  END IF;
  IF notice IS NOT NULL THEN PERFORM pg_notify('${CHANNEL}', notice); END IF;
  RETURN true;
EXCEPTION WHEN unique_violation THEN
  RETURN false;
END $$`

export const CALL = "SELECT gc_commit(?, ?)"

export const argumentOf = ({ guards, writes }: Batch): string => {
  const [statement, rows] = writes[0] ?? []
  // A lone guard that is the first row to be updated takes its lock by itself.
  const locksItself =
    guards.length === 1 && statement === STATEMENTS.setCounts && rows!.length === 1 && rows![0]!.at(-2) === guards[0]
  const batch: Record<string, unknown> = guards.length === 0 || locksItself ? {} : { guards }
  for (const [each, values] of writes) batch[NAMES.get(each)!] = values
  return storableJson(JSON.stringify(batch))
}

/** What the dialect's `inRuns` calls. Without these settings, a join on a range is planned as a scan of the table. */
export const RANGE_ROUTINES: ReadonlyArray<string> = [
  ["gc_beads", "id"],
  ["gc_edges", "from_id"],
  ["gc_edges", "to_id"],
].map(
  ([table, column]) => `
CREATE OR REPLACE FUNCTION ${table}_by_${column}(runs jsonb) RETURNS SETOF ${table} LANGUAGE plpgsql STABLE
${BY_INDEX.join(" ")} AS $$
BEGIN
  RETURN QUERY SELECT t.* FROM jsonb_array_elements_text(runs) r JOIN ${table} t ON t.${column} >= r.value AND t.${column} < r.value || '/';
END $$`,
)
