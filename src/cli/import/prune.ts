import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { pruneCache } from "../../city/packs/prune.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { print } from "../output.ts"
import { optionalPlace } from "../place.ts"

export const prune: Command = command({
  summary: "Delete cached packs that no city's lock names",
  details: "It counts this city, every city that has installed a pack, and those in $GC_HOME/cities.toml.",
  examples: ["gc import prune", "gc import prune --apply --keep-days 30"],
  flags: {
    apply: flag.boolean("--apply", "Delete them (default: only list them)"),
    keepDays: flag.count("--keep-days DAYS", "Keep what was fetched within this many days (default: 7)"),
    allCities: flag.boolean("--all-cities", "Count only the known cities, whatever the current directory"),
  },
  run: ({ apply, keepDays = 7, allCities }) =>
    Effect.gen(function* () {
      const cityPath = allCities ? undefined : (yield* optionalPlace)?.city.path
      const { spare, kept } = yield* attempt(() => pruneCache({ cityPath, keepDays, apply }))
      yield* print([
        `${apply ? "Deleted" : "Would delete"} ${spare.length} checkout(s), keeping ${kept}`,
        ...spare.map((path) => `  ${path}`),
        ...(apply || spare.length === 0 ? [] : ["Pass --apply to delete them."]),
      ])
    }),
})
