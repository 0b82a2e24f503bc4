import { StoreError } from "../../base/errors.ts"
import { type Access, type Dialect } from "./database.ts"

/** The store's format. A store at version N has had the first N applied. */
const MIGRATIONS: ReadonlyArray<(dialect: Dialect) => ReadonlyArray<string>> = [
  ({ types: { key, text, int }, counter, table: { compact, churning, plain }, whereSet, singleWriter }) => [
    `CREATE TABLE gc_beads (
      id ${key} NOT NULL PRIMARY KEY,
      run_id ${key},
      serial ${int} NOT NULL,
      created_at ${int} NOT NULL,
      rev ${int} NOT NULL,
      stage ${key} NOT NULL,
      blockers ${int} NOT NULL,
      upsets ${int} NOT NULL,
      pending ${int} NOT NULL,
      failures ${int} NOT NULL,
      size ${int} NOT NULL,
      status ${key} NOT NULL,
      phase ${key},
      route ${key} NOT NULL,
      task ${key},
      holder ${key},
      epoch ${int} NOT NULL,
      lost ${int} NOT NULL,
      reruns ${int} NOT NULL,
      updated_at ${int} NOT NULL,
      closed_at ${int},
      defer_until ${int},
      alarm ${int},
      parked ${key},
      priority ${int} NOT NULL,
      type ${text} NOT NULL,
      assignee ${text} NOT NULL,
      title ${text} NOT NULL,
      labels ${text},
      details ${text},
      step ${text},
      metadata ${text} NOT NULL,
      notes ${text} NOT NULL,
      description ${text} NOT NULL
    )${churning}`,
    // With the id, SQLite passes over other rigs' beads without reading their rows.
    `CREATE INDEX gc_beads_live ON gc_beads (phase, route, priority, serial${singleWriter ? ", id" : ""})${whereSet("phase")}`,
    // A step with no assignee or label is in neither. A server would open both for every write all the same.
    ...(singleWriter
      ? [
          "CREATE INDEX gc_beads_assigned ON gc_beads (assignee, phase, priority, serial) WHERE assignee <> ''",
          "CREATE INDEX gc_beads_labelled ON gc_beads (phase, priority, serial, labels) WHERE labels IS NOT NULL",
        ]
      : []),
    `CREATE TABLE gc_edges (
      to_id ${key} NOT NULL,
      from_id ${key} NOT NULL,
      type ${key} NOT NULL,
      PRIMARY KEY (to_id, from_id, type)
    )${compact}`,
    `CREATE INDEX gc_edges_from ON gc_edges (from_id)`,
    `CREATE TABLE gc_recipes (hash ${key} NOT NULL PRIMARY KEY, formulas ${text} NOT NULL)${plain}`,
    `CREATE TABLE gc_runs (
      id ${key} NOT NULL PRIMARY KEY,
      formula ${text} NOT NULL,
      recipe ${key} NOT NULL,
      start_key ${text},
      started_at ${int} NOT NULL,
      serial ${int} NOT NULL,
      key_mark ${int} NOT NULL,
      formula_mark ${int} NOT NULL,
      tier ${int} NOT NULL,
      settings ${text} NOT NULL,
      input ${text}
    )${plain}`,
    `CREATE INDEX gc_runs_started ON gc_runs (started_at, serial, key_mark, formula_mark, tier)`,
    `CREATE TABLE gc_events (
      id ${counter},
      last_seq ${int},
      latest ${int},
      size ${int} NOT NULL,
      at ${int} NOT NULL,
      notable ${int} NOT NULL,
      token ${key},
      body ${text} NOT NULL
    )${plain}`,
    `CREATE INDEX gc_events_seq ON gc_events (last_seq, id)`,
    `CREATE UNIQUE INDEX gc_events_token ON gc_events (token)${whereSet("token")}`,
    `CREATE TABLE gc_jobs (
      subject ${key} NOT NULL PRIMARY KEY,
      task ${key} NOT NULL,
      skill ${text} NOT NULL,
      family ${key} NOT NULL,
      priority ${int} NOT NULL,
      serial ${int} NOT NULL,
      run_at ${int} NOT NULL
    )${compact}`,
    `CREATE INDEX gc_jobs_due ON gc_jobs (run_at, priority, serial)`,
    `CREATE INDEX gc_jobs_task ON gc_jobs (task, run_at, priority, serial)`,
    `CREATE TABLE gc_workers (id ${key} NOT NULL PRIMARY KEY, seen_at ${int} NOT NULL, lease_until ${int} NOT NULL, skills ${text})${plain}`,
    // One row, in a store that is or was filled by `gc storage migrate`.
    `CREATE TABLE gc_copy (id ${int} NOT NULL PRIMARY KEY, source ${text} NOT NULL, stamp ${key} NOT NULL, proven ${int} NOT NULL)${plain}`,
  ],
]

export const VERSION_QUERY = "SELECT max(version) FROM gc_migrations"

/** Whether to migrate a store that is at `version`, which is 0 if there is none. Refuses one that cannot be used. */
export const needsMigration = (store: string, version: number, access: Access): boolean => {
  if (version > MIGRATIONS.length) {
    throw new StoreError(
      `${store} has format ${version}, from a newer gascity-ts; this one reads up to ${MIGRATIONS.length}. Upgrade to open it.`,
    )
  }
  if (version === MIGRATIONS.length || (version === 0 && access !== "create")) return false
  if (access === "read")
    throw new StoreError(`${store} has an older format. Any command that writes to it will upgrade it.`)
  return true
}

/** The statements that bring a store from `version` up to date. */
export const migrationsFrom = (version: number, dialect: Dialect): Array<string> => [
  `CREATE TABLE IF NOT EXISTS gc_migrations (version ${dialect.types.int} NOT NULL PRIMARY KEY)${dialect.table.plain}`,
  ...MIGRATIONS.slice(version).flatMap((migration, index) => [
    ...migration(dialect),
    `INSERT INTO gc_migrations (version) VALUES (${version + index + 1})`,
  ]),
]
