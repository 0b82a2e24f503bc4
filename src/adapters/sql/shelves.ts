// Finding what closed long ago. A page is cut before it is filtered, so that no query takes long however few match.
import type { Kind } from "../../engine/retention/policy.ts"
import { Conditions } from "./conditions.ts"
import type { Database, Row } from "./database.ts"
import { POSITION } from "./runs.ts"

const PAGE = 500
const ON_SHELF = ["route", "priority", "serial"]
const CLOSED_AT = "(SELECT closed_at FROM gc_beads b WHERE b.id = r.id)"

export async function* closedBefore(
  database: Database,
  among: Kind,
  time: number,
): AsyncGenerator<Array<string>, void> {
  const [key, source, condition, value] =
    among === "runs"
      ? [POSITION, `r.id, ${CLOSED_AT} FROM gc_runs r`, "r.started_at < ?", time]
      : [ON_SHELF, "id, closed_at FROM gc_beads", "phase = ?", among]
  // Not every database seeks by a comparison of rows. So each query holds the first `fixed` columns at the last row's.
  for (let [last, fixed]: [Row | undefined, number] = [undefined, 0]; fixed >= 0;) {
    const where = new Conditions(database.dialect).add(condition, value)
    for (let at = 0; at <= fixed; at++) where.add(`${key[at]} ${at < fixed ? "=" : ">"} ?`, last?.[at])
    const order = key.slice(fixed).join(", ")
    const sql = `SELECT ${key.join(", ")}, ${source} ${where.toString()} ORDER BY ${order} LIMIT ${PAGE}`
    const rows = await database.rows(sql, where.params)
    yield rows.filter((row) => ((row.at(-1) as number | null) ?? time) < time).map((row) => row.at(-2) as string)
    if (rows.length < PAGE) fixed--
    else [last, fixed] = [rows.at(-1), key.length - 1]
  }
}
