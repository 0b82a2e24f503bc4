// Finding and counting beads.
import type { Bead, Status } from "../../engine/bead.ts"
import type { BeadScan, Tally } from "../../engine/store.ts"
import { BEAD_COLUMNS, decodeBead, routeKey } from "./bead-rows.ts"
import { Conditions } from "./conditions.ts"
import type { Database, Dialect } from "./database.ts"

type Filter = Omit<BeadScan, "order" | "limit">

const ORDERS: Readonly<Record<BeadScan["order"], string>> = {
  priority: "priority, serial",
  oldest: "serial",
  newest: "serial DESC",
  updated: "updated_at DESC, serial DESC",
}

/** The condition of a small index that holds every match. SQLite uses one only if a query repeats its condition. */
const smallIndex = ({ assignees, labelHints }: Filter): string | undefined => {
  if (assignees !== undefined && !assignees.includes("")) return "assignee <> ''"
  return labelHints?.length ? "labels IS NOT NULL" : undefined
}

const conditionsOf = (dialect: Dialect, query: Filter): Conditions => {
  const { mentions, prefixes, ids } = query
  // A few ids find their rows sooner than a phase does, and an expression keeps SQLite from thinking otherwise.
  const where = new Conditions(dialect)
    .oneOf("id", ids)
    .oneOf(ids ? "coalesce(phase, '')" : "phase", query.phases)
    .add("(phase IS NULL OR phase <> ?)", query.phases ? undefined : "own")
    .oneOf("route", query.routes?.map(routeKey))
    .oneOf("status", query.statuses)
    .oneOf("assignee", query.assignees)
    .oneOf("type", query.types)
    .add("id >= ?", query.runId)
    .add("id < ?", query.runId && `${query.runId}/`)
    .add("run_id = ?", query.runId)
    .add("holder = ?", query.holder)
    .add("blockers > ?", query.blocked ? 0 : undefined)
    .add("created_at > ?", query.createdAfter)
    .add("closed_at > ?", query.closedAfter)
    .add("updated_at > ?", query.updatedAfter)
    .add(dialect.contains("id"), query.idContains)
    .contains("metadata", query.metadataHints)
    .contains("labels", query.labelHints)
  const indexed = smallIndex(query)
  if (indexed !== undefined) where.addAll(indexed, [])
  if (mentions !== undefined) {
    const pattern = `%${mentions.replaceAll(/[!%_]/g, "!$&")}%`
    // SQLite's LIKE ignores case by itself, in half the time that lower() takes.
    const like = (column: string): string => `${dialect.singleWriter ? column : `lower(${column})`} LIKE ? ESCAPE '!'`
    where.addAll(`(${like("title")} OR ${like("id")})`, [pattern, pattern])
  }
  if (prefixes !== undefined) {
    const cases = prefixes.map(([prefix, counts]) => `WHEN substr(id, 1, ${prefix.length}) = ? THEN ${Number(counts)}`)
    where.addAll(
      `CASE ${cases.join(" ")} END = 1`,
      prefixes.map(([prefix]) => prefix),
    )
  }
  return where
}

/** Each route in one phase, by one step along the index for each. */
const ROUTES = `WITH RECURSIVE routes (name) AS (
  SELECT min(route) FROM gc_beads WHERE phase = ? UNION ALL
  SELECT (SELECT min(route) FROM gc_beads WHERE phase = ? AND route > name) FROM routes WHERE name IS NOT NULL
) SELECT name FROM routes WHERE name IS NOT NULL`

export const scanBeads = async (database: Database, query: BeadScan): Promise<Array<Bead>> => {
  const { phases, order, limit } = query
  const where = conditionsOf(database.dialect, query)
  // The index is in order of priority only within a route. Told the routes, SQLite reads just the head of each.
  const isHead = order === "priority" && limit !== undefined && !query.routes && !query.ids && !query.runId
  if (database.dialect.singleWriter && phases?.length && isHead && smallIndex(query) === undefined) {
    const routes = phases.map(() => `SELECT name FROM (${ROUTES})`).join(" UNION ")
    where.addAll(
      `route IN (${routes})`,
      phases.flatMap((phase) => [phase, phase]),
    )
  }
  const sql = `SELECT ${BEAD_COLUMNS} FROM gc_beads ${where.toString()} ORDER BY ${ORDERS[order]} LIMIT ?`
  return (await database.rows(sql, [...where.params, limit ?? Number.MAX_SAFE_INTEGER])).map(decodeBead)
}

export const tallyBeads = async (database: Database, query: Filter, now: number): Promise<Array<Tally>> => {
  const where = conditionsOf(database.dialect, query)
  const flag = (condition: string): string => `CASE WHEN ${condition} THEN 1 ELSE 0 END`
  const ready = flag("phase = 'ready' AND coalesce(defer_until, 0) <= ?")
  const sql = `SELECT status, ${flag("blockers > 0")}, ${ready}, count(*) FROM gc_beads ${where.toString()} GROUP BY 1, 2, 3`
  return (await database.rows(sql, [now, ...where.params])).map(([status, blocked, isReady, count]) => ({
    status: status as Status,
    blocked: blocked === 1,
    ready: isReady === 1,
    count: Number(count),
  }))
}
