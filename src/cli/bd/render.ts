// Beads for people to read.
import type { BeadJson, CommentJson, DetailedBeadJson, LinkJson } from "../../city/beads/json.ts"
import { columns, oneLine } from "../output.ts"

export const ICONS: Readonly<Record<BeadJson["status"], string>> = {
  open: "○",
  in_progress: "◐",
  hooked: "◐",
  blocked: "●",
  deferred: "◌",
  pinned: "◆",
  closed: "✓",
}

export const headline = ({ id, title }: { readonly id: string; readonly title: string }): string =>
  oneLine(`${id} — ${title}`)

export const beadTable = (beads: ReadonlyArray<BeadJson>): ReadonlyArray<string> =>
  columns(
    beads.map(({ id, status, priority, issue_type, assignee, title }) => [
      `${ICONS[status]} ${id}`,
      `P${priority}`,
      issue_type,
      assignee === undefined ? title : `${title} (${assignee})`,
    ]),
  )

export const linkTable = (links: ReadonlyArray<LinkJson>): ReadonlyArray<string> =>
  columns(links.map(({ id, status, type, title }) => [`${ICONS[status]} ${id}`, type, title]))

const section = (heading: string, lines: ReadonlyArray<string | undefined>): ReadonlyArray<string> => {
  const present = lines.filter((line) => line !== undefined)
  return present.length === 0
    ? []
    : ["", heading, ...present.map((line) => line.trimEnd().replaceAll(/^(?=.)/gm, "  "))]
}

const facts = (fields: Readonly<Record<string, string | undefined>>): string =>
  oneLine(
    Object.entries(fields)
      .flatMap(([name, value]) => (value ? `${name}: ${value}` : []))
      .join(" · "),
  )

export const commentText = ({ author, created_at, text }: CommentJson): string =>
  `${oneLine(author)} at ${created_at}\n${text.trimEnd().replaceAll(/^(?=.)/gm, "  ")}`

export const beadPage = (bead: DetailedBeadJson): string =>
  [
    `${ICONS[bead.status]} ${headline(bead)}  [P${bead.priority} · ${bead.status.toUpperCase()}]`,
    facts({ Type: bead.issue_type, Assignee: bead.assignee, Labels: bead.labels.join(", ") }),
    facts({ Created: bead.created_at, Updated: bead.updated_at, Closed: bead.closed_at }),
    ...[
      facts({ Owner: bead.owner, Due: bead.due_at, "Deferred until": bead.defer_until, Ref: bead.external_ref }),
    ].filter(Boolean),
    ...section("CLOSE REASON", [bead.close_reason]),
    ...section("DESCRIPTION", [bead.description]),
    ...section("DESIGN", [bead.design]),
    ...section("ACCEPTANCE CRITERIA", [bead.acceptance_criteria]),
    ...section("NOTES", [bead.notes]),
    ...section(
      "METADATA",
      Object.entries(bead.metadata).map(([key, value]) => `${key}: ${value}`),
    ),
    ...section("DEPENDS ON", linkTable(bead.dependencies)),
    ...section("DEPENDENTS", linkTable(bead.dependents)),
    ...section("COMMENTS", (bead.comments ?? []).map(commentText)),
  ].join("\n")
