import type Sqlite from "better-sqlite3"
import type { Column, Row, Statement, Write } from "../sql/database.ts"
import { codeOf, type Handle } from "./driver.ts"

const equalities = (columns: ReadonlyArray<Column>, separator: string): string =>
  columns.map(({ name }) => `${name} = ?`).join(separator)

const textOf = (statement: Statement): string => {
  const { table } = statement
  if (statement.kind === "delete") return `DELETE FROM ${table} WHERE ${equalities(statement.where, " AND ")}`
  const { columns } = statement
  if (statement.kind === "update")
    return `UPDATE ${table} SET ${equalities(columns, ", ")} WHERE ${equalities(statement.where, " AND ")}`
  const [names, marks] = [columns.map(({ name }) => name).join(", "), columns.map(() => "?").join(", ")]
  return `INSERT${statement.ifAbsent ? " OR IGNORE" : ""} INTO ${table} (${names}) VALUES (${marks})`
}

/** A connection's prepared statements. Everything here is synchronous. */
export class Statements {
  private readonly handle: Handle
  private readonly prepared = new Map<string | Statement, Sqlite.Statement>()

  constructor(handle: Handle) {
    this.handle = handle
  }

  rows(sql: string, params: Row = []): Array<Row> {
    return this.prepare(sql).raw().all(params) as Array<Row>
  }

  run(sql: string, params: Row = []): void {
    this.prepare(sql).run(params)
  }

  /** Applies a batch inside the open transaction. After false, that must be rolled back. */
  apply(batch: ReadonlyArray<Write>): boolean {
    try {
      for (const [statement, rows] of batch) {
        const prepared = this.prepare(statement)
        for (const row of rows) if (prepared.run(...row).changes === 0 && statement.kind === "update") return false
      }
      return true
    } catch (error) {
      if (/^SQLITE_CONSTRAINT_(PRIMARYKEY|UNIQUE)$/.test(codeOf(error))) return false
      throw error
    }
  }

  private prepare(source: string | Statement): Sqlite.Statement {
    let prepared = this.prepared.get(source)
    if (!prepared)
      this.prepared.set(source, (prepared = this.handle.prepare(typeof source === "string" ? source : textOf(source))))
    return prepared
  }
}
