import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { within } from "../../city/supervisor/launch.ts"
import { ask } from "../../city/supervisor/socket.ts"
import { fetchMissing } from "../../city/supervisor/start.ts"
import { reportDone } from "../edited.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { withProcesses } from "../layers.ts"
import { self } from "../supervisor/self.ts"
import { CITY_ARGUMENT, namedCity } from "./named.ts"

const WAIT_MS = 300_000
const MESSAGES = {
  accepted: "Reload requested.",
  applied: "Config reloaded.",
  no_change: "No config changes detected.",
}

export const reload: Command = command({
  summary: "Make a running city read its config again",
  details: "A config with an error is refused, and the city goes on with the one that it has.",
  examples: ["gc reload", "gc reload my-city --soft"],
  args: CITY_ARGUMENT,
  flags: {
    soft: flag.boolean("--soft", "Leave sessions running although their config has changed"),
    isAsync: flag.boolean("--async", "Return without waiting for the result"),
    timeoutMs: flag.duration("--timeout DURATION", "How long to wait for it (default: 5m)"),
    json: flag.json,
  },
  run: ({ named, soft, isAsync, timeoutMs, json }) =>
    Effect.gen(function* () {
      if (isAsync && timeoutMs !== undefined)
        return yield* new Refusal("invalid_argument", "--async does not wait, so it takes no --timeout")
      const path = yield* namedCity(named)
      // The supervisor says what is wrong with the config, and logs it.
      yield* Effect.catchTag(withProcesses(fetchMissing(path)), "InvalidInput", () => Effect.void)
      const asked = ask(self.home, "reload", { path, soft, wait: !isAsync })
      const answer = yield* within(asked, timeoutMs || WAIT_MS, 'the reload is still under way. See "gc status".')
      if (!answer) return yield* new Refusal("closed", 'the city is not running. Start it with "gc start".')
      const fields = { city_path: path, async: isAsync, soft, ...answer }
      return yield* reportDone(json, { command: "reload", message: MESSAGES[answer.outcome], fields })
    }),
})
