import * as Effect from "effect/Effect"
import { beadsJson } from "../../city/beads/json.ts"
import { type Search, searchBeads } from "../../city/beads/search.ts"
import { belongsTo } from "../../city/workspace.ts"
import { STATUSES } from "../../engine/bead.ts"
import { type Action, type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading } from "../layers.ts"
import { print, printJson } from "../output.ts"
import { FILTERS, limit } from "./flags.ts"
import { beadTable } from "./render.ts"

const DEFAULT_LIMIT = 50

const parseStatuses = (text: string): Search["among"] | undefined => {
  const statuses = text.split(",").map((word) => STATUSES.find((status) => status === word.trim()))
  return text === "all" ? text : statuses.every((status) => status !== undefined) ? statuses : undefined
}

const time = (usage: string, help: string): flag.Flag<number | undefined> =>
  flag.decoded(usage, help, "a date, such as 2026-08-20 or 2026-08-20T14:00:00Z", (text) =>
    /^\d{4}-\d\d-\d\d/.test(text) && !Number.isNaN(Date.parse(text)) ? Date.parse(text) : undefined,
  )

/** Prints the beads of the current rig, or the city's own, that match. */
export const printMatches = (search: Omit<Search, "within">, json: boolean): Action =>
  Effect.gen(function* () {
    const workspace = yield* currentWorkspace
    const found = searchBeads({ ...search, within: (id) => belongsTo(workspace.place, id) })
    const beads = yield* reading(workspace, Effect.flatMap(found, beadsJson))
    if (json) return yield* printJson(beads)
    const more = beads.length === search.limit ? [`Showing the first ${search.limit}. For all, use --limit 0.`] : []
    return yield* print(beads.length === 0 ? "No beads found." : [...beadTable(beads), ...more])
  })

export const list: Command = command({
  summary: "List beads",
  details: "Without --status or --all, closed beads are left out. In a rig, only that rig's beads are listed.",
  examples: ["gc bd list --status open,in_progress -l web", "gc bd list --all --metadata-field gc.outcome=fail --json"],
  flags: {
    status: flag.decoded(
      "-s, --status STATUSES",
      "Only these statuses",
      `some of ${STATUSES.join(", ")}`,
      parseStatuses,
    ),
    all: flag.boolean("--all", "Include closed beads, with no limit unless one is given"),
    ready: flag.boolean("--ready", "Only beads that can be worked on now"),
    ...FILTERS,
    key: flag.text("--has-metadata-key KEY", "Only beads with this metadata key"),
    titleContains: flag.text("--title-contains, --title TEXT", "Only beads with TEXT in their title"),
    ids: flag.commaList("--id IDS", "Only these beads"),
    parent: flag.text("--parent ID", "Only this bead's children"),
    createdAfter: time("--created-after DATE", "Only beads created after DATE"),
    closedAfter: time("--closed-after DATE", "Only beads closed after DATE"),
    includeGates: flag.boolean("--include-gates", "Include gates"),
    includeInfrastructure: flag.boolean("--include-infra", "Include ephemeral beads, messages and sessions"),
    flat: flag.boolean("--flat", "One line a bead (always so)"),
    limit: limit(DEFAULT_LIMIT),
    json: flag.json,
  },
  run: ({ status, all, ready, key, unassigned, json, ...filters }) =>
    printMatches(
      {
        ...filters,
        among: ready ? "ready" : (status ?? (all || filters.closedAfter !== undefined ? "all" : "live")),
        assignee: unassigned ? "" : filters.assignee,
        metadata: key === undefined ? filters.metadata : [...filters.metadata, key],
        includeEphemeral: filters.includeInfrastructure,
        limit: filters.limit ?? (all ? 0 : DEFAULT_LIMIT),
      },
      json,
    ),
})
