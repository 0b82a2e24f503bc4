// The Queue service on a job table.
import { byUrgency, type Job, type JobFilter, type Peer, type QueueService } from "../../queue/queue.ts"
import { Conditions } from "./conditions.ts"
import type { Database, Row } from "./database.ts"

const decodeJob = ([subject, task, family, priority, serial, runAt]: Row): Job =>
  ({ subject, task, family, priority, serial, runAt }) as Job

export const tableQueue = (database: Database): QueueService => {
  const { dialect } = database
  const jobs = async (
    filter: JobFilter,
    when: string,
    now: number,
    order: string,
    limit: number,
  ): Promise<Array<Job>> => {
    const where = new Conditions(dialect)
      .oneOf("task", filter.tasks)
      .add(when, now)
      .add("family = ?", filter.family)
      .add("subject = ?", filter.subject)
      .add(`NOT ${dialect.inList("subject")}`, filter.except.length > 0 ? JSON.stringify(filter.except) : undefined)
    const sql = `SELECT subject, task, family, priority, serial, run_at FROM gc_jobs ${where.toString()} ORDER BY ${order} LIMIT ?`
    return (await database.rows(sql, [...where.params, limit])).map(decodeJob)
  }
  return {
    // Jobs due at once and delayed jobs are two ranges of one index, so sleeping jobs cost a busy worker nothing.
    async peek(filter, limit, now) {
      const [immediate, [soonest]] = await Promise.all([
        jobs(filter, "run_at = ?", 0, "priority, serial", limit),
        jobs(filter, "run_at > ?", 0, "run_at", 1),
      ])
      if (!soonest || soonest.runAt > now) return { jobs: immediate, nextAt: soonest?.runAt }
      const [due, [next]] = await Promise.all([
        jobs(filter, "run_at BETWEEN 1 AND ?", now, "run_at", limit),
        jobs(filter, "run_at > ?", now, "run_at", 1),
      ])
      return { jobs: [...immediate, ...due].sort(byUrgency).slice(0, limit), nextAt: next?.runAt }
    },
    async join(id, leaseMs) {
      // The lock comes before the row, or a peer could take this worker for dead.
      const leave = await database.hold(id)
      try {
        await database.execute(`INSERT INTO gc_workers (id, lease_until) VALUES (?, ${dialect.now} + ?)`, [id, leaseMs])
      } catch (error) {
        await leave()
        throw error
      }
      const renew = (millis: number): Promise<void> =>
        database.execute(`UPDATE gc_workers SET lease_until = ${dialect.now} + ? WHERE id = ?`, [millis, id])
      return { renew, leave }
    },
    async peers(exceptId) {
      const rows = await database.rows(`SELECT id, lease_until - ${dialect.now} FROM gc_workers WHERE id <> ?`, [
        exceptId,
      ])
      return Promise.all(
        (rows as Array<[string, number]>).map(async ([id, left]): Promise<Peer> => {
          return { id, state: !(await database.isHeld(id)) ? "dead" : left > 0 ? "live" : "silent" }
        }),
      )
    },
    async forget(id) {
      await database.execute("DELETE FROM gc_workers WHERE id = ?", [id])
      await database.discard(id)
    },
  }
}
