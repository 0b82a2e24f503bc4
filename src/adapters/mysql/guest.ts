// Writing inside an application's transaction, on its connection.
import type { Connection, QueryOptions, ResultSetHeader } from "mysql2/promise"
import { Refusal } from "../../base/errors.ts"
import type { Batch, GuestConnection } from "../sql/database.ts"
import { inTurns } from "../sql/turns.ts"
import { type Client, query } from "./client.ts"

const IN_TRANSACTION = 1
const AUTOCOMMIT = 2

const refuse = (message: string): Refusal => new Refusal("invalid_argument", message)

const clientOf = (given: unknown): Connection => {
  const handle = given as (Partial<Connection> & { promise?: () => Connection; getConnection?: unknown }) | undefined
  if (typeof handle?.execute !== "function" || typeof handle.beginTransaction !== "function" || handle.getConnection)
    throw refuse("On MySQL, `transaction` must be the mysql2 connection that has begun it, not a pool.")
  return handle.promise?.() ?? (handle as Connection)
}

/** The application's settings must not change what we read. Only a function overrides its own `typeCast`. */
const plain = (client: Connection): Client =>
  ({
    execute: (options: QueryOptions, values: Array<string | null>) =>
      client.execute({ ...options, nestTables: false, typeCast: (_field, next) => next() }, values),
  }) as Client

/** Outside a transaction each statement would commit by itself, and in another character set text would be lost. */
const check = async (client: Connection): Promise<void> => {
  const [{ serverStatus }] = await client.query<ResultSetHeader>("SAVEPOINT gascity")
  if ((serverStatus & (IN_TRANSACTION | AUTOCOMMIT)) === AUTOCOMMIT)
    throw refuse("The connection given as `transaction` has not begun one.")
  const [sets] = await query(plain(client), "SELECT @@character_set_client, @@character_set_connection")
  if (sets!.some((name) => name !== "utf8mb4"))
    throw refuse("The connection given as `transaction` must use the utf8mb4 character set.")
}

export const guestOf = (given: unknown, apply: (client: Client, batch: Batch) => Promise<boolean>): GuestConnection => {
  const client = clientOf(given)
  let conflicted = false

  const write = async (batch: Batch): Promise<boolean> => {
    await check(client)
    let [written, applied] = [false, false]
    const execute = (...args: Parameters<Client["execute"]>): Promise<unknown> =>
      plain(client)
        .execute(...args)
        .then((result) => ((written = true), result))
    try {
      applied = await apply({ execute } as Client, batch)
      conflicted = !applied
      return applied
    } finally {
      // Only if it must be: this also undoes whatever the application has sent in the meantime.
      if (written && !applied) await client.query("ROLLBACK TO gascity").catch(() => {})
    }
  }

  return inTurns(client.config, {
    // Only a locking read sees what has committed since the snapshot. A conflict has taken such a lock already.
    rows: (sql, params) => query(plain(client), conflicted ? `${sql} LOCK IN SHARE MODE` : sql, params),
    write,
  })
}
