// The event log by time: finding a moment in it, and cutting off its old end.
import type { Database } from "./database.ts"
import { lastSeq } from "./events.ts"
import { STATEMENTS } from "./statements.ts"

const ROWS_PER_PRUNE = 200
const FROM = "FROM gc_events WHERE last_seq >= ?"
const IN_ORDER = "ORDER BY last_seq, id LIMIT"

export const firstSeq = async (database: Database): Promise<number> =>
  ((await database.rows(`SELECT last_seq - size + 1 ${FROM} AND size > 0 ${IN_ORDER} 1`, [1]))[0]?.[0] ?? 1) as number

/** A binary search, which spares every commit an index on time. */
export const seqBefore = async (database: Database, time: number): Promise<number> => {
  let [low, high] = [0, await lastSeq(database)]
  while (low < high) {
    const middle = Math.ceil((low + high) / 2)
    const [row] = await database.rows(`SELECT last_seq, latest ${FROM} ${IN_ORDER} 1`, [middle])
    const [seq, latest] = row as [number, number]
    if (latest < time) low = seq
    else high = middle - 1
  }
  return low
}

/** Only an unbroken stretch goes, so that one number tells what is missing. The last event stays, to count on from. */
export const pruneEvents = async (database: Database, time: number): Promise<boolean> => {
  const last = await lastSeq(database)
  const sql = `SELECT id, last_seq, size, at ${FROM} ${IN_ORDER} ${ROWS_PER_PRUNE}`
  const rows = (await database.rows(sql, [0])) as Array<[id: number, seq: number, size: number, at: number]>
  const recent = rows.findIndex(([, , , at]) => at >= time)
  const old = rows.slice(0, recent === -1 ? undefined : recent).filter(([, seq, size]) => seq < last || size === 0)
  if (old.length === 0) return false
  await database.write({ guards: [], writes: [[STATEMENTS.removeEvents, old.map(([id]) => [id])]] })
  return recent === -1 && rows.length === ROWS_PER_PRUNE
}
