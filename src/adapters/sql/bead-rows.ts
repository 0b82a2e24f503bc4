// Beads as rows.
import { Key } from "../../base/keys.ts"
import { type Bead, BLANK, PAUSED, type Phase, phaseOf } from "../../engine/bead.ts"
import { mailLineOf } from "../../engine/mail.ts"
import { runState } from "../../engine/read/summary.ts"
import { kindOf } from "../../engine/retention/policy.ts"
import type { Changes, Shelf } from "../../engine/store.ts"
import { type Dialect, type Row, type Value, type Write } from "./database.ts"
import { namesOf, STATEMENTS } from "./statements.ts"

const UPDATES = [STATEMENTS.setCounts, STATEMENTS.setState, STATEMENTS.setContent]

export const BEAD_COLUMNS: string = namesOf(STATEMENTS.addBead)

/** What the `route` column holds for a target. Whoever reads by it checks the metadata too. */
export const routeKey = (target: string): string => target.slice(0, 200).replaceAll("\0", "")

/** Which line of its phase a bead stands in. */
const routeOf = (bead: Bead, phase: Phase | null): string => {
  if (phase === "own") return bead.type
  if (phase === "parked" && bead.parked !== PAUSED) return bead.parked!
  const target = mailLineOf(bead) ?? bead.metadata[Key.routedTo]
  return target === undefined ? "" : routeKey(target)
}

/** Lists and retention find these few kinds of closed bead through the index of live ones, at no cost to a step. */
const shelfOf = (bead: Bead): Shelf | null => {
  if (bead.runId !== null && bead.runId !== bead.id) return null
  const kind = kindOf(bead)
  if (kind !== "runs") return kind
  return runState(bead) === "passed" ? null : "unpassed"
}

/** The first `groups` groups of columns. */
const encode = (b: Bead, groups: number): Array<Value> => {
  const row: Array<Value> = [b.rev, b.stage, b.blockers, b.upsets, b.pending, b.failures, b.size]
  if (groups === 1) return row
  const phase = phaseOf(b)
  row.push(b.status, phase ?? shelfOf(b), routeOf(b, phase), b.task, b.holder, b.epoch, b.lost, b.reruns)
  row.push(b.updatedAt, b.closedAt, b.deferUntil, b.alarm, b.parked, JSON.stringify(b.metadata))
  if (groups === 2) return row
  const labels = b.labels.length === 0 ? null : JSON.stringify(b.labels)
  const details = b.details === BLANK.details ? null : JSON.stringify(b.details)
  row.push(b.priority, b.type, b.assignee, b.title, labels, details, b.notes, b.description)
  if (groups === 4) row.push(b.id, b.runId, b.serial, b.createdAt, b.step && JSON.stringify(b.step))
  return row
}

const parsed = <A>(value: Value | undefined, otherwise: A): A =>
  value === null ? otherwise : (JSON.parse(value as string) as A)

/** A row of `BEAD_COLUMNS`. */
export const decodeBead = (row: Row): Bead =>
  ({
    id: row[29],
    runId: row[30],
    rev: row[0],
    serial: row[31],
    status: row[7],
    type: row[22],
    priority: row[21],
    title: row[24],
    description: row[28],
    notes: row[27],
    assignee: row[23],
    labels: parsed(row[25], BLANK.labels),
    metadata: parsed(row[20], BLANK.metadata),
    details: parsed(row[26], BLANK.details),
    createdAt: row[32],
    updatedAt: row[15],
    closedAt: row[16],
    deferUntil: row[17],
    alarm: row[18],
    parked: row[19],
    step: parsed(row[33], null),
    stage: row[1],
    blockers: row[2],
    upsets: row[3],
    pending: row[4],
    failures: row[5],
    size: row[6],
    task: row[10],
    holder: row[11],
    epoch: row[12],
    lost: row[13],
    reruns: row[14],
  }) as Bead

const sameContent = (a: Bead, b: Bead): boolean =>
  a.priority === b.priority &&
  a.type === b.type &&
  a.assignee === b.assignee &&
  a.title === b.title &&
  a.labels === b.labels &&
  a.details === b.details &&
  a.notes === b.notes &&
  a.description === b.description

const sameState = (a: Bead, b: Bead): boolean =>
  a.status === b.status &&
  a.metadata === b.metadata &&
  a.task === b.task &&
  a.holder === b.holder &&
  a.epoch === b.epoch &&
  a.lost === b.lost &&
  a.reruns === b.reruns &&
  a.updatedAt === b.updatedAt &&
  a.closedAt === b.closedAt &&
  a.deferUntil === b.deferUntil &&
  a.alarm === b.alarm &&
  a.parked === b.parked &&
  phaseOf(a) === phaseOf(b)

/** Runs that start together advance together. With their Nth beads side by side, each commit writes fewer of a file's pages. */
const abreast = (beads: ReadonlyArray<Bead>): Array<Bead> => {
  const ranks: Array<Array<Bead>> = []
  let rank = 0
  beads.forEach((bead, index) => {
    rank = bead.runId === beads[index - 1]?.runId ? rank + 1 : 0
    ;(ranks[rank] ??= []).push(bead)
  })
  return ranks.flat()
}

export const beadWrites = ({ inserted, updated }: Changes, { singleWriter }: Dialect): Array<Write> => {
  const rows: Array<Array<Row>> = [[], [], []]
  for (const { before, after } of updated) {
    const groups = !sameContent(before, after) ? 3 : sameState(before, after) ? 1 : 2
    const row = encode(after, groups)
    row.push(before.id, before.rev)
    rows[groups - 1]!.push(row)
  }
  return [
    ...UPDATES.map((statement, index): Write => [statement, rows[index]!]),
    [STATEMENTS.addBead, (singleWriter ? abreast(inserted) : inserted).map((bead) => encode(bead, 4))],
  ]
}
