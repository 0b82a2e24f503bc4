// Reading both stores back, and comparing every value.
import { StoreError } from "../../base/errors.ts"
import type { Database, Row } from "../sql/database.ts"
import { keyOf, pages, rowsAfter, type Table, weigh } from "./tables.ts"

/** The copy is not the source's equal. `what` never holds a value, which may be private. */
export class Difference extends StoreError {
  constructor(target: string, what: string) {
    super(`The copy in ${target} differs from the source in ${what}. Nothing was switched. Empty it, and start again.`)
  }
}

/** Gives the weight of each page that is found equal. Rows that only the target has, at its end, show in its counts. */
export async function* compare(source: Database, target: Database, table: Table): AsyncGenerator<number> {
  const { columns } = table.statement
  let after: Row | undefined
  for await (const rows of pages(source, table)) {
    const copies = await rowsAfter(target, table, after, rows.length)
    for (const [index, row] of rows.entries()) {
      // A token means something only to the store that was given it.
      const wrong = columns.find(({ name }, at) => name !== "token" && copies[index]?.[at] !== row[at])
      if (wrong) throw new Difference(target.name, `${table.part}: ${wrong.name} of ${keyOf(table, row).join(" ")}`)
    }
    after = keyOf(table, rows.at(-1)!)
    yield weigh(table, rows)
  }
}
