import type { Dialect, Row, Value } from "./database.ts"

/** A WHERE clause made from the conditions that a query sets. */
export class Conditions {
  readonly params: Array<Value> = []
  private readonly clauses: Array<string> = []
  private readonly dialect: Dialect

  constructor(dialect: Dialect) {
    this.dialect = dialect
  }

  /** Adds a clause with one `?`, unless its value is absent. */
  add(clause: string, value: Value | undefined): this {
    if (value === undefined) return this
    this.clauses.push(clause)
    this.params.push(value)
    return this
  }

  /** Adds a clause with any number of `?`. */
  addAll(clause: string, values: Row): this {
    this.clauses.push(clause)
    this.params.push(...values)
    return this
  }

  /** Adds that these columns, as a row, sort before `values`, unless those are absent. */
  before(columns: ReadonlyArray<string>, values: Row | undefined): this {
    if (values === undefined) return this
    // MariaDB uses no index for a comparison of rows, so the first column narrows the search by itself.
    this.clauses.push(`${columns[0]} <= ? AND (${columns.join(", ")}) < (${columns.map(() => "?").join(", ")})`)
    this.params.push(values[0]!, ...values)
    return this
  }

  /** A single value is matched with `=`, which lets an index give the order too. */
  oneOf(column: string, values: ReadonlyArray<string> | undefined): this {
    if (values?.length === 1) return this.add(`${column} = ?`, values[0])
    return this.add(this.dialect.inList(column), values && JSON.stringify(values))
  }

  contains(column: string, texts: ReadonlyArray<string> | undefined): this {
    for (const text of texts ?? []) this.add(this.dialect.contains(column), text)
    return this
  }

  toString(): string {
    return this.clauses.length === 0 ? "" : `WHERE ${this.clauses.join(" AND ")}`
  }
}
