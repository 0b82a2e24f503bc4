import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { basicsOf, offeredBy } from "../../city/supervisor/environment.ts"
import { socketFile } from "../../city/supervisor/files.ts"
import { findSupervisor, launchSupervisor, liveSupervisor, stopSupervisor } from "../../city/supervisor/launch.ts"
import { ask } from "../../city/supervisor/socket.ts"
import { reportDone } from "../edited.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { print, printResult } from "../output.ts"
import { self } from "./self.ts"

const STOP_WAIT_MS = 30_000

const notRunning = (): Refusal => new Refusal("not_found", "the supervisor is not running")

export const start: Command = command({
  summary: "Start the supervisor in the background",
  details: "It serves every registered city, with this shell's variables, and adopts their running sessions.",
  examples: ["gc supervisor start"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.gen(function* () {
      const found = yield* liveSupervisor(self.home)
      const { pid } = found ?? (yield* launchSupervisor(self, offeredBy(self.env) ?? basicsOf(self.env), {}))
      const message = `Supervisor ${found ? "is already running" : "started"} (PID ${pid})`
      yield* reportDone(json, { command: "supervisor start", message, fields: { supervisor_pid: pid } })
    }),
})

export const stop: Command = command({
  summary: "Stop the supervisor, and the sessions of all its cities",
  details: "The cities stay registered. To end only the supervisor and leave agents working, send it SIGTERM.",
  examples: ["gc supervisor stop --wait"],
  flags: {
    wait: flag.boolean("--wait", "Return only when it has ended"),
    waitMs: flag.duration("--wait-timeout DURATION", "How long --wait waits (default: 30s)"),
    json: flag.json,
  },
  run: ({ wait, waitMs, json }) =>
    Effect.gen(function* () {
      const problems = yield* stopSupervisor(self.home, wait ? waitMs || STOP_WAIT_MS : undefined)
      if (!problems) return yield* notRunning()
      if (problems.length > 0)
        return yield* new Refusal("conflict", ["the supervisor has ended, but:", ...problems].join("\n"))
      const message = wait ? "Supervisor stopped." : "Supervisor stopping..."
      return yield* reportDone(json, { command: "supervisor stop", message, fields: { wait } })
    }),
})

export const status: Command = command({
  summary: "Say whether the supervisor is running",
  details: "Without --json, it exits with 1 if not.",
  examples: ["gc supervisor status --json"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.gen(function* () {
      const [found, socket] = [yield* findSupervisor(self.home), socketFile(self.home)]
      if (json) {
        const where = { socket_path: found ? socket : "", checked_paths: [socket] }
        return yield* printResult({
          running: found !== undefined,
          pid: found?.pid ?? 0,
          ...where,
          version: found?.build,
        })
      }
      if (!found) return yield* Effect.as(print("Supervisor is not running"), 1)
      return yield* print([
        `Supervisor is ${found.stopping ? "stopping" : "running"} (PID ${found.pid})`,
        ...(found.build === self.build ? [] : [`It is gc ${found.build}, and this is ${self.build}.`]),
      ])
    }),
})

export const reload: Command = command({
  summary: "Make the supervisor read cities.toml and every city's config again",
  details: "It starts cities that have been added, stops those that have been removed, and retries those that failed.",
  examples: ["gc supervisor reload"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.gen(function* () {
      const errors = yield* ask(self.home, "reconcile", {})
      if (!errors) return yield* notRunning()
      if (errors.length > 0) return yield* new Refusal("conflict", errors.join("\n"))
      return yield* reportDone(json, { command: "supervisor reload", message: "Supervisor reloaded.", fields: {} })
    }),
})
