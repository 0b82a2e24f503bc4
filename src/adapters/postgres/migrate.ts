import type { Pool, PoolClient } from "pg"
import type { Access } from "../sql/database.ts"
import { migrationsFrom, needsMigration, VERSION_QUERY } from "../sql/migrations.ts"
import { borrow } from "./borrow.ts"
import { query, type Queryable } from "./client.ts"
import { DIALECT, qualify, QUEUE_SCHEMA, SCHEMA } from "./dialect.ts"
import { RANGE_ROUTINES, ROUTINE } from "./routine.ts"

/** Compressing a commit's events takes longer than writing them. */
const UNCOMPRESSED = "ALTER TABLE gc_events ALTER body SET STORAGE EXTERNAL"

const versionOf = async (client: Queryable): Promise<number> => {
  // A query on the catalog sees what has just committed, where to_regclass may go by this session's cache.
  const found = await query(client, "SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = ?", [
    SCHEMA,
    "gc_migrations",
  ])
  return found.length === 0 ? 0 : (((await query(client, VERSION_QUERY))[0]![0] as number | null) ?? 0)
}

/** graphile-worker migrates in transactions of its own. Here they become savepoints, so that all is one transaction. */
const migrateQueue = async (client: PoolClient): Promise<void> => {
  const { installSchema, migrate } = await import("graphile-worker/dist/migrate.js")
  const { queueOptions } = await import("./graphile.ts")
  const nested: Record<string, string> = {
    begin: "SAVEPOINT queue",
    commit: "RELEASE queue",
    rollback: "ROLLBACK TO queue",
  }
  const run = (sql: string, values?: Array<unknown>): Promise<unknown> =>
    client.query(typeof sql === "string" ? (nested[sql] ?? sql) : sql, values)
  const [options, inside] = [queueOptions(), { query: run } as PoolClient]
  await installSchema(options, { ctx: options, client: inside, postgresVersion: 0, scratchpad: {} })
  await migrate(options, inside)
  // Each add_jobs draws a task id, and uses it only for a task that is new. A busy store would run out of them.
  await client.query(`ALTER TABLE ${QUEUE_SCHEMA}._private_tasks ALTER id SET CYCLE`)
  // It turns row security on with no policy, which would hide every job from any role but the tables' owner.
  for (const table of ["jobs", "job_queues", "tasks"])
    await client.query(`ALTER TABLE ${QUEUE_SCHEMA}._private_${table} DISABLE ROW LEVEL SECURITY`)
}

/** Brings the store up to date, in one transaction, if `access` allows. False if there is no store. */
export const prepareStore = async (pool: Pool, name: string, access: Access): Promise<boolean> => {
  const found = await versionOf(pool)
  if (!needsMigration(name, found, access)) return found > 0
  const { client, release } = await borrow(pool)
  try {
    await client.query(`BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('${SCHEMA}'))`)
    const version = await versionOf(client)
    if (needsMigration(name, version, access)) {
      await migrateQueue(client)
      const statements = [
        `CREATE SCHEMA IF NOT EXISTS ${SCHEMA}`,
        ...migrationsFrom(version, DIALECT),
        UNCOMPRESSED,
        ROUTINE,
        ...RANGE_ROUTINES,
      ]
      await client.query(statements.map(qualify).join(";\n"))
    }
    await client.query("COMMIT")
    release(false)
    return true
  } catch (error) {
    release(true)
    throw error
  }
}
