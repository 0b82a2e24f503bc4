// The rows of a Beads database, as the lines of its export. Columns differ between versions, so none is assumed
// but the keys, and any that is not known here is passed on under its own name.
import { type Json, parseExact, printExact } from "../../base/json.ts"

export type BeadsRow = Readonly<Record<string, string | number | null>>

/** Beads works these out, and does not export them. */
const DERIVED = new Set(["content_hash", "source_repo", "is_blocked"])
const FLAGS = new Set(["ephemeral", "no_history", "pinned", "is_template", "crystallizes"])
const ZERO_COUNTS = new Set(["priority", "estimated_minutes"])
/** One column at first, and later one for each sort of target. */
const TARGETS = ["depends_on_id", "depends_on_issue_id", "depends_on_wisp_id", "depends_on_external"]

const filled = (row: BeadsRow): Array<[string, string | number]> =>
  Object.entries(row).filter((entry): entry is [string, string | number] => entry[1] !== null && entry[1] !== "")

const fieldOf = (column: string, value: string | number): Array<[string, Json]> => {
  if (DERIVED.has(column) || (value === 0 && !ZERO_COUNTS.has(column))) return []
  if (FLAGS.has(column)) return [[column, true]]
  if (column === "timeout_ns") return [["timeout", Number(value)]]
  const isJson = column === "metadata" || column === "waiters"
  return [[column, isJson ? (parseExact(String(value)) ?? value) : value]]
}

const edgeOf = (row: BeadsRow): Json => ({
  ...Object.fromEntries(filled(row).filter(([column]) => column !== "id" && !TARGETS.includes(column))),
  depends_on_id: TARGETS.map((column) => row[column]).find(Boolean),
})

export const beadLine = (
  row: BeadsRow,
  related: Readonly<Record<"labels" | "dependencies" | "comments", ReadonlyArray<BeadsRow>>>,
): string =>
  printExact({
    ...Object.fromEntries(filled(row).flatMap(([column, value]) => fieldOf(column, value))),
    labels: related.labels.map(({ label }) => label!),
    dependencies: related.dependencies.map(edgeOf),
    comments: related.comments,
  })

const MEMORY = "kv.memory."

/** Of the settings, only the custom types mean anything here. */
export const configLines = (rows: ReadonlyArray<BeadsRow>): Array<string> =>
  rows.flatMap(({ key, value }) => {
    if (!value) return []
    if (String(key).startsWith(MEMORY))
      return JSON.stringify({ _type: "memory", key: String(key).slice(MEMORY.length), value })
    return key === "types.custom" ? JSON.stringify({ _type: "config", key, value }) : []
  })
