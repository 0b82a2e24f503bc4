// Planning a query takes longer than running it. So on connections that are known to be ours alone, the server keeps
// its plans. Behind a pooler, or on an application's pool, statements stay unnamed and no setting is changed.
import type { Pool, PoolClient, QueryConfig } from "pg"
import { BY_INDEX } from "./routine.ts"

const names = new Map<string, string>()
const tuned = new WeakSet<PoolClient>()

const ignore = (): void => {}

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
  const client = (await pool.connect()).on("error", ignore)
  try {
    if (!tuned.has(client)) await client.query(BY_INDEX.join(";"))
    tuned.add(client)
    const result = await client.query({ ...config, name: nameOf(config.text) })
    client.off("error", ignore).release()
    return result
  } catch (error) {
    client.release(true)
    throw error
  }
}
