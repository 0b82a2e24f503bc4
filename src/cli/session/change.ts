import * as Effect from "effect/Effect"
import { formatDuration } from "../../base/duration.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { awaitEnd, isServed, NOT_SERVED } from "../../city/sessions/outcome.ts"
import type { State } from "../../city/sessions/record.ts"
import {
  endSession,
  killSession,
  pinSession,
  pruneSessions,
  type Receipt,
  renameSession,
  resetSession,
  suspendSession,
  wakeSession,
} from "../../city/sessions/requests.ts"
import type { Services } from "../../city/sessions/stage.ts"
import type { Target } from "../../city/sessions/target.ts"
import * as argument from "../frontend/argument.ts"
import { type Action, type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { creating, updating } from "../layers.ts"
import { oneLine, print, printResult } from "../output.ts"
import { KEY, NAME, withSession } from "./scope.ts"

interface Change {
  readonly action: string
  /** What the session now is, after its name. */
  readonly done: string
  /** Whether the command waits for the session to stop, or it is for a supervisor to start it. */
  readonly follows?: "stop" | "start"
  readonly fields?: object
}

const apply = (
  { json, ...given }: { readonly name: string; readonly key?: string | undefined; readonly json: boolean },
  { action, done, follows, fields }: Change,
  operation: (target: Target) => Effect.Effect<Receipt, GcError, Services>,
): Action =>
  Effect.gen(function* () {
    const [receipt, caveat] = yield* withSession(creating, given, (target, { city, runtime }) =>
      Effect.gen(function* () {
        const made = yield* operation(target)
        if (follows === "stop" && !(yield* awaitEnd(city, made, runtime)))
          return [made, "It has not stopped yet. See: gc status"] as const
        return [made, follows === "start" && !(yield* isServed) ? `For now ${NOT_SERVED}.` : undefined] as const
      }),
    )
    const { id, alias, replayed } = receipt
    if (json)
      return yield* printResult({
        command: `session ${action}`,
        action,
        session_id: id,
        ...fields,
        replayed,
        warning: caveat,
      })
    return yield* print(
      oneLine(
        `Session ${id} (${alias}) ${done}${replayed ? ", by an earlier command with this key" : ""}. ${caveat ?? ""}`.trim(),
      ),
    )
  })

const args = { name: NAME }
const flags = { key: KEY, json: flag.json }

export const wake: Command = command({
  summary: "Start a sleeping or suspended session, and end its agent's backoff or quarantine",
  examples: ["gc session wake mayor"],
  args,
  flags,
  run: (given) =>
    apply(
      given,
      { action: "wake", done: "is woken", follows: "start", fields: { state: "wake_requested" } },
      wakeSession,
    ),
})

export const suspend: Command = command({
  summary: "Stop a session, and keep it stopped until it is woken",
  examples: ["gc session suspend mayor"],
  args,
  flags,
  run: (given) =>
    apply(
      given,
      { action: "suspend", done: "is suspended", follows: "stop", fields: { state: "suspended", mode: "managed" } },
      suspendSession,
    ),
})

export const kill: Command = command({
  summary: "Stop a session's processes. It keeps its work, and starts again if it has any",
  examples: ["gc session kill shop/claude-2"],
  args,
  flags: { force: flag.boolean("--force", "Give its processes no time to end by themselves"), ...flags },
  run: ({ force, ...given }) =>
    apply(given, { action: "kill", done: "is killed", follows: "stop" }, (target) => killSession(target, force)),
})

export const reset: Command = command({
  summary: "Restart a session with a new conversation. It keeps its name, mail and work",
  examples: ["gc session reset mayor"],
  args,
  flags,
  run: (given) => apply(given, { action: "reset", done: "is reset", follows: "stop" }, resetSession),
})

export const close: Command = command({
  summary: "End a session for good, and give its work back",
  examples: ["gc session close mc-4k2xa"],
  args,
  flags,
  run: (given) =>
    apply(given, { action: "close", done: "is closed", follows: "stop", fields: { state: "closed" } }, endSession),
})

export const pin: Command = command({
  summary: "Keep a session running, with or without work",
  examples: ["gc session pin mayor"],
  args,
  flags: { json: flag.json },
  run: (given) =>
    apply(given, { action: "pin", done: "is pinned", follows: "start", fields: { pinned: true } }, (target) =>
      pinSession(target, true),
    ),
})

export const unpin: Command = command({
  summary: "Let a pinned session sleep again",
  examples: ["gc session unpin mayor"],
  args,
  flags: { json: flag.json },
  run: (given) =>
    apply(given, { action: "unpin", done: "is unpinned", fields: { pinned: false } }, (target) =>
      pinSession(target, false),
    ),
})

export const rename: Command = command({
  summary: "Change a session's title",
  examples: ['gc session rename mayor "Release planning"'],
  args: { ...args, title: argument.required("title") },
  flags: { json: flag.json },
  run: ({ title, ...given }) =>
    apply(given, { action: "rename", done: `is now "${title}"`, fields: { title } }, (target) =>
      renameSession(target, title),
    ),
})

const DORMANT: Readonly<Record<string, State>> = { suspended: "suspended", asleep: "asleep", drained: "asleep" }
const WEEK = 7 * 24 * 3_600_000

export const prune: Command = command({
  summary: "Close sessions that have long been stopped",
  examples: ["gc session prune --before 30d --state suspended,asleep"],
  flags: {
    age: flag.duration("--before AGE", "Only those that stopped longer ago than this (default: 7d)"),
    states: flag.commaList("--state STATES", "Which of suspended, asleep and drained (default: suspended)"),
    json: flag.json,
  },
  run: ({ age = WEEK, states, json }) =>
    Effect.gen(function* () {
      const wrong = states.find((state) => !Object.hasOwn(DORMANT, state))
      if (wrong !== undefined)
        return yield* new Refusal("invalid_argument", `--state takes suspended, asleep or drained, not "${wrong}".`)
      const [cutoff, wanted] = [
        Date.now() - age,
        states.length > 0 ? states.map((state) => DORMANT[state]!) : (["suspended"] as const),
      ]
      const count = yield* withSession(updating, { name: undefined }, () => pruneSessions(wanted, cutoff))
      const result = {
        command: "session prune",
        action: "prune",
        count,
        before: formatDuration(age),
        cutoff: new Date(cutoff),
      }
      return yield* json ? printResult(result) : print(`Closed ${count} session(s).`)
    }),
})
