import type { Pool } from "mysql2/promise"
import { StoreError } from "../../base/errors.ts"
import { sha256 } from "../../base/ids.ts"
import type { Access, Dialect, Row } from "../sql/database.ts"
import { migrationsFrom, needsMigration, VERSION_QUERY } from "../sql/migrations.ts"
import { type Client, errnoOf, query } from "./client.ts"

const NO_SUCH_TABLE = 1146
/** The table, column or index exists. */
const DONE_ALREADY = new Set<number | undefined>([1050, 1060, 1061])

const versionOf = (client: Client): Promise<number> =>
  query(client, VERSION_QUERY).then(
    (rows) => (rows[0]![0] as number | null) ?? 0,
    (error: unknown) => (errnoOf(error) === NO_SUCH_TABLE ? 0 : Promise.reject(error)),
  )

/**
 * Brings the store up to date, if `access` allows. False if there is no store. MySQL commits each change to a table
 * by itself, so an interrupted migration is run again from its start, passing over what it has done.
 */
export const prepareStore = async (
  pool: Pool,
  dialect: Dialect,
  name: string,
  database: string,
  access: Access,
): Promise<boolean> => {
  const found = await versionOf(pool)
  if (!needsMigration(name, found, access)) return found > 0
  const client = await pool.getConnection()
  try {
    const [[locked]] = (await query(client, "SELECT GET_LOCK(?, 100)", [
      `gascity-${sha256(database).slice(0, 32)}`,
    ])) as [Row]
    if (locked !== 1) throw new StoreError(`Another process has been upgrading ${name} for a long time.`)
    const version = await versionOf(client)
    for (const statement of needsMigration(name, version, access) ? migrationsFrom(version, dialect) : []) {
      await client
        .query(statement)
        .catch((error: unknown) => (DONE_ALREADY.has(errnoOf(error)) ? undefined : Promise.reject(error)))
    }
    return true
  } finally {
    // The lock goes with the connection.
    client.destroy()
  }
}
