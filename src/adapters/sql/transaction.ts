import type { Batch, Connection } from "./database.ts"

/** One connection to a server, taken from its pool. */
export interface Borrowed {
  readonly begin: string
  readonly rows: Connection["rows"]
  apply(batch: Batch): Promise<boolean>
  run(sql: string): Promise<unknown>
  /** A connection in doubt is closed, which also frees its locks. */
  release(inDoubt: boolean): void
}

export const inTransaction = async <A>(
  borrowed: Borrowed,
  body: (connection: Connection) => Promise<A>,
): Promise<A> => {
  let open = true
  const end = async (last: () => Promise<boolean>): Promise<boolean> => {
    open = false
    let inDoubt = true
    try {
      const applied = await last()
      await borrowed.run(applied ? "COMMIT" : "ROLLBACK")
      inDoubt = false
      return applied
    } finally {
      borrowed.release(inDoubt)
    }
  }
  // A connection takes one query at a time.
  let previous: Promise<unknown> = Promise.resolve()
  try {
    await borrowed.run(borrowed.begin)
    return await body({
      rows(sql, params) {
        const result = previous.then(() => borrowed.rows(sql, params))
        previous = result
        return result
      },
      write: (batch) => end(() => borrowed.apply(batch)),
    })
  } finally {
    if (open) await end(() => previous.then(() => false)).catch(() => {})
  }
}
