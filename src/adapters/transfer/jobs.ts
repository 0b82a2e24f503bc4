// Jobs are not copied. They follow from beads, by the engine's own rule.
import { jobsOf } from "../../engine/ledger/changes.ts"
import type { Job } from "../../queue/queue.ts"
import { decodeBead } from "../sql/bead-rows.ts"
import type { Database, Row } from "../sql/database.ts"
import { pages, positionOf, TABLES } from "./tables.ts"

const BEADS = TABLES.find(({ part }) => part === "beads")!
/** A bead with neither is history, and need not be decoded. */
const SIGNS = ["phase", "alarm"]

export const jobsIn = (beads: ReadonlyArray<Row>): Array<Job> =>
  beads
    .filter((row) => SIGNS.some((column) => row[positionOf(BEADS, column)] !== null))
    .flatMap((row) => jobsOf(decodeBead(row)))

export interface JobTally {
  readonly count: number
  readonly tasks: ReadonlyArray<string>
}

/** The jobs that a store's beads call for. */
export const tallyJobs = async (database: Database): Promise<JobTally> => {
  const only = `(${SIGNS.map((column) => `${column} IS NOT NULL`).join(" OR ")})`
  const tasks = new Set<string>()
  let count = 0
  for await (const rows of pages(database, { ...BEADS, only })) {
    const jobs = jobsIn(rows)
    count += jobs.length
    for (const { task } of jobs) tasks.add(task)
  }
  return { count, tasks: [...tasks] }
}
