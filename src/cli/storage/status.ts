import * as Effect from "effect/Effect"
import { storeStatus } from "../../city/storage/inspect.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, withStores } from "../layers.ts"
import { columns, print, printResult } from "../output.ts"
import { describeCounts, describeStore } from "./render.ts"

const ORIGINS = {
  "--store": "--store",
  GC_STORE_URL: "GC_STORE_URL",
  config: "[storage] url",
  default: "nothing: it is the default",
}

export const status: Command = command({
  summary: "Show which store is in use, what it holds and who works on it",
  examples: ["gc storage status"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const { origin } = workspace
      const found = yield* withStores(storeStatus(workspace))
      if (json) return yield* printResult({ ...found, origin })
      return yield* print(
        columns([
          ["Store:", describeStore(found)],
          ["Named by:", ORIGINS[origin]],
          ["Holds:", describeCounts(found.counts)],
          ["Workers:", found.workers.join(", ") || "none"],
        ]),
      )
    }),
})
