import type { Column, Dialect, Statement } from "../sql/database.ts"
import { namesOf } from "../sql/statements.ts"

export interface MysqlDialect extends Dialect {
  /** A statement that takes all its rows as one JSON parameter. */
  readonly textOf: (statement: Statement) => string
}

export const dialectOf = (version: string): MysqlDialect => {
  const isMariaDb = version.includes("MariaDB")
  // Compares code points, and does not take "a" and "a " for the same. Each server has its own name for that.
  const collation = isMariaDb ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin"
  const charset = `CHARACTER SET utf8mb4 COLLATE ${collation}`
  const types = { key: `VARCHAR(255) ${charset}`, text: `LONGTEXT ${charset}`, int: "BIGINT" }
  const table = " ENGINE = InnoDB ROW_FORMAT = DYNAMIC"
  const rowsOf = (columns: ReadonlyArray<Column>): string =>
    `JSON_TABLE(?, '$[*]' COLUMNS (${columns.map(({ type }, at) => `c${at} ${types[type]} PATH '$[${at}]'`).join(", ")})) r`

  const textOf = (statement: Statement): string => {
    const { kind, columns, where } = statement
    const rows = rowsOf([...columns, ...where])
    const matches = where.map(({ name }, at) => `t.${name} = r.c${columns.length + at}`).join(" AND ")
    // A scan of a table that is still small would lock rows that are not ours.
    const joined = `${rows} STRAIGHT_JOIN ${statement.table} t FORCE INDEX (PRIMARY) ON ${matches}`
    if (kind === "delete") return `DELETE t FROM ${joined}`
    if (kind === "update")
      return `UPDATE ${joined} SET ${columns.map(({ name }, at) => `t.${name} = r.c${at}`).join(", ")}`
    return `INSERT ${kind === "insertIfAbsent" ? "IGNORE " : ""}INTO ${statement.table} (${namesOf(statement)}) SELECT * FROM ${rows}`
  }
  const texts = new Map<Statement, string>()

  return {
    types,
    counter: "BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY",
    table: { compact: table, churning: table, plain: table },
    whereSet: () => "",
    inList: (column) => `${column} IN (SELECT v FROM JSON_TABLE(?, '$[*]' COLUMNS (v ${types.key} PATH '$')) list)`,
    inRuns: (name, column) => `JSON_TABLE(?, '$[*]' COLUMNS (value ${types.key} PATH '$')) r STRAIGHT_JOIN ${name} t
      ON t.${column} >= r.value AND t.${column} < CONCAT(r.value, '/')`,
    contains: (column) => `INSTR(${column}, ?) > 0`,
    upsert: (_key, columns) =>
      `ON DUPLICATE KEY UPDATE ${columns.map((name) => `${name} = VALUES(${name})`).join(", ")}`,
    now: "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)",
    singleWriter: false,
    // MySQL refuses to lock a JSON_TABLE, and MariaDB has no way to leave one out.
    lock: `SELECT t.id, t.rev FROM JSON_TABLE(?, '$[*]' COLUMNS (v ${types.key} PATH '$')) list
      STRAIGHT_JOIN gc_beads t FORCE INDEX (PRIMARY) ON t.id = list.v FOR UPDATE${isMariaDb ? "" : " OF t"}`,
    textOf: (statement) => texts.get(statement) ?? texts.set(statement, textOf(statement)).get(statement)!,
  }
}
