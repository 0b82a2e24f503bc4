// Writing the target, a page to a commit.
import { StoreError } from "../../base/errors.ts"
import { alarmSubject } from "../../engine/ledger/changes.ts"
import type { Database, Reader, Row, Write } from "../sql/database.ts"
import { encodeJob } from "../sql/queue.ts"
import { STATEMENTS } from "../sql/statements.ts"
import { jobsIn } from "./jobs.ts"
import { keyOf, lastKey, pages, positionOf, type Table, TABLES, weigh } from "./tables.ts"

/** Beads' jobs commit with them, as they always do, and so go to whichever queue the target has. */
const jobWrites = (beads: ReadonlyArray<Row>): Array<Write> => {
  const rows = jobsIn(beads).map(encodeJob)
  return rows.length > 0 ? [[STATEMENTS.enqueue, rows]] : []
}

/** Events have no unique key of their own. With a token, a page that is sent twice conflicts as any other does. */
const withTokens = (table: Table, events: ReadonlyArray<Row>): Array<Row> =>
  events.map((row, at) => row.with(positionOf(table, "token"), at === 0 ? `copy-${keyOf(table, row)[0]}` : null))

const writesOf = (table: Table, rows: ReadonlyArray<Row>): Array<Write> => [
  [table.statement, table.part === "events" ? withTokens(table, rows) : rows],
  ...(table.part === "beads" ? jobWrites(rows) : []),
]

/** Adds the rows that come after the target's last. It gives the weight of each page once that is stored. */
export async function* fill(source: Reader, target: Database, table: Table): AsyncGenerator<number> {
  const from = await lastKey(target, table)
  let after = from
  for await (const rows of pages(source, table, from)) {
    const applied = await target.write({ guards: [], writes: writesOf(table, rows) })
    // A page whose reply was lost, or that an earlier process sent as it died, has been stored after all.
    const last = applied ? keyOf(table, rows.at(-1)!) : await lastKey(target, table)
    if (String(last) === String(after)) throw new StoreError(`${target.name} refused ${table.part} as duplicates.`)
    yield weigh(table, rows)
    if (!applied) return yield* fill(source, target, table)
    after = last
  }
}

const DELETE_ROWS = 1000

/** Empties an unfinished copy, in commits that are small enough for any server. */
export async function* clear(database: Database): AsyncGenerator<number> {
  for (const { part, statement, key } of TABLES) {
    const [table, column] = [statement.table, key[0]!]
    for (;;) {
      const keys = await database.rows(`SELECT ${column} FROM ${table} ORDER BY ${column} LIMIT ${DELETE_ROWS}`)
      if (keys.length === 0) break
      const subjects = keys.flatMap(([id]) => [[id!], [alarmSubject(String(id))]])
      if (part === "beads") await database.write({ guards: [], writes: [[STATEMENTS.dequeue, subjects]] })
      await database.execute(`DELETE FROM ${table} WHERE ${column} <= ?`, keys.at(-1)!)
      yield keys.length
    }
  }
}
