// Queries and batches on one connection, and what their errors mean.
import type { Connection, ResultSetHeader } from "mysql2/promise"
import type { Address } from "../sql/address.ts"
import type { Batch, Row } from "../sql/database.ts"
import { storableJson, storableText } from "../sql/json-text.ts"
import type { MysqlDialect } from "./dialect.ts"

export type Client = Pick<Connection, "execute" | "query">

/** A connection that has said nothing for this long is taken for broken. */
const TIMEOUT_MS = 120_000

/** Always prepared, so that no SQL mode can change how a value is read. Numbers go as text, which LIMIT insists on. */
export const query = async (client: Client, sql: string, params: Row = []): Promise<Array<Row>> => {
  const values = params.map((value) =>
    typeof value === "number" ? String(value) : value?.startsWith('["') ? storableJson(value) : storableText(value),
  )
  const [rows] = await client.execute({ sql, rowsAsArray: true, bigNumberStrings: false, timeout: TIMEOUT_MS }, values)
  return rows as unknown as Array<Row>
}

export const errnoOf = (error: unknown): number | undefined => {
  const { errno, sqlState } = error as { errno?: number; sqlState?: string }
  return sqlState === undefined ? undefined : errno
}

const DUPLICATE_KEY = 1062
/** Too many connections, shutdowns, lock waits, deadlocks, killed or idle sessions, a full disk, a read-only replica. */
const PASSING = new Set([
  1021, 1030, 1040, 1053, 1114, 1158, 1159, 1160, 1161, 1180, 1205, 1213, 1290, 1317, 1836, 1927, 4031,
])

export const explain = (address: Address, error: unknown): Error => {
  if (error instanceof RangeError) return error
  const errno = errnoOf(error)
  const failure = address.failure(error, errno === undefined || PASSING.has(errno))
  return /^2[23]/.test((error as { sqlState?: string }).sqlState ?? "") ? new Error(failure.message) : failure
}

/** The rows as JSON, in as many pieces as the server's packets need. */
const pieces = (rows: ReadonlyArray<Row>, mostBytes: number): Array<[json: string, count: number]> => {
  const json = storableJson(JSON.stringify(rows))
  if (json.length * 3 < mostBytes || Buffer.byteLength(json) < mostBytes) return [[json, rows.length]]
  if (rows.length === 1) throw new RangeError("A value is too large for the server's max_allowed_packet.")
  const half = rows.length >> 1
  return [...pieces(rows.slice(0, half), mostBytes), ...pieces(rows.slice(half), mostBytes)]
}

/** Applies a batch inside the open transaction. After false, that must be rolled back. */
export const apply = async (
  client: Client,
  dialect: MysqlDialect,
  packetBytes: number,
  { guards, writes }: Batch,
): Promise<boolean> => {
  if (guards.length > 0) await query(client, dialect.lock, [JSON.stringify(guards.toSorted())])
  try {
    for (const [statement, rows] of writes) {
      for (const [json, count] of pieces(rows, packetBytes - 1024)) {
        const [result] = await client.execute<ResultSetHeader>(
          { sql: dialect.textOf(statement), timeout: TIMEOUT_MS },
          [json],
        )
        // The driver asks for the rows that matched, whether or not they changed.
        if (statement.kind === "update" && result.affectedRows !== count) return false
      }
    }
    return true
  } catch (error) {
    if (errnoOf(error) === DUPLICATE_KEY) return false
    throw error
  }
}
