import * as Effect from "effect/Effect"
import { detailedJson } from "../../city/beads/json.ts"
import { getBeads } from "../../engine/read/beads.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading } from "../layers.ts"
import { print, printJson } from "../output.ts"
import { beadPage } from "./render.ts"

export const show: Command = command({
  summary: "Show beads in full",
  examples: ["gc bd show mc-4k2xa", "gc bd show mc-4k2xa --json"],
  args: { ids: argument.oneOrMore("id") },
  flags: { dependents: flag.boolean("--include-dependents", "Show what depends on them (always so)"), json: flag.json },
  run: ({ ids, json }) =>
    Effect.gen(function* () {
      const beads = yield* reading(yield* currentWorkspace, Effect.flatMap(getBeads(ids), detailedJson))
      yield* json ? printJson(beads) : print(beads.map(beadPage).join("\n\n"))
    }),
})
