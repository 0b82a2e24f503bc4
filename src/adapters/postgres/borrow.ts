import type { Pool, PoolClient } from "pg"

export interface Loan {
  readonly client: PoolClient
  /** A connection in doubt is closed. */
  readonly release: (inDoubt: boolean) => void
}

const ignore = (): void => {}

/**
 * Takes a connection whose breaking cannot crash the process. The listener cannot wait for a promise: a server that
 * is shutting down may send its error in the same packet as its greeting.
 */
export const borrow = (pool: Pool): Promise<Loan> =>
  new Promise((resolve, reject) =>
    pool.connect((error, client) => {
      if (!client) return reject(error)
      client.on("error", ignore)
      resolve({ client, release: (inDoubt) => (inDoubt ? client : client.off("error", ignore)).release(inDoubt) })
    }),
  )
