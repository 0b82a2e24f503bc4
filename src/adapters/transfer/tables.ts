// The tables that are copied, and reading them in pages. Jobs follow from beads, and workers belong to their store.
import type { Part } from "../../city/storage/stores.ts"
import type { Reader, Row, Statement } from "../sql/database.ts"
import { namesOf, STATEMENTS } from "../sql/statements.ts"

export interface Table {
  readonly part: Part
  /** Adds rows. Its columns are the ones that are read. */
  readonly statement: Statement
  /** Every kind of store sorts these alike, byte by byte. Rows are copied in this order, so the last is a bookmark. */
  readonly key: ReadonlyArray<string>
  /** Which rows count, if not all. */
  readonly only?: string
  /** The column that says how many things a row stands for, if not one. */
  readonly weight?: string
}

export const TABLES: ReadonlyArray<Table> = [
  { part: "recipes", statement: STATEMENTS.addRecipe, key: ["hash"] },
  { part: "runs", statement: STATEMENTS.addRun, key: ["id"] },
  { part: "beads", statement: STATEMENTS.addBead, key: ["id"] },
  { part: "edges", statement: STATEMENTS.link, key: ["to_id", "from_id", "type"] },
  // A row with no events only records a commit's token, and shares its number with the row before it.
  {
    part: "events",
    statement: STATEMENTS.addEvents,
    key: ["last_seq"],
    only: "size > 0 AND last_seq IS NOT NULL",
    weight: "size",
  },
]

const PAGE_ROWS = 1000
/** A page passes this only if it is a single row. */
const PAGE_BYTES = 2 * 2 ** 20

export const positionOf = ({ statement }: Table, column: string): number =>
  statement.columns.findIndex(({ name }) => name === column)

export const keyOf = (table: Table, row: Row): Row => table.key.map((column) => row[positionOf(table, column)]!)

export const weigh = (table: Table, rows: ReadonlyArray<Row>): number =>
  table.weight ? rows.reduce((sum, row) => sum + Number(row[positionOf(table, table.weight!)]), 0) : rows.length

const select = (
  database: Reader,
  { statement, key, only }: Table,
  what: string,
  after: Row | undefined,
  limit: number,
): Promise<Array<Row>> => {
  const list = key.join(", ")
  // MariaDB uses no index for a comparison of rows, so the first column narrows the search by itself.
  const beyond = after && `${key[0]} >= ? AND (${list}) > (${key.map(() => "?").join(", ")})`
  const where = [only, beyond].filter(Boolean).join(" AND ")
  const sql = `SELECT ${what} FROM ${statement.table} ${where && `WHERE ${where}`} ORDER BY ${list} LIMIT ?`
  return database.rows(sql, [...(after ? [after[0]!, ...after] : []), limit])
}

export const rowsAfter = (database: Reader, table: Table, after: Row | undefined, limit: number): Promise<Array<Row>> =>
  select(database, table, namesOf(table.statement), after, limit)

export const lastKey = async (database: Reader, { statement, key, only }: Table): Promise<Row | undefined> => {
  const order = key.map((column) => `${column} DESC`).join(", ")
  const where = only ? `WHERE ${only}` : ""
  return (await database.rows(`SELECT ${key.join(", ")} FROM ${statement.table} ${where} ORDER BY ${order} LIMIT 1`))[0]
}

/** How many of these rows go in each page. */
const pageLengths = (sizes: ReadonlyArray<number>): Array<number> => {
  const lengths: Array<number> = []
  let room = -1
  for (const size of sizes) {
    if (size > room) [lengths[lengths.length], room] = [0, PAGE_BYTES]
    lengths[lengths.length - 1]!++
    room -= size
  }
  return lengths
}

/** Rows are measured before they are read, since a thousand of them may be gigabytes. */
export async function* pages(database: Reader, table: Table, from?: Row): AsyncGenerator<Array<Row>> {
  const texts = table.statement.columns.filter(({ type }) => type === "text")
  const size = ["0", ...texts.map(({ name }) => `coalesce(octet_length(${name}), 0)`)].join(" + ")
  for (let after = from; ;) {
    const sizes = (await select(database, table, size, after, PAGE_ROWS)).flat().map(Number)
    for (const length of pageLengths(sizes)) {
      const rows = await rowsAfter(database, table, after, length)
      if (rows.length === 0) return
      after = keyOf(table, rows.at(-1)!)
      yield rows
    }
    if (sizes.length < PAGE_ROWS) return
  }
}
