// What the SQL store needs from a database. Queries are written once, with `?` for each parameter.
export type Value = string | number | null
export type Row = ReadonlyArray<Value>

/** `key` is short text that is compared byte by byte and can be indexed. */
export type ColumnType = "key" | "text" | "int"

export interface Column {
  readonly name: string
  readonly type: ColumnType
}

/** One statement, applied to many rows. Its text is made once for each of these objects. */
export type Statement =
  /** A row holds `columns`. A duplicate key is a conflict, unless `ifAbsent`. */
  | {
      readonly kind: "insert"
      readonly table: string
      readonly columns: ReadonlyArray<Column>
      readonly ifAbsent?: true
    }
  /** A row holds `columns`, then `where`. A row that matches nothing is a conflict. */
  | {
      readonly kind: "update"
      readonly table: string
      readonly columns: ReadonlyArray<Column>
      readonly where: ReadonlyArray<Column>
    }
  /** A row holds `where`. */
  | { readonly kind: "delete"; readonly table: string; readonly where: ReadonlyArray<Column> }

export type Write = readonly [Statement, ReadonlyArray<Row>]

export interface Dialect {
  readonly types: Readonly<Record<ColumnType, string>>
  /** The definition of a key column that numbers rows as they are inserted. */
  readonly counter: string
  /** What follows the definition of a table whose rows are small and found by their key. */
  readonly compact: string
  /** What follows an index that needs only the rows where `column` is set. */
  readonly whereSet: (column: string) => string
  /** A condition that `column` is in a list, which is given as one parameter holding JSON. */
  readonly inList: (column: string) => string
  /** A condition that `column` contains the text of one parameter. */
  readonly contains: (column: string) => string
  /** The database's clock, in milliseconds since the epoch. */
  readonly now: string
}

export interface Connection {
  rows(sql: string, params?: Row): Promise<Array<Row>>
  /** Applies all of it durably, or none of it. False on a conflict. */
  write(batch: ReadonlyArray<Write>): Promise<boolean>
}

export interface Database extends Connection {
  readonly dialect: Dialect
  /** Runs one statement that changes rows, in a transaction of its own. */
  execute(sql: string, params: Row): Promise<void>
  /** Runs `body` in a transaction that has the write lock on these beads. Its `write`, if any, commits. */
  locked<A>(ids: ReadonlyArray<string>, body: (connection: Connection) => Promise<A>): Promise<A>
  subscribe(listener: () => void): () => void
  /** Takes a named lock that lasts until it is released or this process dies. */
  hold(name: string): Promise<() => Promise<void>>
  isHeld(name: string): Promise<boolean>
  /** Removes what remains of a lock that nobody will take again. */
  discard(name: string): Promise<void>
}

/** Columns from `"id:key rev:int"`. */
export const columns = (list: string): ReadonlyArray<Column> =>
  list.split(" ").map((column) => {
    const [name, type] = column.split(":")
    return { name: name!, type: type as ColumnType }
  })
