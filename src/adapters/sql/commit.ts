// A commit as a batch of statements. Revision guards come first, so that a conflict is found before much is written.
import type { Edge } from "../../engine/edge.ts"
import type { Changes } from "../../engine/store.ts"
import { beadWrites } from "./bead-rows.ts"
import { columns, type Row, type Statement, type Write } from "./database.ts"

const insert = (table: string, list: string): Statement & { kind: "insert" } => ({
  kind: "insert",
  table,
  columns: columns(list),
})
const remove = (table: string, list: string): Statement => ({ kind: "delete", table, where: columns(list) })

const EDGE = "from_id:key to_id:key type:key"
const PIN: Statement = { ...insert("gc_recipes", "hash:key formulas:text"), ifAbsent: true }
const ADD_RUN = insert("gc_runs", "id:key formula:text recipe:key start_key:text input:text settings:text")
const LINK = insert("gc_edges", EDGE)
const UNLINK = remove("gc_edges", EDGE)
const EMIT = insert("gc_events", "type:key at:int actor:text subject:key run_id:key payload:text")
const DEQUEUE = remove("gc_jobs", "subject:key")
const ENQUEUE = insert("gc_jobs", "subject:key task:key family:key priority:int serial:int run_at:int")

const edgeRow = ({ from, to, type }: Edge): Row => [from, to, type]

export const batchOf = (changes: Changes): Array<Write> => {
  const batch: Array<Write> = [
    ...beadWrites(changes),
    [PIN, changes.recipes.map(({ hash, text }) => [hash, text])],
    [
      ADD_RUN,
      changes.runs.map((run) => [run.id, run.formula, run.recipe, run.key, run.input, JSON.stringify(run.settings)]),
    ],
    [UNLINK, changes.unlinked.map(edgeRow)],
    [LINK, changes.linked.map(edgeRow)],
    [
      EMIT,
      changes.events.map((e) => [e.type, e.at, e.actor, e.subject, e.runId, e.payload && JSON.stringify(e.payload)]),
    ],
    [DEQUEUE, changes.dequeued.map((subject) => [subject])],
    [ENQUEUE, changes.enqueued.map((job) => [job.subject, job.task, job.family, job.priority, job.serial, job.runAt])],
  ]
  return batch.filter(([, rows]) => rows.length > 0)
}
