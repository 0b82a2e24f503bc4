import { existsSync } from "node:fs"
import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { logFile } from "../../city/supervisor/files.ts"
import { readLog } from "../../city/supervisor/log.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { print } from "../output.ts"
import { self } from "./self.ts"

export const logs: Command = command({
  summary: "Print the end of the supervisor's log",
  examples: ["gc supervisor logs -n 200", "gc supervisor logs -f"],
  flags: {
    count: flag.count("-n, --lines N", "How many lines (default: 50)"),
    follow: flag.boolean("-f, --follow", "Go on printing new lines"),
  },
  run: ({ count = 50, follow }) =>
    Effect.gen(function* () {
      const file = logFile(self.home)
      if (!existsSync(file))
        return yield* new Refusal("not_found", `there is no log at ${file}: no supervisor has run yet`)
      const batches = readLog(file, count, follow)
      for (;;) {
        const { done, value } = yield* Effect.promise(() => batches.next())
        if (done) return 0
        yield* print(value)
      }
    }),
})
