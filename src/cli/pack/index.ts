import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { nameOf } from "../../city/packs/imports.ts"
import { legacyGraph } from "../../city/packs/inspect.ts"
import { fetchLegacyPacks } from "../../city/packs/install.ts"
import { type Command, command } from "../frontend/command.ts"
import { withProcesses } from "../layers.ts"
import { columns, print } from "../output.ts"
import { currentPlace } from "../place.ts"

const NONE = "No remote packs configured."

const fetch = command({
  summary: "Fetch the latest commit of each [packs.*] table's ref, and write pack.lock",
  examples: ["gc pack fetch"],
  run: () =>
    Effect.gen(function* () {
      const { city } = yield* currentPlace
      const packs = yield* withProcesses(fetchLegacyPacks(city))
      const lines = packs.map((pack) => `  ${nameOf(pack.import)}: ${pack.pin.commit.slice(0, 12)}`)
      yield* print(packs.length > 0 ? [`Fetched ${packs.length} pack source(s)`, ...lines] : NONE)
    }),
})

const list = command({
  summary: "List the [packs.*] tables, and whether each is fetched",
  examples: ["gc pack list"],
  run: () =>
    Effect.gen(function* () {
      const { city } = yield* currentPlace
      const rows = (yield* attempt(() => legacyGraph(city))).map(({ import: entry, pack, pin }) => [
        nameOf(entry),
        entry.section.requiredText("source"),
        `ref=${entry.section.text("ref") || "HEAD"}`,
        pack ? "cached" : "not cached",
        pin ? `commit=${pin.commit.slice(0, 12)}` : "",
      ])
      yield* print(rows.length > 0 ? columns(rows) : NONE)
    }),
})

export const pack: Command = command({
  summary: "Fetch the packs of an older city's [packs.*] tables",
  details: 'For [imports.*] tables, see "gc import".',
  subcommands: { fetch: async () => fetch, list: async () => list },
})
