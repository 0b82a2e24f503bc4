// Lines of a Beads export, and reading ours back.
import type { Sandbox } from "../support/city.ts"

export type Line = Readonly<Record<string, unknown>>

export const THEN = "2026-01-02T03:04:05Z"

export const issue = (id: string, fields: Line = {}): Line => ({
  id,
  title: id,
  status: "open",
  priority: 2,
  issue_type: "task",
  created_at: THEN,
  updated_at: THEN,
  ...fields,
})

export const needs = (id: string, ...targets: ReadonlyArray<string>): Line => ({
  dependencies: targets.map((to) => ({ issue_id: id, depends_on_id: to, type: "blocks", created_at: THEN })),
})

export const jsonl = (...lines: ReadonlyArray<Line>): string =>
  lines.map((line) => `${JSON.stringify(line)}\n`).join("")

export const load = (city: Sandbox, ...lines: ReadonlyArray<Line>): Promise<Line> =>
  city.with({ stdin: jsonl(...lines) }).json("bd", "import", "-")

/** Without the fields that an export works out. */
export const parsed = (text: string): Array<Line> =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => {
      const fields = JSON.parse(line) as Record<string, unknown>
      for (const key of ["_type", "dependency_count", "dependent_count", "comment_count", "parent"]) delete fields[key]
      return fields
    })
