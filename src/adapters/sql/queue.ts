// The Queue service on a job table. Looking at a job takes nothing: the claim that deletes it decides who has it.
import { byUrgency, type Job, type JobFilter, type QueueService, type View } from "../../queue/queue.ts"
import { Conditions } from "./conditions.ts"
import type { Database, Row } from "./database.ts"
import { namesOf, STATEMENTS } from "./statements.ts"
import { workerTable } from "./workers.ts"

const READ_AHEAD = 64

export const decodeJob = ([subject, task, skill, family, priority, serial, runAt]: Row): Job =>
  ({ subject, task, skill, family, priority, serial, runAt }) as Job

/** SQLite allows 500 parts in a union. */
const TASKS_PER_QUERY = 100
const ORDERS = { "priority, serial": byUrgency, run_at: (a: Job, b: Job) => a.runAt - b.runAt }

/** The index gives an order only within a task. So this reads the head of each, where `IN` would sort every job. */
const select = async (
  database: Database,
  filter: JobFilter,
  [when, time]: [string, number],
  order: keyof typeof ORDERS,
  limit: number,
): Promise<Array<Job>> => {
  const where = new Conditions(database.dialect)
    .add(when, time)
    .add("family = ?", filter.family)
    .add("subject = ?", filter.subject)
  for (const skill of filter.except) where.add("skill <> ?", skill)
  const head = `SELECT * FROM (SELECT ${namesOf(STATEMENTS.enqueue)} FROM gc_jobs ${where.toString()} AND task = ? ORDER BY ${order} LIMIT ?) head`
  const jobs: Array<Job> = []
  for (let at = 0; at < filter.tasks.length; at += TASKS_PER_QUERY) {
    const tasks = filter.tasks.slice(at, at + TASKS_PER_QUERY)
    const rows = await database.rows(
      tasks.map(() => head).join(" UNION ALL "),
      tasks.flatMap((task) => [...where.params, task, limit]),
    )
    for (const row of rows) jobs.push(decodeJob(row))
  }
  return jobs.sort(ORDERS[order]).slice(0, limit)
}

/** Delayed jobs are a range of the index by themselves, so those that are asleep cost a busy worker nothing. */
export const delayedJobs = async (database: Database, filter: JobFilter, room: number, now: number): Promise<View> => {
  const [soonest] = await select(database, filter, ["run_at > ?", 0], "run_at", 1)
  if (!soonest || soonest.runAt > now) return { jobs: [], more: false, nextAt: soonest?.runAt }
  const [jobs, [next]] = await Promise.all([
    select(database, filter, ["run_at BETWEEN 1 AND ?", now], "run_at", room + READ_AHEAD),
    select(database, filter, ["run_at > ?", now], "run_at", 1),
  ])
  return { jobs, more: jobs.length === room + READ_AHEAD, nextAt: next?.runAt }
}

export const combine = (immediate: ReadonlyArray<Job>, more: boolean, delayed: View): View => ({
  jobs: [...immediate, ...delayed.jobs].sort(byUrgency),
  more: more || delayed.more,
  nextAt: delayed.nextAt,
})

export const tableQueue = (database: Database): QueueService => ({
  ...workerTable(database, async () => []),
  declare: async () => {},
  size: async () => (await database.rows("SELECT count(*) FROM gc_jobs"))[0]![0] as number,
  recall: async () => {},
  feed: (_workerId, filter) => ({
    async read(room, now) {
      const [immediate, delayed] = await Promise.all([
        select(database, filter, ["run_at = ?", 0], "priority, serial", room + READ_AHEAD),
        delayedJobs(database, filter, room, now),
      ])
      return combine(immediate, immediate.length === room + READ_AHEAD, delayed)
    },
    giveBack: async () => {},
  }),
})
