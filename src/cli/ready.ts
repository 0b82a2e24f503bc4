import * as Effect from "effect/Effect"
import { beadsJson, briefJson } from "../city/beads/json.ts"
import { searchBeads } from "../city/beads/search.ts"
import { isActive } from "../city/workspace.ts"
import { STATUSES } from "../engine/bead.ts"
import { FILTERS, limit } from "./bd/flags.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { currentWorkspace, reading } from "./layers.ts"
import { printJson } from "./output.ts"

export const ready: Command = command({
  summary: "List ready work in the city and all its rigs, as JSON",
  examples: ["gc ready --unassigned --metadata-field gc.routed_to=worker --limit 1"],
  flags: {
    ...FILTERS,
    status: flag.choice("--status STATUS", "List beads with this status, ready or not", STATUSES),
    includeEphemeral: flag.boolean("--include-ephemeral", "Include ephemeral beads (always so)"),
    limit: limit(0),
    json: flag.boolean("--json", "Print JSON (always so)"),
  },
  run: ({ status, unassigned, ...filters }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const found = searchBeads({
        ...filters,
        among: status ? [status] : "ready",
        assignee: unassigned ? "" : filters.assignee,
        includeEphemeral: true,
        within: (id) => isActive(workspace.place, id),
        limit: filters.limit ?? 0,
      })
      yield* printJson(
        yield* reading(
          workspace,
          Effect.flatMap(found, (beads) => beadsJson(beads, briefJson)),
        ),
      )
    }),
})
