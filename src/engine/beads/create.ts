import { Refusal } from "../../base/errors.ts"
import { nextSerial, shortId } from "../../base/ids.ts"
import { checkSize } from "../../base/json.ts"
import { type Bead, BLANK, type Details, isOwn, revise } from "../bead.ts"
import { EdgeType } from "../edge.ts"
import { EventType } from "../event.ts"
import type { Draft } from "../ledger/draft.ts"

/** What a user may write on any bead. */
export type Fields = Partial<
  Pick<
    Bead,
    "title" | "description" | "notes" | "type" | "priority" | "assignee" | "labels" | "metadata" | "deferUntil"
  >
>

export interface NewBead extends Fields {
  readonly id: string
  readonly title: string
  readonly details?: Details | undefined
  readonly parent?: string | undefined
}

const LONGEST_NAME = 255

/** Refuses a bead that some store could not give back as it is. */
export const checked = (bead: Bead): Bead => {
  const refuse = (problem: string): Refusal => new Refusal("invalid_argument", problem)
  if (bead.title.trim() === "") throw refuse("A bead needs a title.")
  if (!Number.isInteger(bead.priority) || bead.priority < 0 || bead.priority > 4)
    throw refuse("Priority must be from 0 to 4.")
  for (const field of ["title", "description", "notes", "type", "assignee"] as const) {
    if (checkSize(`The ${field}`, bead[field]).includes("\0")) throw refuse(`The ${field} contains a NUL character.`)
  }
  if (isOwn(bead)) throw refuse(`Types that start with "gc:" are the engine's own.`)
  for (const field of ["type", "assignee"] as const) {
    if (bead[field].length > LONGEST_NAME) throw refuse(`The ${field} is longer than ${LONGEST_NAME} characters.`)
  }
  for (const field of ["design", "acceptanceCriteria", "externalRef"] as const)
    checkSize(`The ${field}`, bead.details[field] ?? "")
  for (const [key, value] of Object.entries(bead.metadata)) {
    if (key === "" || key === "__proto__") throw refuse(`${JSON.stringify(key)} cannot be a metadata key.`)
    checkSize(`Metadata ${key}`, value)
  }
  return bead
}

/**
 * A source of unused short ids for one decision. Make it outside the decision: it draws the same ids each time that
 * the decision is run, or the ledger would be asked about new ones for ever.
 */
export const idSource = (prefix: string): ((draft: Draft) => () => string) => {
  const drawn: Array<string> = []
  return (draft) => {
    let next = 0
    return () => {
      for (;;) {
        const id = (drawn[next++] ??= shortId(prefix))
        if (!draft.find(id)) return id
      }
    }
  }
}

/** Adds a bead whose id is known to be free. */
export const addBead = (draft: Draft, { parent, ...fields }: NewBead): Bead => {
  const given = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined))
  const times = { serial: nextSerial(draft.now), createdAt: draft.now, updatedAt: draft.now }
  const bead = draft.insert(checked(revise(BLANK, { ...given, ...times })))
  draft.emit(EventType.beadCreated, bead)
  if (parent !== undefined) draft.link({ from: bead.id, to: parent, type: EdgeType.parentChild })
  return bead
}

export const createBead = (draft: Draft, fields: NewBead): Bead => {
  if (!/^[A-Za-z0-9][\w.-]{0,99}$/.test(fields.id)) {
    throw new Refusal(
      "invalid_argument",
      `${JSON.stringify(fields.id)} cannot be an id: use letters, digits, "-", "_" and ".".`,
    )
  }
  // A run names the beads that it makes after its root, so those names must stay free.
  const [taken, run] = draft.findAll([fields.id, fields.id.split(".")[0]!])
  if (taken) throw new Refusal("conflict", `Bead ${fields.id} already exists.`)
  if (run?.runId) throw new Refusal("conflict", `Ids that start with "${run.id}." belong to that run.`)
  return addBead(draft, fields)
}
