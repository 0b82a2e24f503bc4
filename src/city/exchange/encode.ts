// A bead as a line that Beads imports.
import { type Json, parseExact, printExact } from "../../base/json.ts"
import { type Bead, isClosed, type Link } from "../../engine/bead.ts"
import { type Edge, EdgeType } from "../../engine/edge.ts"
import { gateJson } from "../beads/json.ts"
import { spellTime } from "./fields.ts"

/** Beads refuses a title of more bytes than this. */
const LONGEST_TITLE = 500

export const exportedStatus = ({ status, details }: Bead): string =>
  (status === "blocked" && details.givenStatus) || status

/** A title that is too long is cut, and given in full at the head of the description. */
const heading = ({ title, description }: Bead): { title: string; description: string | undefined } => {
  if (Buffer.byteLength(title) <= LONGEST_TITLE) return { title, description: description || undefined }
  const { read } = new TextEncoder().encodeInto(title, new Uint8Array(LONGEST_TITLE - 3))
  return { title: `${title.slice(0, read)}…`, description: description ? `${title}\n\n${description}` : title }
}

const metadataOf = ({ metadata, details: { origin, extra } }: Bead): Json | undefined => {
  const restore = (key: string, text: string): Json => {
    const value = origin?.typed?.includes(key) ? parseExact(text) : undefined
    return value !== undefined && printExact(value) === text ? value : text
  }
  const entries = Object.entries(metadata).map(([key, text]) => [key, restore(key, text)] as const)
  return entries.length > 0 ? Object.fromEntries(entries) : extra?.["metadata"]
}

const nameOf = ({ to, type }: Link): string => `${to}\n${type}`

/** Those that were imported, in their order and with their own fields, and then those that were added here. */
const linksOf = ({ details, createdAt }: Bead, needs: ReadonlyArray<Edge>): Array<Link> => {
  const present = new Map([...needs, ...(details.loose ?? [])].map((link) => [nameOf(link), link]))
  const given = (details.origin?.links ?? []).filter((link) => present.delete(nameOf(link)))
  const extra = { created_at: spellTime(createdAt) }
  return [
    ...given,
    ...[...present].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, { to, type }]) => ({ to, type, extra })),
  ]
}

export const encodeBead = (bead: Bead, needs: ReadonlyArray<Edge>, dependents: ReadonlyArray<Edge>): string => {
  const { id, details } = bead
  const time = (key: string, millis: number | null | undefined): Record<string, string> => {
    if (millis === null || millis === undefined) return {}
    const given = details.origin?.times?.[key]
    return { [key]: given !== undefined && Date.parse(given) === millis ? given : spellTime(millis) }
  }
  const links = linksOf(bead, needs)
  const blocking = (edges: ReadonlyArray<Link>): number => edges.filter(({ type }) => type === EdgeType.blocks).length
  const { await_type, await_id, timeout } = gateJson(bead) ?? {}
  const { metadata: _, ...extra } = details.extra ?? {}
  return printExact({
    _type: "issue",
    id,
    ...heading(bead),
    design: details.design || undefined,
    acceptance_criteria: details.acceptanceCriteria || undefined,
    notes: bead.notes || undefined,
    status: exportedStatus(bead),
    priority: bead.priority,
    issue_type: bead.type,
    assignee: bead.assignee || undefined,
    owner: details.owner || undefined,
    estimated_minutes: details.estimatedMinutes,
    ...time("created_at", bead.createdAt),
    created_by: details.createdBy || undefined,
    ...time("updated_at", bead.updatedAt),
    ...time("started_at", details.startedAt),
    ...time("closed_at", isClosed(bead) ? (bead.closedAt ?? bead.updatedAt) : null),
    close_reason: details.closeReason || undefined,
    ...time("due_at", details.dueAt),
    ...time("defer_until", bead.deferUntil),
    ...time("heartbeat_at", details.heartbeatAt),
    external_ref: details.externalRef || undefined,
    metadata: metadataOf(bead),
    labels: bead.labels.length > 0 ? bead.labels : undefined,
    dependencies:
      links.length > 0
        ? links.map((link) => ({ issue_id: id, depends_on_id: link.to, type: link.type, ...link.extra }))
        : undefined,
    comments: details.comments?.map((one) => ({
      id: one.id,
      issue_id: id,
      author: one.author,
      text: one.text,
      created_at: spellTime(one.createdAt),
      ...one.extra,
    })),
    ephemeral: details.ephemeral || undefined,
    await_type,
    await_id,
    timeout,
    ...extra,
    dependency_count: blocking(links),
    dependent_count: blocking(dependents),
    comment_count: details.comments?.length ?? 0,
    parent: links.find(({ type }) => type === EdgeType.parentChild)?.to,
  })
}
