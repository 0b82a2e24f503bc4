import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { detailedJson } from "../../city/beads/json.ts"
import { iterate } from "../../city/iterate.ts"
import { Ledger } from "../../engine/ledger.ts"
import { getBeads } from "../../engine/read/beads.ts"
import { changes } from "../../engine/watch.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading } from "../layers.ts"
import { print, printJson } from "../output.ts"
import { beadPage } from "./render.ts"

export const show: Command = command({
  summary: "Show beads in full",
  examples: ["gc bd show mc-4k2xa", "gc bd show mc-4k2xa --json"],
  args: { words: argument.zeroOrMore("id") },
  flags: {
    named: flag.list("--id ID", "An id, in place of the argument"),
    comments: flag.boolean("--include-comments", "Show their comments (always so)"),
    dependents: flag.boolean("--include-dependents", "Show what depends on them (always so)"),
    watch: flag.boolean("-w, --watch", "Show them again whenever they change"),
    json: flag.json,
  },
  run: ({ words, named, watch, json }) =>
    Effect.gen(function* () {
      const ids = [...words, ...named]
      if (ids.length === 0) return yield* new Refusal("invalid_argument", "missing argument <id>...")
      let shown: string | undefined
      const showIfChanged = Effect.gen(function* () {
        const beads = yield* Effect.flatMap(getBeads(ids), detailedJson)
        const text = JSON.stringify(beads)
        if (text === shown) return
        shown = text
        yield* json ? printJson(beads) : print(beads.map(beadPage).join("\n\n"))
      })
      const showEachChange = Effect.flatMap(Ledger, (ledger) =>
        iterate(
          (signal) => changes(ledger.watch, signal),
          () => Effect.as(showIfChanged, true),
        ),
      )
      return yield* reading(yield* currentWorkspace, watch ? showEachChange : showIfChanged)
    }),
})
