import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { readRoster } from "../../city/config/agents.ts"
import { runtimeOf, workDirOf } from "../../city/launch/index.ts"
import { shorten } from "../../city/mail/message.ts"
import { newSession } from "../../city/sessions/open.ts"
import { awaitStart, isServed, NOT_SERVED } from "../../city/sessions/outcome.ts"
import { wakeSession } from "../../city/sessions/requests.ts"
import { agentAt } from "../../city/sessions/stage.ts"
import { lookUp } from "../../city/sessions/target.ts"
import { attachSession } from "../../city/sessions/view.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { creating, serving } from "../layers.ts"
import { oneLine, print, printResult } from "../output.ts"
import { withProgress } from "../terminal.ts"
import { NAME, withSession } from "./scope.ts"

const START_MS = 120_000
const LONGEST_HINT = 60
const timeoutMs = flag.duration("--wait-timeout DURATION", "How long to wait for it to start (default: 2m)")

export const create: Command = command({
  summary: "Start a conversation with an agent, and attach to it",
  examples: ["gc session new shop/claude", 'gc session new reviewer --alias second --title "API review" --no-attach'],
  args: { agent: argument.required("agent") },
  flags: {
    alias: flag.text("--alias NAME", "Its name in commands and mail"),
    title: flag.text("--title TEXT", "Its title"),
    hint: flag.text("--title-hint TEXT", "Text whose start is the title"),
    noAttach: flag.boolean("--no-attach", "Do not attach. That is also so with --json, or without a terminal"),
    timeoutMs,
    json: flag.json,
  },
  run: ({ agent, alias, title, hint, noAttach, timeoutMs: wait = START_MS, json }) =>
    withSession(creating, { name: undefined }, ({ place }, viewer) =>
      Effect.gen(function* () {
        const made = yield* newSession(place, {
          agent,
          alias,
          title: title ?? (hint && shorten(oneLine(hint).trim(), LONGEST_HINT)),
        })
        return { made, viewer }
      }),
    ).pipe(
      Effect.flatMap(({ made, viewer }) =>
        withSession(serving, { name: made.id }, () =>
          Effect.gen(function* () {
            const served = yield* isServed
            const session = served ? yield* withProgress("Starting the session", awaitStart(made, wait)) : made
            const roster = yield* attempt(() => readRoster(viewer.city))
            const own = agentAt(roster, made.template)!
            const transport = (yield* attempt(() => runtimeOf(roster, own, process.env))).kind
            const work_dir = yield* attempt(() => workDirOf(roster, own, made.alias))
            const { id, name, template } = session
            const result = { session_id: id, session_name: name, alias: made.alias, template, transport, work_dir }
            if (json) return yield* printResult({ ...result, deferred_start: !served, attached: false })
            yield* print(`Session ${id} (${made.alias}) ${served ? "is running." : `is made, but ${NOT_SERVED}.`}`)
            if (served && !noAttach && process.stdin.isTTY && transport === "tmux")
              yield* attachSession(viewer, session)
          }),
        ),
      ),
    ),
})

export const attach: Command = command({
  summary: "Take over a session's terminal, waking it if need be",
  details: "In tmux, Ctrl-b and then d leaves it running.",
  examples: ["gc session attach mayor"],
  args: { name: NAME },
  flags: { noStart: flag.boolean("--no-start", "Fail if it is not running"), timeoutMs },
  run: ({ name, noStart, timeoutMs: wait = START_MS }) =>
    withSession(serving, { name }, (target, viewer) =>
      Effect.gen(function* () {
        const found = noStart ? yield* lookUp(target) : yield* Effect.orElseSucceed(lookUp(target), () => undefined)
        const runs = found?.life?.incarnation !== undefined && !found.life.ending
        yield* attachSession(
          viewer,
          found && (runs || noStart) ? found : yield* awaitStart(yield* wakeSession(target), wait),
        )
      }),
    ),
})
