// graphile-worker's own statements for fetching jobs and giving them back. Its runner is not used: that fetches for
// a fixed number of slots, while ours are also filled by steps that never pass through the queue, so a full worker
// would sit on jobs that another could do. This module is loaded only by workers and migrations.
import { type CompiledSharedOptions, processSharedOptions } from "graphile-worker/dist/lib.js"
import type { EnhancedWithPgClient, Job as Fetched, TaskList } from "graphile-worker/dist/interfaces.js"
import { Logger } from "graphile-worker/dist/logger.js"
import { batchGetJobs } from "graphile-worker/dist/sql/getJobs.js"
import { returnJobs } from "graphile-worker/dist/sql/returnJobs.js"
import type { QueryConfig } from "pg"
import { forQueue, type Queryable } from "./client.ts"
import { QUEUE_SCHEMA } from "./dialect.ts"

export const queueOptions = (): CompiledSharedOptions =>
  processSharedOptions({ schema: QUEUE_SCHEMA, noPreparedStatements: true, logger: new Logger(() => () => {}) })

/** A reservation that a crash undoes has lost nothing, so a fetch need not wait for the disk. */
const unsynced = (text: string): string =>
  text.replace(
    /returning \*$/,
    "returning jobs.id, jobs.task_id, jobs.payload, set_config('synchronous_commit', 'off', true)",
  )

export interface Fetcher {
  fetch(count: number, exceptFlags: ReadonlyArray<string>): Promise<Array<Fetched>>
  giveBack(ids: ReadonlyArray<string>): Promise<void>
}

/** Make a new one after any failure: graphile-worker remembers a failed look-up of its tasks for ever. */
export const fetcher = (pool: Queryable, workerId: string, tasks: ReadonlyArray<string>): Fetcher => {
  const options = queueOptions()
  const taskList: TaskList = Object.fromEntries(tasks.map((task) => [task, () => {}]))
  // Each of its statements stands alone, so the pool can play the client.
  const client = { query: (config: QueryConfig) => forQueue(pool).query({ ...config, text: unsynced(config.text) }) }
  const use = (body: (given: typeof client) => unknown): unknown => body(client)
  const withClient = Object.assign(use, { withRetries: use }) as unknown as EnhancedWithPgClient
  return {
    fetch: (count, exceptFlags) => batchGetJobs(options, withClient, taskList, workerId, [...exceptFlags], count),
    giveBack: (ids) =>
      returnJobs(
        options,
        withClient,
        workerId,
        ids.map((id) => ({ id, job_queue_id: null }) as Fetched),
      ),
  }
}
