import * as Effect from "effect/Effect"
import { beadsJson } from "../../city/beads/json.ts"
import { type Search, scopeOf, searchBeads } from "../../city/beads/search.ts"
import { STATUSES } from "../../engine/bead.ts"
import * as argument from "../frontend/argument.ts"
import { type Action, type Command, command, type Values } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading } from "../layers.ts"
import { print, printJson } from "../output.ts"
import { FILTERS, limit, priority, time, typeNamed } from "./flags.ts"
import { beadTable } from "./render.ts"

const DEFAULT_LIMIT = 50

const parseStatuses = (text: string): Search["among"] | undefined => {
  const statuses = text.split(",").map((word) => STATUSES.find((status) => status === word.trim()))
  return text === "all" ? text : statuses.every((status) => status !== undefined) ? statuses : undefined
}

const ORDERS = new Map<string, Search["order"]>([
  ["priority", "priority"],
  ["oldest", "oldest"],
  ["newest", "newest"],
  ["created", "newest"],
  ["updated", "updated"],
])

/** Beyond those that `gc ready` has too. */
export const MORE_FILTERS = {
  anyLabels: flag.commaList("--label-any LABELS", "Only beads with at least one of these labels"),
  priority,
  parent: flag.text("--parent ID", "Only this bead's children"),
}

/** Prints the beads of the current rig, or the city's own, that match. */
export const printMatches = (search: Omit<Search, "within">, json: boolean): Action =>
  Effect.gen(function* () {
    const workspace = yield* currentWorkspace
    const found = searchBeads({ ...search, types: search.types?.map(typeNamed), ...scopeOf(workspace.place) })
    const beads = yield* reading(workspace, Effect.flatMap(found, beadsJson))
    if (json) return yield* printJson(beads)
    const more = beads.length === search.limit ? [`Showing the first ${search.limit}. For all, use --limit 0.`] : []
    return yield* print(beads.length === 0 ? "No beads found." : [...beadTable(beads), ...more])
  })

const FLAGS = {
  status: flag.decoded("-s, --status STATUSES", "Only these statuses", `some of ${STATUSES.join(", ")}`, parseStatuses),
  all: flag.boolean("--all", "Include closed beads, with no limit unless one is given"),
  ready: flag.boolean("--ready", "Only beads that can be worked on now"),
  ...FILTERS,
  order: flag.decoded(
    "--sort ORDER",
    `The order: ${[...ORDERS.keys()].join(", ")}`,
    `one of ${[...ORDERS.keys()].join(", ")}`,
    (name) => ORDERS.get(name),
  ),
  ...MORE_FILTERS,
  key: flag.text("--has-metadata-key KEY", "Only beads with this metadata key"),
  titleContains: flag.text("--title-contains, --title, --search TEXT", "Only beads with TEXT in their title"),
  descriptionContains: flag.text("--desc-contains TEXT", "Only beads with TEXT in their description"),
  ids: flag.commaList("--id IDS", "Only these beads"),
  createdAfter: time("--created-after DATE", "Only beads created after DATE"),
  createdBefore: time("--created-before DATE", "Only beads created before DATE"),
  updatedAfter: time("--updated-after DATE", "Only beads changed after DATE"),
  updatedBefore: time("--updated-before DATE", "Only beads last changed before DATE"),
  closedAfter: time("--closed-after DATE", "Only beads closed after DATE"),
  closedBefore: time("--closed-before DATE", "Only beads closed before DATE"),
  includeGates: flag.boolean("--include-gates", "Include gates"),
  includeInfrastructure: flag.boolean("--include-infra", "Include ephemeral beads, messages and sessions"),
  flat: flag.boolean("--flat, --no-pager", "One line a bead, with no pager (always so)"),
  limit: limit(DEFAULT_LIMIT),
  json: flag.json,
}

const run = ({
  status,
  all,
  ready,
  key,
  unassigned,
  json,
  ...filters
}: Values<typeof FLAGS> & Pick<Search, "mentions">): Action =>
  printMatches(
    {
      ...filters,
      among: ready
        ? "ready"
        : (status ?? (all || (filters.closedAfter ?? filters.closedBefore) !== undefined ? "all" : "live")),
      assignee: unassigned ? "" : filters.assignee,
      metadata: key === undefined ? filters.metadata : [...filters.metadata, key],
      includeEphemeral: filters.includeInfrastructure,
      limit: filters.limit ?? (all ? 0 : DEFAULT_LIMIT),
    },
    json,
  )

export const list: Command = command({
  summary: "List beads",
  details: "Without --status or --all, closed beads are left out. In a rig, only that rig's beads are listed.",
  examples: ["gc bd list --status open,in_progress -l web", "gc bd list --all --metadata-field gc.outcome=fail --json"],
  flags: FLAGS,
  run,
})

export const search: Command = command({
  summary: "Find beads by their title or id",
  details: "Case does not matter. Without --status or --all, closed beads are left out.",
  examples: ['gc bd search "login page" --status all'],
  args: { words: argument.oneOrMore("text") },
  flags: FLAGS,
  run: ({ words, ...flags }) => run({ ...flags, mentions: words.join(" ") }),
})

export const children: Command = command({
  summary: "List a bead's children, closed ones too",
  examples: ["gc bd children mc-4k2xa"],
  args: { parent: argument.required("id") },
  flags: { json: flag.json },
  run: ({ parent, json }) =>
    printMatches(
      { among: "all", parent, includeEphemeral: true, includeGates: true, includeInfrastructure: true, limit: 0 },
      json,
    ),
})
