import * as Effect from "effect/Effect"
import { readCensus } from "../../city/sessions/read.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { cityWorkspace, reading } from "../layers.ts"
import { columns, print, printResult } from "../output.ts"
import { currentPlace } from "../place.ts"
import { NO_PATH, rigJson } from "./named.ts"

export const list: Command = command({
  summary: "List the city itself, and then its rigs",
  examples: ["gc rig list --json"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.gen(function* () {
      const { city } = yield* currentPlace
      const { name, path, prefix, suspended, rigs } = city
      const all = [{ ...city, defaultBranch: undefined }, ...rigs]
      if (!json) {
        const rows = all.map((rig, at) => [
          at === 0 ? `${rig.name} (HQ)` : rig.name,
          rig.prefix,
          rig.defaultBranch ?? "-",
          rig.suspended ? "suspended" : "active",
          rig.path ?? NO_PATH,
        ])
        return yield* print(columns([["NAME", "PREFIX", "BRANCH", "STATE", "PATH"], ...rows]))
      }
      const { sessions } = yield* reading(yield* cityWorkspace, readCensus)
      const homes = new Set(
        sessions.flatMap(({ life, template }) => (life ? (/^(.*)\//.exec(template)?.[1] ?? "") : [])),
      )
      const items = rigs.map((rig) => ({
        ...rigJson(rig),
        hq: false,
        running: homes.has(rig.name),
        default_sling_target: rig.config.text("default_sling_target"),
      }))
      yield* printResult({
        city_path: path,
        city_name: name,
        rigs: [{ name, path, prefix, hq: true, suspended, running: homes.has(""), beads: "initialized" }, ...items],
        summary: { total: all.length, suspended: all.filter((rig) => rig.suspended).length, running: homes.size },
      })
    }),
})
