// Planning a query takes longer than running it. So on connections that are known to be ours alone, the server keeps
// its plans. Behind a pooler, or on an application's pool, statements stay unnamed and no setting is changed.
import type { Pool, PoolClient, QueryConfig } from "pg"
import { borrow } from "./borrow.ts"
import { BY_INDEX } from "./routine.ts"

const names = new Map<string, string>()
const tuned = new WeakSet<PoolClient>()

/** graphile-worker writes the size of each fetch into its text, so there is no end of those. */
const MOST_FETCHES = 100
let fetches = 0

const nameOf = (text: string): string | undefined => {
  if (!names.has(text) && (!text.includes("skip locked") || fetches++ < MOST_FETCHES))
    names.set(text, `gascity${names.size}`)
  return names.get(text)
}

/** Like the pool's own `query`. */
export const queryPrepared = async (pool: Pool, config: QueryConfig): Promise<unknown> => {
  const { client, release } = await borrow(pool)
  try {
    if (!tuned.has(client)) await client.query(BY_INDEX.join(";"))
    tuned.add(client)
    const result = await client.query({ ...config, name: nameOf(config.text) })
    release(false)
    return result
  } catch (error) {
    release(true)
    throw error
  }
}
