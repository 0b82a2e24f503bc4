// Reading a Beads database over the MySQL protocol, in one read-only transaction.
import { type Connection, createConnection } from "mysql2/promise"
import { StoreError } from "../../base/errors.ts"
import { Address } from "../sql/address.ts"
import { beadLine, type BeadsRow, configLines } from "./beads-rows.ts"

const PAGE = 500
const TIMEOUT_MS = 120_000

const select = async (connection: Connection, sql: string, values: Array<string> = []): Promise<Array<BeadsRow>> => {
  const [rows, columns] = await connection.execute({ sql, timeout: TIMEOUT_MS }, values)
  // Beads keeps its times in UTC.
  const times = columns.filter(({ columnType }) => columnType === DATETIME || columnType === TIMESTAMP)
  for (const row of rows as Array<Record<string, unknown>>)
    for (const { name } of times) if (typeof row[name] === "string") row[name] = `${row[name].replace(" ", "T")}Z`
  return rows as Array<BeadsRow>
}

const [TIMESTAMP, DATETIME] = [7, 12]

async function* readTable(
  connection: Connection,
  tables: ReadonlySet<string>,
  table: string,
  prefix: string,
): AsyncIterable<string> {
  for (let after = ""; tables.has(table);) {
    const rows = await select(connection, `SELECT * FROM ${table} WHERE id > ? ORDER BY id LIMIT ${PAGE}`, [after])
    if (rows.length === 0) return
    const range = [after, (after = String(rows.at(-1)!["id"]))]
    const byBead = async (name: string, order: string): Promise<Map<unknown, Array<BeadsRow>>> => {
      const groups = new Map<unknown, Array<BeadsRow>>(rows.map(({ id }) => [id, []]))
      const sql = `SELECT * FROM ${prefix}${name} WHERE issue_id > ? AND issue_id <= ? ORDER BY ${order}`
      if (tables.has(prefix + name))
        for (const row of await select(connection, sql, range)) groups.get(row["issue_id"])?.push(row)
      return groups
    }
    const labels = await byBead("labels", "label")
    const edges = await byBead("dependencies", "created_at")
    const comments = await byBead("comments", "created_at, id")
    for (const row of rows) {
      const { id } = row
      yield beadLine(row, { labels: labels.get(id)!, dependencies: edges.get(id)!, comments: comments.get(id)! })
    }
  }
}

export async function* readBeadsDatabase(url: string): AsyncIterable<string> {
  const address = new Address(url)
  let connection: Connection | undefined
  try {
    const values = { dateStrings: true, jsonStrings: true, supportBigNumbers: true }
    connection = await createConnection({ uri: url, charset: "utf8mb4", ...values })
    // The query that is under way fails too.
    connection.on("error", () => {})
    // At this level, every read sees what the first one saw.
    await connection.query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    await connection.query("START TRANSACTION READ ONLY")
    const [names] = await connection.query({ sql: "SHOW TABLES", rowsAsArray: true })
    const tables = new Set((names as unknown as Array<[string]>).flat())
    if (!tables.has("issues")) throw new StoreError(`${address.name} is not a Beads database: it has no issues table.`)
    yield* readTable(connection, tables, "issues", "")
    yield* readTable(connection, tables, "wisps", "wisp_")
    if (tables.has("config")) yield* configLines(await select(connection, "SELECT * FROM config"))
  } catch (error) {
    if (error instanceof StoreError) throw error
    throw new StoreError(address.failure(error, false).message.replace("The store", "The Beads database"))
  } finally {
    await connection?.end().catch(() => connection?.destroy())
  }
}
