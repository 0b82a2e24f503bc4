// What the SQL store needs from a database. Queries are written once, with `?` for each parameter.
import type { Awaitable } from "../../base/awaitable.ts"

export type Value = string | number | null
export type Row = ReadonlyArray<Value>

/** `key` is text of up to 255 characters that is compared byte by byte and can be indexed. */
export type ColumnType = "key" | "text" | "int"

export interface Column {
  readonly name: string
  readonly type: ColumnType
  /** An expression to store, with `?` for the row's value. Only a database with a single writer is given one. */
  readonly value?: string
}

/** Columns from `"id:key rev:int"`. */
export const columns = (list: string): ReadonlyArray<Column> =>
  list.split(" ").map((column) => {
    const [name, type] = column.split(":")
    return { name: name!, type: type as ColumnType }
  })

/** One statement, applied to many rows. A row holds a value for each of `columns`, then for each of `where`. */
export interface Statement {
  /** It is a conflict if an insert meets a duplicate key, or if an update's row matches nothing. */
  readonly kind: "insert" | "insertIfAbsent" | "update" | "delete"
  readonly table: string
  readonly columns: ReadonlyArray<Column>
  readonly where: ReadonlyArray<Column>
}

export type Write = readonly [Statement, ReadonlyArray<Row>]

/** What a commit has for other processes: only events, jobs too, or events that they must act on. */
export type News = "events" | "jobs" | "notable"

export interface Batch {
  readonly writes: ReadonlyArray<Write>
  /** The beads whose revisions guard it. Locking them first, in order, keeps two batches from deadlocking. */
  readonly guards: ReadonlyArray<string>
  readonly news?: News | undefined
  /** Stored with it, so that it can be recognised if its reply is lost. */
  readonly token?: string | undefined
}

export interface Dialect {
  readonly types: Readonly<Record<ColumnType, string>>
  /** The definition of a key column that numbers rows as they are inserted. */
  readonly counter: string
  /** What follows the definition of a table: one whose rows are small and found by key, one that is updated, or any other. */
  readonly table: Readonly<Record<"compact" | "churning" | "plain", string>>
  /** What follows an index that needs only the rows where `column` is set. */
  readonly whereSet: (column: string) => string
  /** A condition that `column` is in a list, which is given as one parameter holding JSON. */
  readonly inList: (column: string) => string
  /**
   * What follows FROM, to get the rows `t` of a table whose `column` is in the range of ids of some run. The runs are
   * one parameter holding JSON. A run's beads are `<root>` and `<root>.<n>`, so they need no index of their own.
   */
  readonly inRuns: (table: string, column: string) => string
  /** A condition that `column` contains the text of one parameter. */
  readonly contains: (column: string) => string
  /** What makes an INSERT set these columns of the row that has its `key` already. */
  readonly upsert: (key: string, columns: ReadonlyArray<string>) => string
  /** The database's clock, in milliseconds since the epoch. */
  readonly now: string
  /** A query for the ids and revisions of a sorted list of beads, which locks them in that order. */
  readonly lock: string
  /** With a single writer, a transaction locks everything, and commits happen in the order of their rows. */
  readonly singleWriter: boolean
}

export interface Connection {
  rows(sql: string, params?: Row): Promise<Array<Row>>
  /** Applies all of it durably, or none of it. False on a conflict. */
  write(batch: Batch): Promise<boolean>
}

export type Reader = Pick<Connection, "rows">

/** A transaction of the application's. Writing to it commits nothing, and a conflict leaves it usable. */
export interface GuestConnection {
  rows(sql: string, params?: Row): Awaitable<Array<Row>>
  write(batch: Batch): Awaitable<boolean>
}

export interface Locks {
  /** Takes a named lock until it is released or this process dies. `changed` hears if it is lost, and regained. */
  hold(name: string, changed: (held: boolean) => void): Promise<() => Promise<void>>
  isHeld(name: string): Promise<boolean>
  /** Removes what remains of a lock that nobody will take again. */
  discard(name: string): Promise<void>
}

export interface Database extends Connection, Locks {
  readonly dialect: Dialect
  /** The store's address, without any secret. */
  readonly name: string
  /** Runs one statement that changes rows, in a transaction of its own. Running it twice must be harmless. */
  execute(sql: string, params: Row): Promise<void>
  /** Runs `body` in a transaction. Its `write`, if any, comes last and commits. */
  transaction<A>(body: (connection: Connection) => Promise<A>): Promise<A>
  /**
   * Runs `body` on the store as it is at one moment, and holds up no writer. It runs again if the connection breaks.
   * On SQLite, nothing else may use this database meanwhile.
   */
  snapshot<A>(body: (moment: Reader) => Promise<A>): Promise<A>
  /** `notable` is false only if the commit is known to have no notable event. */
  subscribe(listener: (notable: boolean) => void): () => void
  /** For a server: the milliseconds since it started, when every lock was lost. */
  uptime?(): Promise<number>
  /** Refuses anything but this driver's handle on a transaction. */
  guest(transaction: unknown): GuestConnection
  close(): Promise<void>
}

/** `read` changes nothing. With `read` and `update`, a store that does not exist is an empty one that is not kept. */
export type Access = "read" | "update" | "create"
