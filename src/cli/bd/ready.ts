import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { FILTERS, limit } from "./flags.ts"
import { MORE_FILTERS, printMatches } from "./list.ts"

const DEFAULT_LIMIT = 100

export const ready: Command = command({
  summary: "List the beads that can be worked on now",
  examples: ["gc bd ready", "gc bd ready --unassigned --metadata-field gc.routed_to=worker -n1 --json"],
  flags: {
    ...FILTERS,
    ...MORE_FILTERS,
    includeEphemeral: flag.boolean("--include-ephemeral", "Include ephemeral beads"),
    limit: limit(DEFAULT_LIMIT),
    json: flag.json,
  },
  run: ({ unassigned, json, ...filters }) =>
    printMatches(
      {
        ...filters,
        among: "ready",
        assignee: unassigned ? "" : filters.assignee,
        limit: filters.limit ?? DEFAULT_LIMIT,
      },
      json,
    ),
})
