import * as Effect from "effect/Effect"
import { pingStore } from "../../city/storage/inspect.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, withStores } from "../layers.ts"
import { print, printResult } from "../output.ts"
import { describeStore } from "../storage/render.ts"

export const health: Command = command({
  summary: "Check that the store answers",
  details: "It exits 1, and says why, if the store cannot be used. It makes and changes nothing.",
  examples: ["gc beads health --quiet"],
  flags: { quiet: flag.boolean("--quiet", "Print nothing if it is healthy"), json: flag.json },
  run: ({ quiet, json }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const found = yield* withStores(pingStore(workspace))
      if (!json) return yield* print(quiet ? [] : `Healthy: ${describeStore(found)}`)
      const { kind, name, exists } = found
      return yield* printResult({ city_path: workspace.home, provider: kind, status: "healthy", store: name, exists })
    }),
})
