import type Sqlite from "better-sqlite3"
import { type Batch, type Column, type Row, type Statement, type Value } from "../sql/database.ts"
import { APPEND_EVENTS, namesOf } from "../sql/statements.ts"
import { codeOf, type Handle } from "./driver.ts"

const equalities = (columns: ReadonlyArray<Column>, separator: string): string =>
  columns.map(({ name }) => `${name} = ?`).join(separator)

/** Rows in one INSERT. A call into SQLite costs about as much as a small row does. */
const CHUNK = 16

/** With OR FAIL, SQLite need not keep what it would take to undo one statement. The whole batch is undone instead. */
const textOf = (statement: Statement, rows: number): string => {
  const { kind, table, columns, where } = statement
  if (kind === "delete") return `DELETE FROM ${table} WHERE ${equalities(where, " AND ")}`
  if (kind === "update")
    return `UPDATE OR FAIL ${table} SET ${equalities(columns, ", ")} WHERE ${equalities(where, " AND ")}`
  const row = `(${columns.map(({ value = "?" }) => value).join(", ")})`
  const values = Array.from({ length: rows }, () => row).join(", ")
  return `INSERT OR ${kind === "insertIfAbsent" ? "IGNORE" : "FAIL"} INTO ${table} (${namesOf(statement)}) VALUES ${values}`
}

/** A connection's prepared statements. Everything here is synchronous. */
export class Statements {
  private readonly handle: Handle
  private readonly single = new Map<string | Statement, Sqlite.Statement>()
  private readonly chunked = new Map<string | Statement, Sqlite.Statement>()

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
  apply({ writes }: Batch): boolean {
    try {
      for (const [statement, rows] of writes) {
        let done = 0
        for (
          ;
          statement.kind === "insert" && statement !== APPEND_EVENTS && done + CHUNK <= rows.length;
          done += CHUNK
        ) {
          this.prepare(statement, CHUNK).run(...([] as Array<Value>).concat(...rows.slice(done, done + CHUNK)))
        }
        for (const prepared = this.prepare(statement); done < rows.length; done++) {
          if (prepared.run(...rows[done]!).changes === 0 && statement.kind === "update") return false
        }
      }
      return true
    } catch (error) {
      if (/^SQLITE_CONSTRAINT_(PRIMARYKEY|UNIQUE)$/.test(codeOf(error))) return false
      throw error
    }
  }

  private prepare(source: string | Statement, rows = 1): Sqlite.Statement {
    const cache = rows === 1 ? this.single : this.chunked
    let prepared = cache.get(source)
    if (!prepared)
      cache.set(source, (prepared = this.handle.prepare(typeof source === "string" ? source : textOf(source, rows))))
    return prepared
  }
}
