import { createReadStream } from "node:fs"
import * as Effect from "effect/Effect"
import { attemptPromise } from "../base/attempt.ts"
import { parseDuration } from "../base/duration.ts"
import { parseJson } from "../base/json.ts"
import { badLine, linesOf } from "../city/exchange/lines.ts"
import { type Group, type Happening, reliability as analyse, sessionHistory } from "../city/reliability.ts"
import { type Command, command, Globals } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { cityWorkspace, reading } from "./layers.ts"
import { columns, print, printResult } from "./output.ts"
import { withProgress } from "./terminal.ts"

const moment = (usage: string, help: string) =>
  flag.decoded(usage, help, "a duration such as 7d, or a time such as 2026-05-01T00:00:00Z", (text) => {
    const ago = parseDuration(text)
    return ago === undefined ? (/^\d{4}-/.test(text) && Date.parse(text)) || undefined : Date.now() - ago
  })

const eventsIn = (file: string) =>
  attemptPromise(async () => {
    const found: Array<Happening> = []
    let line = 0
    for await (const text of linesOf(file, () => createReadStream(file))) {
      line++
      if (text === "") continue
      const event = parseJson(text) as (Happening & { ts?: string; session_id?: string }) | undefined
      if (typeof event?.type !== "string" || !Date.parse(event.ts ?? ""))
        throw badLine(file, line, "this is not an event as gc events prints one")
      if (/^(session|worker)\./.test(event.type))
        found.push({ ...event, at: Date.parse(event.ts!), session: event.session_id })
    }
    return found
  })

const rowOf = (
  name: ReadonlyArray<string>,
  { sessions, crashed, quarantined, idle_killed, drained }: Group,
): Array<string> => [
  ...name,
  ...[sessions, crashed, quarantined, idle_killed, drained].map(String),
  `${Math.round((100 * crashed) / Math.max(sessions, 1))}%`,
]

const reliability = command({
  summary: "Count how sessions have failed, by model, prompt and rig",
  details: "A prompt's version is the start of its template's hash. --rig keeps only that rig's sessions.",
  examples: ["gc analyze reliability --since 24h", "gc analyze reliability --events events.jsonl --json"],
  flags: {
    since: moment("--since WHEN", "From this time, or this long ago (default: 7d)"),
    until: moment("--until WHEN", "Up to this time, or this long ago"),
    model: flag.text("--model NAME", "Only sessions of this model"),
    file: flag.text("--events FILE", "Read events from this file of JSON lines"),
    json: flag.json,
  },
  run: ({ since = Date.now() - 7 * 864e5, until = Infinity, model, file, json }) =>
    Effect.gen(function* () {
      const read = file
        ? eventsIn(file)
        : Effect.flatMap(cityWorkspace, (workspace) => reading(workspace, sessionHistory))
      const events = yield* withProgress("Reading events", read)
      const { groups, total, skipped, unlabelled } = analyse(events, { since, until, model, rig: (yield* Globals).rig })
      const instrumentation = {
        sessions: total.sessions,
        missing_model: unlabelled.model,
        missing_prompt_version: unlabelled.prompt_version,
      }
      if (json) return yield* printResult({ groups, total, skipped, ambiguous_aliases: 0, instrumentation })
      if (groups.length === 0) return yield* print("No session ran in that time.")
      return yield* print([
        ...columns([
          ["MODEL", "PROMPT", "RIG", "SESSIONS", "CRASHED", "QUARANTINED", "IDLE-KILLED", "DRAINED", "CRASH RATE"],
          ...groups.map((group) =>
            rowOf(
              Object.values(group.key).map((part) => part || "-"),
              group,
            ),
          ),
          rowOf(["total", "", ""], total),
        ]),
        ...(unlabelled.model > 0 ? [`${unlabelled.model} session(s) had no model chosen in their config.`] : []),
        ...(skipped > 0 ? [`${skipped} event(s) are left out, since their session's start is not on record.`] : []),
      ])
    }),
})

export const analyze: Command = command({
  summary: "Report on what has happened in a city",
  subcommands: { reliability: async () => reliability },
})
