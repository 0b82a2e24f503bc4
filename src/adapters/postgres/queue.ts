// The Queue service on graphile-worker. It reserves each due job for one worker, so workers do not race for the same
// ones. Delayed jobs wait in the job table, where a worker can see when the next is due and set a timer for it.
import type { Feed, Job, JobFilter, QueueService } from "../../queue/queue.ts"
import { Conditions } from "../sql/conditions.ts"
import type { Row } from "../sql/database.ts"
import { combine, decodeJob, delayedJobs, firstAlarms } from "../sql/queue.ts"
import { workerTable } from "../sql/workers.ts"
import type { Postgres } from "./database.ts"
import { QUEUE_SCHEMA } from "./dialect.ts"
import type { Fetcher } from "./graphile.ts"
import { CHANNEL } from "./routine.ts"

const JOBS = `${QUEUE_SCHEMA}._private_jobs`

/** A fetch that was given up on can still land at any time, so a worker that has had one takes stock this often. */
const AUDIT_MS = 5000

const recall = async ({ database }: Postgres, workerId: string): Promise<void> => {
  if ((await database.rows(`SELECT 1 FROM ${JOBS} WHERE locked_by = ? LIMIT 1`, [workerId])).length === 0) return
  // A fetch counts as an attempt there, but only the bead counts lost deliveries.
  await database.execute(`UPDATE ${JOBS} SET attempts = 0 WHERE locked_by = ?`, [workerId])
  // The notice cannot be lost apart from the jobs' return. It is not marked as ours, so this process hears it too.
  await database.execute(`SELECT ${QUEUE_SCHEMA}.force_unlock_workers(ARRAY[?]), pg_notify(?, 'jobs')`, [
    workerId,
    CHANNEL,
  ])
}

const reservingFeed = (postgres: Postgres, workerId: string, filter: JobFilter): Feed => {
  let fetcher: Fetcher | undefined
  /** After a failure, jobs may be reserved that this worker has not heard of. */
  let auditAt = Infinity
  const doubt = (): void => {
    auditAt = -Infinity
    // The next read may be far off, if the worker is full.
    recall(postgres, workerId).catch(() => {})
  }
  const attempt = async <A>(body: (current: Fetcher) => Promise<A>): Promise<A> => {
    try {
      return await body((fetcher ??= (await import("./graphile.ts")).fetcher(postgres.pool, workerId, filter.tasks)))
    } catch (error) {
      fetcher = undefined
      doubt()
      throw postgres.explain(error)
    }
  }
  const fetch = async (count: number): Promise<Array<Job>> =>
    (await attempt((current) => current.fetch(count, filter.except))).map(({ id, payload }) => ({
      ...decodeJob(JSON.parse(payload as string) as Row),
      receipt: String(id),
    }))
  return {
    async read(room, now, reserved) {
      const unsure = performance.now() > auditAt
      const kept = unsure ? [] : reserved
      if (unsure) {
        await recall(postgres, workerId)
        auditAt = performance.now() + AUDIT_MS
      }
      // At least one, in case something more urgent has come than what is in hand.
      const count = Math.max(room - kept.length, 1)
      const [fetched, delayed] = await Promise.allSettled([
        fetch(count),
        delayedJobs(postgres.database, filter, room, now),
      ])
      if (delayed.status === "rejected") doubt()
      if (fetched.status === "rejected") throw fetched.reason
      if (delayed.status === "rejected") throw delayed.reason
      return combine([...kept, ...fetched.value], fetched.value.length === count, delayed.value)
    },
    async giveBack(reserved) {
      await attempt((current) => current.giveBack(reserved.map((job) => job.receipt!)))
      await postgres.announce()
    },
  }
}

/** For a worker that wants one run's jobs, which graphile-worker cannot fetch by. It looks, and its claims decide. */
const lookingFeed = ({ database }: Postgres, filter: JobFilter): Feed => ({
  async read(room, now) {
    const where = new Conditions(database.dialect)
      .oneOf("payload ->> 1", filter.tasks)
      .add("payload ->> 3 = ?", filter.family)
      .add("key = ?", filter.subject)
    for (const skill of filter.except) where.add("payload ->> 2 <> ?", skill)
    const rows = await database.rows(
      `SELECT payload FROM ${JOBS} ${where.toString()} ORDER BY priority, run_at LIMIT ?`,
      [...where.params, room],
    )
    const jobs = rows.map(([payload]) => decodeJob(JSON.parse(payload as string) as Row))
    return combine(jobs, jobs.length === room, await delayedJobs(database, filter, room, now))
  },
  giveBack: async () => {},
})

export const graphileQueue = (postgres: Postgres): QueueService => ({
  ...workerTable(
    postgres.database,
    async () =>
      (
        await postgres.database.rows(`SELECT DISTINCT locked_by FROM ${JOBS} WHERE locked_by IS NOT NULL`)
      ).flat() as Array<string>,
  ),
  declare: (tasks) =>
    postgres.database.execute(
      `INSERT INTO ${QUEUE_SCHEMA}._private_tasks (identifier) SELECT jsonb_array_elements_text(?::jsonb) ON CONFLICT DO NOTHING`,
      [JSON.stringify(tasks.toSorted())],
    ),
  size: async () =>
    (await postgres.database.rows(`SELECT (SELECT count(*) FROM gc_jobs) + count(*) FROM ${JOBS}`))[0]![0] as number,
  alarms: (limit, family) => firstAlarms(postgres.database, limit, family),
  recall: (workerId) => recall(postgres, workerId),
  feed: (workerId, filter) =>
    filter.tasks.length > 0 && filter.family === undefined && filter.subject === undefined
      ? reservingFeed(postgres, workerId, filter)
      : lookingFeed(postgres, filter),
})
