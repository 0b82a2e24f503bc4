import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import {
  acknowledgeDrain,
  drainSession,
  holdSession,
  type Receipt,
  requestRestart,
  undrainSession,
} from "../../city/sessions/requests.ts"
import { lookUp } from "../../city/sessions/target.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller, reading, updating } from "../layers.ts"
import { print, printError, printJson, printResult } from "../output.ts"
import { KEY, NAME, withSession } from "../session/scope.ts"

const report =
  (action: string, status: string, json: boolean) =>
  ({ alias, name }: Receipt): Effect.Effect<void> =>
    json
      ? printResult({ command: `runtime ${action}`, action, session: name, target: alias, status })
      : print(`${alias}: ${status}`)

const OWN = { name: argument.optional("session") }

export const drain: Command = command({
  summary: "Ask a session to finish its work and stop",
  details: "It gets no new work, and is stopped when it acknowledges, falls idle, or outlasts drain_timeout.",
  examples: ["gc runtime drain shop/claude-2"],
  args: { name: NAME },
  flags: { json: flag.json },
  run: ({ name, json }) =>
    Effect.flatMap(withSession(updating, { name }, drainSession), report("drain", "draining", json)),
})

export const undrain: Command = command({
  summary: "Take back a request to drain",
  examples: ["gc runtime undrain shop/claude-2"],
  args: { name: NAME },
  flags: { json: flag.json },
  run: ({ name, json }) =>
    Effect.flatMap(withSession(updating, { name }, undrainSession), report("undrain", "undrained", json)),
})

export const drainAck: Command = command({
  summary: "Say that a session is done, and can be stopped",
  examples: ["gc runtime drain-ack"],
  args: OWN,
  flags: { operator: flag.boolean("--operator", "Say it for another agent's session"), json: flag.json },
  run: ({ name, operator, json }) =>
    withSession(updating, { name }, (target) =>
      Effect.gen(function* () {
        const isAnothers =
          name !== undefined && caller.life !== undefined && (yield* lookUp(target)).id !== caller.life.id
        if (isAnothers && !operator)
          return yield* new Refusal("conflict", `${name} is not this session. --operator allows it.`)
        return yield* Effect.flatMap(acknowledgeDrain(target), report("drain-ack", "acknowledged", json))
      }),
    ),
})

const UNKNOWN = 3

export const drainCheck: Command = command({
  summary: "Say whether a session is draining",
  details: "It exits with 0 if it is, 1 if it is not, and 3 if the store could not say.",
  examples: ["gc runtime drain-check"],
  args: OWN,
  flags: { json: flag.json },
  run: ({ name, json }) =>
    Effect.gen(function* () {
      const session = yield* withSession(reading, { name }, (target) =>
        Effect.catchTag(lookUp(target), "Refusal", () => Effect.void),
      )
      const draining = Boolean(session?.life?.drain ?? session?.life?.ending)
      if (json)
        yield* printResult({
          command: "runtime drain-check",
          session: session?.name ?? name ?? "",
          target: session?.alias,
          draining,
        })
      return draining ? 0 : 1
    }).pipe(
      Effect.catchTag("StoreError", ({ message }) => {
        const error = { code: "drain_state_unknown", message, exit_code: UNKNOWN }
        const said = json ? printJson({ schema_version: "1", ok: false, error }) : Effect.void
        return Effect.as(Effect.zip(printError(`gc runtime drain-check: ${message}`), said), UNKNOWN)
      }),
    ),
})

export const heartbeat: Command = command({
  summary: "Keep this session from being stopped for silence or age",
  examples: ["gc runtime heartbeat --duration 2h"],
  flags: { millis: flag.duration("--duration DURATION", "For how long (default: 45m)"), json: flag.json },
  run: ({ millis = 45 * 60_000, json }) =>
    Effect.gen(function* () {
      const until = new Date(Date.now() + millis)
      if (Number.isNaN(until.getTime())) return yield* new Refusal("invalid_argument", "--duration is too long.")
      const { alias, name } = yield* withSession(updating, { name: undefined }, (target) =>
        holdSession(target, until.getTime()),
      )
      return yield* json
        ? printResult({ command: "runtime heartbeat", session: name, held_until: until })
        : print(`${alias} is held until ${until.toISOString()}`)
    }),
})

export const restart: Command = command({
  summary: "Have this session restarted with a new conversation. It keeps its work",
  examples: ["gc runtime request-restart"],
  flags: { key: KEY },
  run: ({ key }) =>
    Effect.flatMap(withSession(updating, { name: undefined, key }, requestRestart), ({ alias, replayed }) =>
      print(`${alias} ${replayed ? "has already asked for this restart" : "will restart"}.`),
    ),
})
