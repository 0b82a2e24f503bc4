import * as Effect from "effect/Effect"
import { gatedMolecules } from "../../city/beads/gated.ts"
import { type Action, type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading } from "../layers.ts"
import { columns, print, printJson } from "../output.ts"
import { FILTERS, limit } from "./flags.ts"
import { MORE_FILTERS, printMatches } from "./list.ts"

const DEFAULT_LIMIT = 100

const printGated = (json: boolean): Action =>
  Effect.gen(function* () {
    const workspace = yield* currentWorkspace
    const molecules = yield* reading(workspace, gatedMolecules(workspace.place))
    const rows = molecules.map(({ molecule_id, molecule_title, ready_step }) => [
      molecule_id,
      molecule_title,
      `next: ${ready_step.id}`,
    ])
    yield* json
      ? printJson({ molecules, count: molecules.length })
      : print(rows.length > 0 ? columns(rows) : "No molecule has just passed a gate.")
  })

export const ready: Command = command({
  summary: "List the beads that can be worked on now",
  examples: ["gc bd ready", "gc bd ready --unassigned --metadata-field gc.routed_to=worker -n1 --json"],
  flags: {
    ...FILTERS,
    ...MORE_FILTERS,
    includeEphemeral: flag.boolean("--include-ephemeral", "Include ephemeral beads"),
    gated: flag.boolean("--gated", "List instead the idle molecules whose next step a gate has let through"),
    limit: limit(DEFAULT_LIMIT),
    json: flag.json,
  },
  run: ({ gated, unassigned, json, ...filters }) =>
    gated
      ? printGated(json)
      : printMatches(
          {
            ...filters,
            among: "ready",
            assignee: unassigned ? "" : filters.assignee,
            limit: filters.limit ?? DEFAULT_LIMIT,
          },
          json,
        ),
})
