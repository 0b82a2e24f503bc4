import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { isServed, NOT_SERVED } from "../../city/sessions/outcome.ts"
import { fateOf, say, type Saying } from "../../city/sessions/talk.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command, type Values } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { readInput } from "../input.ts"
import { creating } from "../layers.ts"
import { oneLine, print, printResult } from "../output.ts"
import { KEY, NAME, withSession } from "./scope.ts"

const args = { name: NAME, words: argument.zeroOrMore("message") }
const flags = { stdin: flag.boolean("--stdin", "Read the message from standard input"), key: KEY, json: flag.json }

const speak = (
  kind: string,
  { words, stdin, ...given }: Values<typeof args & typeof flags>,
  how: Omit<Saying, "text">,
) =>
  Effect.gen(function* () {
    if (stdin === words.length > 0)
      return yield* new Refusal("invalid_argument", "give the message as arguments, or pass --stdin.")
    const text = stdin ? yield* readInput("-") : words.join(" ")
    return yield* withSession(creating, given, (target) =>
      Effect.gen(function* () {
        const said = yield* say(kind, target, { ...how, text })
        const end = yield* fateOf(said, how.mode)
        const waitsFor = end ? undefined : (yield* isServed) ? said.obstacle : NOT_SERVED
        const line = {
          delivered: `Delivered to ${said.alias}`,
          unconfirmed: `Typed into ${said.alias}, but not confirmed: ${end?.reason}`,
          queued: `Queued for ${said.alias} as ${said.nudge}${waitsFor ? `. For now ${waitsFor}.` : ""}`,
        }[!end ? "queued" : end.fate === "delivered" ? "delivered" : "unconfirmed"]
        const fields = {
          target: given.name,
          session_id: said.id,
          session_name: said.name,
          nudge_id: said.nudge,
          queued: !end,
          confirmed: end?.fate === "delivered",
          waiting_for: waitsFor,
          replayed: said.replayed,
        }
        return { line: oneLine(line), fields }
      }),
    )
  })

export const nudge: Command = command({
  summary: "Send a session some text, as if it were typed",
  details:
    "It arrives once, or shows in gc nudge status. A sleeping session is woken for it, unless it is only queued.",
  examples: ['gc session nudge mayor "Check your mail"'],
  args,
  flags: {
    mode: flag.choice("--delivery WHEN", "When it is typed (default: wait-idle)", ["immediate", "wait-idle", "queue"]),
    ...flags,
  },
  run: ({ mode = "wait-idle", ...given }) =>
    Effect.flatMap(speak("nudge", given, { mode }), ({ line, fields }) =>
      given.json
        ? printResult({ ...fields, delivery: mode, outcome: fields.confirmed ? "delivered" : "queued" })
        : print(line),
    ),
})

const MODES = { default: "immediate", follow_up: "wait-idle", interrupt_now: "interrupt" } as const

export const submit: Command = command({
  summary: "Give a session a message to answer, whether it is running, draining, asleep or suspended",
  examples: ['gc session submit reviewer "Review the last commit"', "git diff | gc session submit reviewer --stdin"],
  args,
  flags: {
    intent: flag.choice("--intent HOW", "Send it now, after this turn, or in place of this turn", [
      "default",
      "follow_up",
      "interrupt_now",
    ]),
    ...flags,
  },
  run: ({ intent = "default", ...given }) =>
    Effect.flatMap(speak("submit", given, { mode: MODES[intent], resumes: true }), ({ line, fields }) => {
      const outcome = fields.queued ? "queued" : intent === "interrupt_now" ? "interrupted" : "submitted"
      return given.json ? printResult({ ...fields, intent, outcome }) : print(line)
    }),
})
