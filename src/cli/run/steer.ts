// The commands that change a run.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { checkSize, parseJson } from "../../base/json.ts"
import { keepPaused } from "../../city/sessions/census.ts"
import { retryRun } from "../../engine/flow/reopen.ts"
import { cancelRun, pauseRun } from "../../engine/flow/runs.ts"
import { signalRun } from "../../engine/flow/signals.ts"
import { commit } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { runState } from "../../engine/read/summary.ts"
import * as argument from "../frontend/argument.ts"
import { type Action, type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { readInput } from "../input.ts"
import { currentWorkspace, updating } from "../layers.ts"
import { print, printResult } from "../output.ts"

type Change = (draft: Draft, id: string) => boolean | void

const steer = (id: string, json: boolean, done: string, change: Change): Action =>
  Effect.gen(function* () {
    const decide = commit((draft) => ({ changed: change(draft, id) !== false, state: runState(draft.get(id)) }))
    const { changed, state } = yield* updating(yield* currentWorkspace, decide)
    if (json) return yield* printResult({ id, state, changed })
    return yield* print(changed ? `${done} run ${id}.` : `Nothing to do: run ${id} is ${state}.`)
  })

const steering = (name: string, summary: string, details: string, done: string, change: Change): Command =>
  command({
    summary,
    details,
    examples: [`gc run ${name} mc-4k2xa`],
    args: { id: argument.required("run") },
    flags: { json: flag.json },
    run: ({ id, json }) => steer(id, json, done, change),
  })

export const cancel: Command = command({
  summary: "Cancel a run",
  details: "Its handlers, commands and child runs are stopped. Its teardown still runs.",
  examples: ["gc run cancel mc-4k2xa"],
  args: { id: argument.required("run") },
  flags: { force: flag.boolean("-f, --force", "Stop its teardown too, and wait for no worker"), json: flag.json },
  run: ({ id, force, json }) => steer(id, json, "Canceled", (draft) => cancelRun(draft, id, force)),
})

export const retry: Command = steering(
  "retry",
  "Take up a failed or canceled run again",
  "Steps that passed keep their results. The others get their whole budget of attempts again.",
  "Retrying",
  retryRun,
)

export const pause: Command = steering(
  "pause",
  "Start no more steps of a run",
  "Steps that are under way finish. Gates keep counting, but the run's own timeout does not.",
  "Paused",
  (draft, id) => {
    keepPaused(draft, id)
    return pauseRun(draft, id, true)
  },
)

export const resume: Command = steering(
  "resume",
  "Let a paused run go on",
  "Its child runs go on too.",
  "Resumed",
  (draft, id) => pauseRun(draft, id, false),
)

const payloadOf = (text: string | undefined): string | undefined => {
  if (text === undefined || parseJson(text.trim()) !== undefined) return text && checkSize("The payload", text.trim())
  throw new Refusal("invalid_argument", `the payload must be JSON. To send text, quote it: '"like this"'`)
}

export const signal: Command = command({
  summary: "Send a signal to a run",
  details: "The payload is JSON, or - to read that from standard input. A signal that comes early is kept.",
  examples: [`gc run signal mc-4k2xa approved '{"by":"qa"}'`],
  args: { id: argument.required("run"), name: argument.required("name"), text: argument.optional("payload") },
  flags: { json: flag.json },
  run: ({ id, name, text, json }) =>
    Effect.gen(function* () {
      const given = text === "-" ? yield* readInput("-") : text
      const payload = yield* attempt(() => payloadOf(given))
      return yield* steer(id, json, "Signaled", (draft) => signalRun(draft, id, name, payload))
    }),
})
