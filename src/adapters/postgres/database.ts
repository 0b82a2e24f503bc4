import pg, { type Pool, type QueryConfig } from "pg"
import { StoreError } from "../../base/errors.ts"
import { Address } from "../sql/address.ts"
import type { Access, Batch, Connection, Database, Row } from "../sql/database.ts"
import { resilient } from "../sql/resilient.ts"
import { inTransaction } from "../sql/transaction.ts"
import { borrow } from "./borrow.ts"
import { explain, query, type Queryable } from "./client.ts"
import { DIALECT } from "./dialect.ts"
import { guestOf } from "./guest.ts"
import { prepareStore } from "./migrate.ts"
import { LOCK_KEY, Notices } from "./notices.ts"
import { queryPrepared } from "./prepared.ts"
import { argumentOf, CALL } from "./routine.ts"

export interface Postgres {
  readonly database: Database
  readonly pool: Queryable
  readonly explain: (error: unknown) => Error
  /** Tells other workers that there are jobs. */
  readonly announce: () => Promise<void>
}

/** The time limit frees the locks of a process that is frozen in the middle of a transaction. */
const BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '30s'"

const SNAPSHOT =
  "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = '30s'"

const ignore = (): void => {}

const addressOf = (source: string | Pool): Address => {
  if (typeof source === "string") return new Address(source)
  const { connectionString, database = "" } = source.options
  return new Address(
    connectionString && URL.canParse(connectionString)
      ? connectionString
      : `postgres:///${encodeURIComponent(database)}`,
  )
}

/** An application's pool is used as it is, and stays open. Undefined if there is no store and `access` makes none. */
export const openPostgres = async (source: string | Pool, access: Access): Promise<Postgres | undefined> => {
  const address = addressOf(source)
  const settings = {
    max: 6,
    connectionTimeoutMillis: 10_000,
    idleTimeoutMillis: 60_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  }
  const pool =
    typeof source === "string"
      ? new pg.Pool({ ...settings, connectionString: source, fallback_application_name: "gascity" })
      : source
  // An idle connection that breaks is dropped by the pool. With no listener, that would crash the process.
  pool.on("error", ignore)
  const release = async (): Promise<void> => {
    if (pool === source) pool.off("error", ignore)
    else await pool.end()
  }
  const fail = (error: unknown): never => {
    throw error instanceof StoreError ? error : explain(address, error)
  }

  const exists = await prepareStore(pool, address.name, access).catch((error: unknown) =>
    release().then(() => fail(error)),
  )
  if (!exists) return release().then(() => undefined)

  /** Set once a worker has its lock, which shows that no transaction pooler is in between. */
  let direct = false
  const queries = {
    query: (config: QueryConfig) => (direct ? queryPrepared(pool, config) : pool.query(config)),
  } as Queryable
  const notices = new Notices(pool, (error) => explain(address, error))
  const rows = (client: Queryable, sql: string, params?: Row): Promise<Array<Row>> =>
    query(client, sql, params).catch(fail)
  const write = async (client: Queryable, batch: Batch, notice = notices.for(batch.news)): Promise<boolean> => {
    const applied = (await rows(client, CALL, [argumentOf(batch), notice]))[0]![0] === 1
    if (applied) notices.committed(batch.news, notice)
    return applied
  }

  const transaction = async <A>(body: (connection: Connection) => Promise<A>, begin = BEGIN): Promise<A> => {
    const { client, release: giveBack } = await borrow(pool).catch(fail)
    return inTransaction(
      {
        begin,
        rows: (sql, params) => rows(client, sql, params),
        apply: (batch) => write(client, batch),
        run: (sql) => client.query(sql).catch(fail),
        release: giveBack,
      },
      body,
    )
  }

  const database = resilient({
    dialect: DIALECT,
    name: address.name,
    rows: (sql, params) => rows(queries, sql, params),
    write: (batch) => write(queries, batch),
    execute: (sql, params) => rows(pool, sql, params).then(ignore),
    transaction,
    snapshot: (body) => transaction(body, SNAPSHOT),
    subscribe: (listener) => notices.subscribe(listener),
    async hold(name, regained) {
      const release = await notices.sentinel.hold(name, regained)
      direct = pool !== source
      return release
    },
    isHeld: async (name) =>
      (await rows(pool, `SELECT pg_try_advisory_xact_lock_shared(${LOCK_KEY})`, [name]))[0]![0] === 0,
    discard: async () => {},
    // After a crash the postmaster stays, but it starts a new checkpointer along with every other process.
    uptime: async () => (await rows(pool, UPTIME))[0]![0] as number,
    guest: guestOf,
    close: () => notices.close().then(release),
  })
  return {
    database,
    pool: queries,
    explain: (error) => explain(address, error),
    announce: () => notices.send().catch(fail),
  }
}

const UPTIME = `SELECT (extract(epoch FROM now() - greatest(pg_postmaster_start_time(), max(backend_start))) * 1000)::bigint
  FROM pg_stat_activity WHERE backend_type = 'checkpointer'`
