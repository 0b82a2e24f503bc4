import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { readRegistry } from "../../city/supervisor/registry.ts"
import { stopCity } from "../../city/supervisor/stop.ts"
import { reportDone } from "../edited.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { self } from "../supervisor/self.ts"
import { withProgress } from "../terminal.ts"
import { stoppersFor } from "./here.ts"
import { CITY_ARGUMENT, namedCity } from "./named.ts"

export const stop: Command = command({
  summary: "Stop a city and its agents' sessions",
  details: `The work that sessions held becomes ready again. The city is also unregistered, so no supervisor starts it.
This works whether or not a supervisor is running.`,
  examples: ["gc stop", "gc stop my-city --force"],
  args: CITY_ARGUMENT,
  flags: {
    force: flag.boolean("--force", "Kill the sessions at once, without waiting for shutdown_timeout"),
    timeoutMs: flag.duration("--timeout DURATION", "Give up waiting after this long (default: no limit)"),
    json: flag.json,
  },
  run: ({ named, force, timeoutMs, json }) =>
    Effect.gen(function* () {
      const [path, graceMs] = [yield* namedCity(named), force ? 0 : undefined]
      const warnings = yield* withProgress(
        "Stopping sessions",
        stopCity(self.home, { path, graceMs, timeoutMs, ...stoppersFor(path, graceMs) }),
      )
      yield* reportDone(json, {
        command: "stop",
        message: "City stopped.",
        warnings,
        fields: { city_path: path, force },
      })
    }),
})

export const unregister: Command = command({
  summary: "Remove a city from the supervisor's list, and stop it",
  details: "Unlike gc stop, it fails for a city that is not registered.",
  examples: ["gc unregister my-city"],
  args: CITY_ARGUMENT,
  flags: { json: flag.json },
  run: ({ named, json }) =>
    Effect.gen(function* () {
      const path = yield* namedCity(named)
      const entry = yield* attempt(() => readRegistry(self.home).find((one) => one.path === path))
      if (!entry) return yield* new Refusal("not_found", `${path} is not registered. "gc cities" lists those that are.`)
      const warnings = yield* withProgress("Stopping sessions", stopCity(self.home, { path, ...stoppersFor(path) }))
      const message = `Unregistered city "${entry.name}" (${path})`
      return yield* reportDone(json, {
        command: "unregister",
        message,
        warnings,
        fields: { city_name: entry.name, city_path: path },
      })
    }),
})
