// The event log. A row holds up to 256 events of one commit: a row for each would cost as much as the beads do.
// Where writers are concurrent, rows commit unnumbered, and a short locked pass numbers those that have committed,
// in the order of their insertion. A sequence alone would let a follower pass a row that has yet to commit.
// Clocks differ and commits overtake each other, so a numbered row also has the `latest` time of any event up to it.
import { type EventQuery, isNotable, type NewEvent, type StoredEvent } from "../../engine/event.ts"
import type { Changes } from "../../engine/store.ts"
import { Conditions } from "./conditions.ts"
import type { Connection, Database, Dialect, Row, Write } from "./database.ts"
import { APPEND_EVENTS, STATEMENTS } from "./statements.ts"

type Packed = [
  type: string,
  actor: string,
  subject: string,
  runId: string | null,
  payload: NewEvent["payload"],
  extras?: NewEvent["extras"],
]

const EVENTS_PER_ROW = 256
const ROWS_PER_READ = 64
const ROWS_PER_PASS = 5000

const pack = ({ type, actor, subject, runId, payload, extras }: NewEvent): Packed =>
  extras ? [type, actor, subject, runId, payload, extras] : [type, actor, subject, runId, payload]

/** Notable events come last, in rows of their own. There is always a row for the token, if there is one. */
export const eventWrite = (dialect: Dialect, { events, at: now }: Changes, token: string | undefined): Write => {
  const rows: Array<Row> = []
  const add = (some: ReadonlyArray<NewEvent>, notable: number): void => {
    const body = JSON.stringify(some.map(pack))
    const mark = rows.length === 0 ? (token ?? null) : null
    const [count, latest] = dialect.singleWriter ? [some.length, now] : [null, null]
    rows.push([count, latest, some.length, now, notable, mark, body])
  }
  for (const notable of [0, 1]) {
    const kind = events.filter((event) => Number(isNotable(event.type)) === notable)
    for (let at = 0; at < kind.length; at += EVENTS_PER_ROW) add(kind.slice(at, at + EVENTS_PER_ROW), notable)
  }
  if (rows.length === 0 && token !== undefined) add([], 0)
  return [dialect.singleWriter ? APPEND_EVENTS : STATEMENTS.addEvents, rows]
}

const highest = async (connection: Connection): Promise<number> =>
  ((await connection.rows("SELECT max(last_seq) FROM gc_events"))[0]![0] as number | null) ?? 0

/** Only one index gives this order, so no statistics can make it a walk through the whole log. */
const UNNUMBERED = "SELECT id, size, at FROM gc_events WHERE last_seq IS NULL ORDER BY last_seq, id"

/** Numbers a page of rows. True if there may be more. */
const numberSome = (database: Database): Promise<boolean> =>
  database.transaction(async (connection) => {
    await connection.rows("SELECT version FROM gc_migrations WHERE version = 1 FOR UPDATE")
    const rows = (await connection.rows(`${UNNUMBERED} LIMIT ${ROWS_PER_PASS}`)) as Array<[number, number, number]>
    if (rows.length === 0) return false
    let seq = await highest(connection)
    const [before] = await connection.rows("SELECT latest FROM gc_events WHERE last_seq = ? LIMIT 1", [seq])
    let latest = (before?.[0] ?? 0) as number
    const numbered = rows.map(([id, size, at]) => [(seq += size), (latest = Math.max(latest, size > 0 ? at : 0)), id])
    await connection.write({ guards: [], writes: [[STATEMENTS.numberEvents, numbered]] })
    return rows.length === ROWS_PER_PASS
  })

/** The number of the latest event, once all that committed before this call have theirs. */
export const lastSeq = async (database: Database): Promise<number> => {
  const behind = !database.dialect.singleWriter && (await database.rows(`${UNNUMBERED} LIMIT 1`)).length > 0
  for (let more = behind; more;) more = await numberSome(database)
  return highest(database)
}

export const readEvents = async (database: Database, query: EventQuery): Promise<Array<StoredEvent>> => {
  const { types, runId, upTo, since, until, limit } = query
  const hints = [runId, types?.length === 1 ? types[0] : undefined].flatMap((text) =>
    text === undefined ? [] : JSON.stringify(text),
  )
  const events: Array<StoredEvent> = []
  for (let { after } = query; ;) {
    const where = new Conditions(database.dialect)
      .add("last_seq > ?", after)
      .add("last_seq - size < ?", upTo)
      .add("size > ?", 0)
      .add("notable = ?", types?.every(isNotable) ? 1 : undefined)
      .add("at >= ?", since)
      .add("at < ?", until)
      .contains("body", hints)
    const sql = `SELECT last_seq, at, body FROM gc_events ${where.toString()} ORDER BY last_seq LIMIT ${ROWS_PER_READ}`
    const rows = (await database.rows(sql, where.params)) as Array<[number, number, string]>
    for (const [last, at, body] of rows) {
      const packed = JSON.parse(body) as Array<Packed>
      for (const [index, [type, actor, subject, run, payload, extras]] of packed.entries()) {
        const seq = last - packed.length + index + 1
        if (seq <= after || seq > (upTo ?? Infinity) || types?.includes(type) === false || run !== (runId ?? run))
          continue
        if (events.push({ seq, type, at, actor, subject, runId: run, payload, ...(extras && { extras }) }) === limit)
          return events
      }
      after = last
    }
    if (rows.length < ROWS_PER_READ) return events
  }
}
