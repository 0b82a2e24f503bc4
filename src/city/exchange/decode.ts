// One line of a Beads export, as something that can be stored.
import { messageOf } from "../../base/errors.ts"
import { checkSize, type Json, parseExact, printExact } from "../../base/json.ts"
import { Key, type Metadata } from "../../base/keys.ts"
import { BLANK, type Comment, type Extra, isStatus, type Link, revise } from "../../engine/bead.ts"
import { type Arrival, isExternal } from "../../engine/beads/adopt.ts"
import { checked } from "../../engine/beads/create.ts"
import type { Book } from "../../engine/beads/settings.ts"
import { isInternal } from "../../engine/edge.ts"
import { Fields, invalid, isObject, isText } from "./fields.ts"

export interface Entry {
  readonly book: Book
  readonly key: string
  readonly value: string
}

export type Line =
  | { readonly kind: "bead"; readonly bead: Arrival }
  | { readonly kind: "entry"; readonly entry: Entry }
  | { readonly kind: "tombstone" }

const ID = /^[\p{L}\p{N}_][\p{L}\p{N}_.+@-]{0,199}$/u
const ID_RULE = 'must be up to 200 letters, digits and "-_.+@"'

/** What an export works out from the edges and comments. */
const DERIVED = ["dependency_count", "dependent_count", "comment_count", "parent"]

const CONTROL_KINDS = new Set(
  "workflow workflow-finalize scope scope-check spec retry retry-eval ralph check fanout drain".split(" "),
)

/** The root of the workflow that a bead was part of. No run here stands behind it. */
export const workflowOf = (id: string, metadata: Metadata): string | undefined => {
  const root = metadata[Key.rootBeadId] || id
  return root !== id || CONTROL_KINDS.has(metadata[Key.kind] ?? "") ? root : undefined
}

const readLink = (from: string, item: Json, path: string): Link => {
  const fields = new Fields(item, path)
  const [to, type] = [fields.required("depends_on_id"), fields.text("type") ?? "blocks"]
  if ((fields.text("issue_id") ?? from) !== from) throw fields.wrong("issue_id", `must be ${from}`)
  if (to === from) throw fields.wrong("depends_on_id", "is the bead itself")
  if (to.startsWith("gc:") || (!isExternal(to) && !/^\P{C}{1,200}$/u.test(to)))
    throw fields.wrong("depends_on_id", ID_RULE)
  if (isInternal({ from, to, type })) throw fields.wrong("type", `is "${type}", which is the engine's own`)
  if (!/^\P{C}{1,50}$/u.test(type) || type !== type.trim())
    throw fields.wrong("type", "must be a name of up to 50 characters")
  return { to, type, extra: fields.rest() }
}

const readComment = (item: Json, path: string, fallback: Pick<Comment, "id" | "createdAt">): Comment => {
  const fields = new Fields(item, path)
  // Beads once numbered comments.
  const id = fields.any("id") ?? fallback.id
  if (typeof id !== "string" && typeof id !== "number") throw fields.wrong("id", "must be text or a number")
  fields.text("issue_id")
  const [author, text] = [fields.text("author") ?? "", fields.text("text") ?? ""]
  const createdAt = fields.time("created_at") ?? fallback.createdAt
  const extra = { ...fields.rest(), ...fields.times, ...(!isText(id) && { id }) }
  return { id: printExact(id), author, text, createdAt, extra: Object.keys(extra).length > 0 ? extra : undefined }
}

/** Values are text here, so those that were not are named. */
const readMetadata = (given: Extra): [Metadata, typed: Array<string> | undefined] => {
  const typed = Object.keys(given).filter((key) => !isText(given[key]))
  if (typed.length === 0) return [given as Metadata, undefined]
  return [Object.fromEntries(Object.entries(given).map(([key, value]) => [key, printExact(value)])), typed]
}

const readBead = (fields: Fields, given: string, line: string, number: number): Arrival => {
  const id = fields.required("id")
  if (!ID.test(id)) throw fields.wrong("id", ID_RULE)
  for (const key of DERIVED) fields.any(key)
  const rawMetadata = fields.any("metadata") ?? {}
  const [metadata, typed] = readMetadata(isObject(rawMetadata) ? rawMetadata : {})
  // Beads keeps a bead with the pinned flag from being ready, whatever its status.
  const isPinned = given === "open" && fields.peek("pinned") === true
  const isHeld = !isStatus(given) || isPinned || (given !== "closed" && workflowOf(id, metadata) !== undefined)
  const [created, updated, closed] = [fields.time("created_at"), fields.time("updated_at"), fields.time("closed_at")]
  const [createdAt, updatedAt] = [created ?? updated ?? 0, updated ?? created ?? 0]
  const labels = fields.list("labels", (label, path) => {
    if (!isText(label)) throw invalid(`${path} must be text`)
    return label
  })
  const links = fields.list("dependencies", (item, path) => readLink(id, item, path))
  let comments = 0
  const bead = {
    id,
    serial: Math.min(Math.max(createdAt, 0), 9e12) * 1000 + (number % 1000),
    status: isHeld ? "blocked" : given,
    type: fields.text("issue_type") ?? BLANK.type,
    // Old exports leave out a priority of 0.
    priority: fields.count("priority") ?? 0,
    title: fields.required("title"),
    description: fields.text("description") ?? "",
    notes: fields.text("notes") ?? "",
    assignee: fields.text("assignee") ?? "",
    labels: [...new Set(labels)],
    metadata,
    createdAt,
    updatedAt,
    closedAt: given === "closed" ? (closed ?? updatedAt) : null,
    deferUntil: fields.time("defer_until") ?? null,
    details: {
      design: fields.text("design"),
      acceptanceCriteria: fields.text("acceptance_criteria"),
      owner: fields.text("owner"),
      externalRef: fields.text("external_ref"),
      estimatedMinutes: fields.count("estimated_minutes"),
      startedAt: fields.time("started_at"),
      dueAt: fields.time("due_at"),
      heartbeatAt: fields.time("heartbeat_at"),
      closeReason: fields.text("close_reason"),
      createdBy: fields.text("created_by"),
      ephemeral: [fields.flag("ephemeral"), fields.flag("wisp")].find(Boolean),
      comments: fields.list("comments", (item, path) =>
        readComment(item, path, { id: `${id}-c${++comments}`, createdAt }),
      ),
      givenStatus: isHeld ? given : undefined,
      // These two come last, when every other field has been read.
      origin: { updatedAt, times: fields.times, typed, links },
      extra: isObject(rawMetadata) ? fields.rest() : { ...fields.rest(), metadata: rawMetadata },
    },
  } satisfies Arrival
  checked(revise(BLANK, bead))
  // The details are one value in the store. A line that is short enough cannot hold too many.
  if (line.length > 2 ** 19)
    checkSize("The whole of its comments, edges and other fields", JSON.stringify(bead.details))
  return bead
}

const parse = (line: string): unknown => {
  try {
    return JSON.parse(line)
  } catch (error) {
    throw invalid(
      /^(<{7}|={7}|>{7})/.test(line) ? "this is a merge conflict marker" : `this is not JSON: ${messageOf(error)}`,
    )
  }
}

/** Refuses a line that cannot be stored. `number` orders beads that were made in the same instant. */
export const decodeLine = (line: string, number: number): Line => {
  const fields = new Fields(parseExact(line) ?? parse(line), "")
  const type = fields.text("_type") ?? "issue"
  if (type === "memory" || type === "config") {
    const [key, value] = [fields.required("key"), fields.required("value")]
    if (key.trim() === "") throw fields.wrong("key", "is blank")
    return { kind: "entry", entry: { book: type === "memory" ? "memories" : type, key, value } }
  }
  if (type !== "issue") throw fields.wrong("_type", `is ${JSON.stringify(type)}, not "issue" or "memory"`)
  const status = fields.text("status") ?? BLANK.status
  if (status === "tombstone") return { kind: "tombstone" }
  try {
    return { kind: "bead", bead: readBead(fields, status, line, number) }
  } catch (error) {
    const id = fields.any("id")
    throw invalid(`${typeof id === "string" && ID.test(id) ? `${id}: ` : ""}${messageOf(error)}`)
  }
}
