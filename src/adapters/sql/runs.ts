// Runs as rows. One index, which only grows at its end, gives their order and holds a number for each filter.
// So a search for a rare workflow or key reads that index and not the table.
import { scatter } from "../../base/ids.ts"
import type { Changes, RunScan, ScannedRun } from "../../engine/store.ts"
import { Conditions } from "./conditions.ts"
import type { Database, Row, Value, Write } from "./database.ts"
import { STATEMENTS } from "./statements.ts"

const markOf = (text: string): number => Math.floor(scatter(text) * 2 ** 31)

/** A run's tier is the sum of those that apply. */
const EPHEMERAL = 1
const CHILD = 2

export const runWrite = ({ runs, inserted }: Changes): Write => {
  if (runs.length === 0) return [STATEMENTS.addRun, []]
  const roots = new Map(inserted.filter(({ id, runId }) => id === runId).map((root) => [root.id, root]))
  const rows = runs.map(({ id, formula, recipe, key, input, settings }): Row => {
    const { createdAt, serial, step } = roots.get(id)!
    const tier = (settings.ephemeral ? EPHEMERAL : 0) + (step!.owner === undefined ? 0 : CHILD)
    const marks = [markOf(key ?? id), markOf(formula)]
    return [id, formula, recipe, key, input, JSON.stringify(settings), createdAt, serial, ...marks, tier]
  })
  return [STATEMENTS.addRun, rows]
}

export const POSITION: ReadonlyArray<string> = ["r.started_at", "r.serial", "r.key_mark"]

export const scanRuns = async (database: Database, query: RunScan): Promise<Array<ScannedRun>> => {
  const { formula, key, ephemeral, phases } = query
  const where = new Conditions(database.dialect)
    .add("r.started_at >= ?", query.since)
    .add("r.started_at < ?", query.before)
    .before(POSITION, query.olderThan)
    .add("r.formula_mark = ?", formula === undefined ? undefined : markOf(formula))
    .add("r.key_mark = ?", key === undefined ? undefined : markOf(key))
    .add("r.tier < ?", query.children ? undefined : CHILD)
    .add(`r.tier % ${CHILD} = ?`, ephemeral === undefined ? undefined : Number(ephemeral))
  // With phases, the few roots that have them are found first and sorted. Adding 0 keeps the planner off the other way.
  const order = POSITION.map((column) => `${column}${phases ? " + 0" : ""} DESC`).join(", ")
  const among = phases
    ? `JOIN gc_beads b ON b.id = r.id AND b.run_id = b.id AND b.phase IN ('${phases.join("', '")}')`
    : ""
  const page = `SELECT r.id, ${POSITION.join(", ")} FROM gc_runs r ${among} ${where.toString()} ORDER BY ${order} LIMIT ?`
  const found = await database.rows(page, [...where.params, query.limit])
  // Asked for apart, so that the search above reads only the index.
  const named = `SELECT id, start_key FROM gc_runs WHERE ${database.dialect.inList("id")}`
  const keys = new Map((await database.rows(named, [JSON.stringify(found.map(([id]) => id))])) as Array<[Value, Value]>)
  return found.map(([id, ...position]) => ({ id, key: keys.get(id!) ?? null, position }) as unknown as ScannedRun)
}
