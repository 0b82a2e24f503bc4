// Queries, and what their errors mean.
import type { ClientBase, CustomTypesConfig, Pool, QueryConfig } from "pg"
import type { Address } from "../sql/address.ts"
import type { Row } from "../sql/database.ts"
import { storableJson, storableText } from "../sql/json-text.ts"
import { translate } from "./dialect.ts"

export type Queryable = Pick<ClientBase | Pool, "query">

/** A connection that has said nothing for this long is taken for broken. */
const QUERY_TIMEOUT_MS = 120_000

const INTEGERS = new Set([20, 21, 23])
const BOOLEAN = 16

/** Given with each query, so that an application's own parsers neither affect ours nor are changed. */
const types: CustomTypesConfig = {
  getTypeParser: (oid: number) =>
    INTEGERS.has(oid) ? Number : oid === BOOLEAN ? (text: string) => Number(text === "t") : String,
}

/** For statements that graphile-worker makes, which get our parsers and our time limit. */
export const forQueue = (pool: Queryable): Queryable =>
  ({
    query: (config: QueryConfig) =>
      (pool as ClientBase).query({ ...config, types, query_timeout: QUERY_TIMEOUT_MS } as QueryConfig),
  }) as Queryable

export const query = async (client: Queryable, sql: string, params: Row = []): Promise<Array<Row>> => {
  const values = params.map((value) =>
    typeof value === "string" && value.startsWith('["') ? storableJson(value) : storableText(value),
  )
  const config = { text: translate(sql), values, rowMode: "array" as const, types, query_timeout: QUERY_TIMEOUT_MS }
  return (await (client as ClientBase).query(config)).rows as Array<Row>
}

/** The SQLSTATE of an error that the server sent. */
export const stateOf = (error: unknown): string | undefined => {
  const { severity, code } = error as { severity?: string; code?: string }
  return severity === undefined ? undefined : code
}

/** Connections, deadlocks, shortages, shutdowns and time limits, and a standby that has yet to take over. */
const PASSING = /^(08|40|53|57|58|55P03|25P03|25006)/
/** Trouble with one statement's data. */
const BAD_DATA = /^(22|23|54)/

export const explain = (address: Address, error: unknown): Error => {
  const state = stateOf(error)
  const failure = address.failure(error, state === undefined || PASSING.test(state))
  return state !== undefined && BAD_DATA.test(state) ? new Error(failure.message) : failure
}
