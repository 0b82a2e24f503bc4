// The Store service on any SQL database.
import { andThen } from "../../base/awaitable.ts"
import type { Edge } from "../../engine/edge.ts"
import type { Run } from "../../engine/run.ts"
import type { Session, StoreService } from "../../engine/store.ts"
import { BEAD_COLUMNS, decodeBead } from "./bead-rows.ts"
import { batchOf } from "./commit.ts"
import type { Connection, Database, Dialect, Row } from "./database.ts"
import { firstSeq, pruneEvents, seqBefore } from "./event-ages.ts"
import { lastSeq, readEvents } from "./events.ts"
import { scanRuns } from "./runs.ts"
import { scanBeads, tallyBeads } from "./scan.ts"
import { closedBefore } from "./shelves.ts"
import { namesOf, STATEMENTS } from "./statements.ts"

const decodeEdge = ([from, to, type]: Row): Edge => ({ from, to, type }) as Edge

const decodeRun = ([id, formula, recipe, key, input, settings]: Row): Run =>
  ({ id, formula, recipe, key, input, settings: JSON.parse(settings as string) as unknown }) as Run

const OWN_COLUMNS = BEAD_COLUMNS.replaceAll(/\w+/g, "t.$&")
const RUNS = `SELECT ${namesOf(STATEMENTS.addRun)} FROM gc_runs`

const sessionOn = (connection: Connection, dialect: Dialect): Session => {
  const { inList, inRuns } = dialect
  const select = (sql: string, ...lists: ReadonlyArray<ReadonlyArray<string>>): Promise<Array<Row>> =>
    connection.rows(
      sql,
      lists.map((list) => JSON.stringify(list)),
    )
  const beads = `SELECT ${BEAD_COLUMNS} FROM gc_beads`
  const edges = "SELECT t.from_id, t.to_id, t.type FROM"
  return {
    async beads(ids) {
      const roots = `SELECT run_id FROM gc_beads WHERE ${inList("id")}`
      const rows = await select(
        `${beads} WHERE ${inList("id")} UNION ALL ${beads} WHERE id IN (${roots} AND run_id <> id)`,
        ids,
        ids,
      )
      return rows.map(decodeBead)
    },
    async beadsOfRuns(ids) {
      // The range of a run also holds the runs that it has started.
      const wanted = new Set<string | null>(ids)
      const found = (await select(`SELECT ${OWN_COLUMNS} FROM ${inRuns("gc_beads", "id")}`, [...new Set(ids)])).map(
        decodeBead,
      )
      return [...new Map(found.filter((bead) => wanted.has(bead.runId)).map((bead) => [bead.id, bead])).values()]
    },
    edges: async (end, ids) =>
      (await select(`${edges} gc_edges t WHERE ${inList(`t.${end}_id`)}`, ids)).map(decodeEdge),
    edgesOfRuns: async (ids) =>
      (
        await select(
          `${edges} ${inRuns("gc_edges", "from_id")} UNION ${edges} ${inRuns("gc_edges", "to_id")}`,
          ids,
          ids,
        )
      ).map(decodeEdge),
    runs: async (ids) => (await select(`${RUNS} WHERE ${inList("id")}`, ids)).map(decodeRun),
    recipe: async (hash) =>
      (await connection.rows("SELECT formulas FROM gc_recipes WHERE hash = ?", [hash]))[0]?.[0] as string | undefined,
    line: async (limiterId, limit) =>
      (
        await connection.rows(
          "SELECT id FROM gc_beads WHERE phase = 'parked' AND route = ? ORDER BY priority, serial LIMIT ?",
          [limiterId, limit],
        )
      ).flat() as Array<string>,
    revisions: async (ids) =>
      new Map((await select(`SELECT id, rev FROM gc_beads WHERE ${inList("id")}`, ids)) as Array<[string, number]>),
    commit: (changes) => connection.write(batchOf(dialect, changes)),
  }
}

/**
 * A commit may turn out to need more than was locked for it. To wait for those would take locks out of order, and
 * the deadlock would stall both workers until the server found it. So if one is taken, that counts as a conflict.
 */
const holding = (connection: Connection, dialect: Dialect, ids: ReadonlyArray<string>): Connection => ({
  rows: (sql, params) => connection.rows(sql, params),
  async write(batch) {
    const held = new Set(ids)
    const more = dialect.singleWriter ? [] : batch.guards.filter((id) => !held.has(id))
    const free = more.length > 0 ? await connection.rows(`${dialect.lock} SKIP LOCKED`, [JSON.stringify(more)]) : []
    return free.length === more.length && connection.write(batch)
  },
})

export const sqlStore = (database: Database): StoreService => {
  const { dialect } = database
  return {
    ...sessionOn(database, dialect),
    remote: !dialect.singleWriter,
    name: database.name,
    locked: (ids, body) =>
      database.transaction(async (connection) => {
        const revisions = await connection.rows(dialect.lock, [JSON.stringify(ids.toSorted())])
        return body(
          sessionOn(holding(connection, dialect, ids), dialect),
          new Map(revisions as Array<[string, number]>),
        )
      }),
    subscribe: (listener) => database.subscribe(listener),
    scan: (query) => scanBeads(database, query),
    tally: (query, now) => tallyBeads(database, query, now),
    events: (query) => readEvents(database, query),
    lastSeq: () => lastSeq(database),
    firstSeq: () => firstSeq(database),
    seqBefore: (time) => seqBefore(database, time),
    pruneEvents: (time) => pruneEvents(database, time),
    scanRuns: (query) => scanRuns(database, query),
    closedBefore: (shelf, time) => closedBefore(database, shelf, time),
    guest(transaction) {
      const connection = database.guest(transaction)
      return {
        synchronous: dialect.singleWriter,
        commit: (changes) => connection.write(batchOf(dialect, changes)),
        run: (id) => andThen(connection.rows(`${RUNS} WHERE id = ?`, [id]), (rows) => rows.map(decodeRun)[0]),
      }
    },
  }
}
