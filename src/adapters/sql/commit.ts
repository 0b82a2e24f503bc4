// A commit as a batch of statements. Revision guards come first, so that a conflict is found before much is written.
import { orderedId } from "../../base/ids.ts"
import type { Edge } from "../../engine/edge.ts"
import { isNotable } from "../../engine/event.ts"
import type { Changes } from "../../engine/store.ts"
import { beadWrites } from "./bead-rows.ts"
import type { Batch, Dialect, Row, Write } from "./database.ts"
import { eventWrite } from "./events.ts"
import { encodeJob } from "./queue.ts"
import { runWrite } from "./runs.ts"
import { STATEMENTS } from "./statements.ts"

const edgeRow = ({ from, to, type }: Edge): Row => [from, to, type]

export const batchOf = (dialect: Dialect, changes: Changes): Batch => {
  const { events, enqueued } = changes
  const token = dialect.singleWriter ? undefined : orderedId("commit")
  const writes: Array<Write> = [
    ...beadWrites(changes, dialect),
    [STATEMENTS.addRecipe, changes.recipes.map(({ hash, text }) => [hash, text])],
    runWrite(changes),
    [STATEMENTS.removeBead, changes.erased.map(({ id }) => [id])],
    [STATEMENTS.removeRun, changes.erased.filter(({ id, runId }) => id === runId).map(({ id }) => [id])],
    [STATEMENTS.unlink, changes.unlinked.map(edgeRow)],
    [STATEMENTS.link, changes.linked.map(edgeRow)],
    eventWrite(dialect, changes, token),
    [STATEMENTS.dequeue, changes.dequeued.map((subject) => [subject])],
    [STATEMENTS.enqueue, enqueued.map(encodeJob)],
  ]
  return {
    writes: writes.filter(([, rows]) => rows.length > 0),
    guards: changes.updated.filter(({ after }) => after.rev > 0).map(({ after }) => after.id),
    news: events.some(({ type }) => isNotable(type)) ? "notable" : enqueued.length > 0 ? "jobs" : "events",
    token,
  }
}
