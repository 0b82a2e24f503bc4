// Every statement that a batch can hold, in the order that a batch applies them.
import { type Column, columns, type Statement } from "./database.ts"

const insert = (table: string, list: ReadonlyArray<Column>): Statement => ({
  kind: "insert",
  table,
  columns: list,
  where: [],
})
const remove = (table: string, where: ReadonlyArray<Column>): Statement => ({
  kind: "delete",
  table,
  columns: [],
  where,
})
const update = (table: string, list: ReadonlyArray<Column>, where: string): Statement => ({
  kind: "update",
  table,
  columns: list,
  where: columns(where),
})

// A bead's columns are in four groups, from the most often changed, so that an update writes only what it must.
const COUNTS = columns("rev:int stage:key blockers:int upsets:int pending:int failures:int size:int")
const STATE = columns(
  "status:key phase:key route:key task:key holder:key epoch:int lost:int reruns:int updated_at:int closed_at:int defer_until:int alarm:int parked:key metadata:text",
)
const CONTENT = columns(
  "priority:int type:text assignee:text title:text labels:text details:text notes:text description:text",
)
const FIXED = columns("id:key run_id:key serial:int created_at:int step:text")
const GUARD = "id:key rev:int"

const EDGE = columns("from_id:key to_id:key type:key")
const EVENTS = columns("size:int at:int notable:int token:key body:text")

const RUN = columns("id:key formula:text recipe:key start_key:text input:text settings:text")
const LISTING = columns("started_at:int serial:int key_mark:int formula_mark:int tier:int")
const NUMBERS = columns("last_seq:int latest:int")

export const STATEMENTS = {
  setCounts: update("gc_beads", COUNTS, GUARD),
  setState: update("gc_beads", [...COUNTS, ...STATE], GUARD),
  setContent: update("gc_beads", [...COUNTS, ...STATE, ...CONTENT], GUARD),
  addBead: insert("gc_beads", [...COUNTS, ...STATE, ...CONTENT, ...FIXED]),
  addRecipe: { ...insert("gc_recipes", columns("hash:key formulas:text")), kind: "insertIfAbsent" },
  addRun: insert("gc_runs", [...RUN, ...LISTING]),
  removeBead: remove("gc_beads", columns("id:key")),
  removeRun: remove("gc_runs", columns("id:key")),
  unlink: remove("gc_edges", EDGE),
  link: insert("gc_edges", EDGE),
  addEvents: insert("gc_events", [...NUMBERS, ...EVENTS]),
  numberEvents: update("gc_events", NUMBERS, "id:int"),
  removeEvents: remove("gc_events", columns("id:int")),
  dequeue: remove("gc_jobs", columns("subject:key")),
  enqueue: insert("gc_jobs", columns("subject:key task:key skill:text family:key priority:int serial:int run_at:int")),
} as const satisfies Record<string, Statement>

/** For a single writer, which can number events as it adds them. */
export const APPEND_EVENTS: Statement = insert("gc_events", [
  { name: "last_seq", type: "int", value: "(SELECT coalesce(max(last_seq), 0) FROM gc_events) + ?" },
  {
    name: "latest",
    type: "int",
    value: "max(coalesce((SELECT latest FROM gc_events ORDER BY id DESC LIMIT 1), 0), ?)",
  },
  ...EVENTS,
])

export const namesOf = ({ columns: list }: Statement): string => list.map(({ name }) => name).join(", ")
