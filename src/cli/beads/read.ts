import * as Effect from "effect/Effect"
import { beadsJson, detailedJson } from "../../city/beads/json.ts"
import { searchBeads } from "../../city/beads/search.ts"
import { STATUSES } from "../../engine/bead.ts"
import { getBeads } from "../../engine/read/beads.ts"
import { beadPage, beadTable } from "../bd/render.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading } from "../layers.ts"
import { print, printJson } from "../output.ts"

const format = flag.choice("--format FORMAT", "How to print it", ["text", "json"])

export const list: Command = command({
  summary: "List the beads of the city and all its rigs",
  examples: ["gc beads list --label bug --format json"],
  flags: {
    all: flag.boolean("--all", "Include closed beads"),
    status: flag.choice("--status STATUS", "Only beads with this status", STATUSES),
    labels: flag.commaList("--label LABELS", "Only beads with all of these labels"),
    assignee: flag.text("--assignee NAME", "Only beads assigned to NAME"),
    format,
  },
  run: ({ all, status, format: wanted, ...filters }) =>
    Effect.gen(function* () {
      const among = status ? [status] : all ? "all" : "live"
      const found = searchBeads({
        ...filters,
        among,
        includeGates: true,
        includeInfrastructure: true,
        within: () => true,
        order: "oldest",
        limit: 0,
      })
      const beads = yield* reading(yield* currentWorkspace, Effect.flatMap(found, beadsJson))
      yield* wanted === "json" ? printJson(beads) : print(beads.length === 0 ? "No beads." : beadTable(beads))
    }),
})

export const show: Command = command({
  summary: "Show one bead",
  examples: ["gc beads show mc-4k2xa --format json"],
  args: { id: argument.required("id") },
  flags: { format },
  run: ({ id, format: wanted }) =>
    Effect.gen(function* () {
      const [bead] = yield* reading(yield* currentWorkspace, Effect.flatMap(getBeads([id]), detailedJson))
      yield* wanted === "json" ? printJson(bead) : print(beadPage(bead!))
    }),
})
