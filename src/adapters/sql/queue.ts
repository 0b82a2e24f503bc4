// The Queue service on a job table. Looking at a job takes nothing: the claim that deletes it decides who has it.
import { ALARM_TASK, byUrgency, type Job, type JobFilter, type QueueService, type View } from "../../queue/queue.ts"
import { Conditions } from "./conditions.ts"
import type { Database, Row } from "./database.ts"
import { namesOf, STATEMENTS } from "./statements.ts"
import { workerTable } from "./workers.ts"

const READ_AHEAD = 64

export const encodeJob = (job: Job): Row => [
  job.subject,
  job.task,
  job.skill,
  job.family,
  job.priority,
  job.serial,
  job.runAt,
]

export const decodeJob = ([subject, task, skill, family, priority, serial, runAt]: Row): Job =>
  ({ subject, task, skill, family, priority, serial, runAt }) as Job

const ORDERS = { "priority, serial": byUrgency, run_at: (a: Job, b: Job) => a.runAt - b.runAt }

/**
 * With `task IN (…)` a database would sort every job. So this reads the head of the whole queue, which will do
 * unless other workers' jobs crowd it. Only then does it read the head of each task.
 */
const select = async (
  database: Database,
  filter: JobFilter,
  [when, time]: [string, number],
  order: keyof typeof ORDERS,
  room: number,
): Promise<Array<Job>> => {
  const limit = room + READ_AHEAD
  const head = async (task?: string): Promise<Array<Job>> => {
    const where = new Conditions(database.dialect)
      .add("task = ?", task)
      .add(when, time)
      .add("family = ?", filter.family)
      .add("subject = ?", filter.subject)
    for (const skill of filter.except) where.add("skill <> ?", skill)
    const sql = `SELECT ${namesOf(STATEMENTS.enqueue)} FROM gc_jobs ${where.toString()} ORDER BY ${order} LIMIT ?`
    return (await database.rows(sql, [...where.params, limit])).map(decodeJob)
  }
  const all = await head()
  const ours = all.filter(({ task }) => filter.tasks.includes(task))
  if (all.length < limit || ours.length === limit) return ours
  return (await Promise.all(filter.tasks.map(head))).flat().sort(ORDERS[order]).slice(0, limit)
}

/** Of any task: to wake for another worker's job does no harm. */
const soonestAfter = async (database: Database, time: number): Promise<number | undefined> =>
  (await database.rows("SELECT run_at FROM gc_jobs WHERE run_at > ? ORDER BY run_at LIMIT 1", [time]))[0]?.[0] as
    number | undefined

/** Delayed jobs are a range of the index by themselves, so those that are asleep cost a busy worker nothing. */
export const delayedJobs = async (database: Database, filter: JobFilter, room: number, now: number): Promise<View> => {
  const soonest = await soonestAfter(database, 0)
  if (soonest === undefined || soonest > now) return { jobs: [], more: false, nextAt: soonest }
  const [jobs, nextAt] = await Promise.all([
    select(database, filter, ["run_at BETWEEN 1 AND ?", now], "run_at", room),
    soonestAfter(database, now),
  ])
  return { jobs, more: jobs.length === room + READ_AHEAD, nextAt }
}

export const firstAlarms = async (
  database: Database,
  limit: number,
  family: string | undefined,
): Promise<Array<Job>> => {
  const where = new Conditions(database.dialect).add("task = ?", ALARM_TASK).add("family = ?", family)
  const sql = `SELECT ${namesOf(STATEMENTS.enqueue)} FROM gc_jobs ${where.toString()} ORDER BY run_at LIMIT ?`
  return (await database.rows(sql, [...where.params, limit])).map(decodeJob)
}

export const combine = (immediate: ReadonlyArray<Job>, more: boolean, delayed: View): View => ({
  jobs: [...immediate, ...delayed.jobs].sort(byUrgency),
  more: more || delayed.more,
  nextAt: delayed.nextAt,
})

export const tableQueue = (database: Database): QueueService => ({
  ...workerTable(database, async () => []),
  declare: async () => {},
  alarms: (limit, family) => firstAlarms(database, limit, family),
  size: async () => (await database.rows("SELECT count(*) FROM gc_jobs"))[0]![0] as number,
  recall: async () => {},
  feed: (_workerId, filter) => ({
    async read(room, now) {
      const [immediate, delayed] = await Promise.all([
        select(database, filter, ["run_at = ?", 0], "priority, serial", room),
        delayedJobs(database, filter, room, now),
      ])
      return combine(immediate, immediate.length === room + READ_AHEAD, delayed)
    },
    giveBack: async () => {},
  }),
})
