import * as Effect from "effect/Effect"
import { formatDuration } from "../../base/duration.ts"
import { closedSessions, readCensus } from "../../city/sessions/read.ts"
import { type Session, stateOf } from "../../city/sessions/record.ts"
import { lookUp } from "../../city/sessions/target.ts"
import { lastActive, peekSession } from "../../city/sessions/view.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { reading } from "../layers.ts"
import { columns, paintState, print, printResult } from "../output.ts"
import { NAME, withSession } from "./scope.ts"

type Row = readonly [Session, lastActive: number]

const asJson = ([session, activeAt]: Row): object => ({
  id: session.id,
  name: session.alias,
  template: session.template,
  provider: session.provider,
  state: stateOf(session),
  title: session.title,
  rig: /^(.*)\//.exec(session.template)?.[1],
  alias: session.alias,
  agent_name: session.alias,
  transport: session.life?.runtime.kind,
  work_dir: session.workDir,
  session_name: session.name,
  session_key: session.conversation,
  created_at: new Date(session.createdAt),
  last_active: new Date(activeAt),
  last_nudge_delivered_at: session.lastNudgeAt && new Date(session.lastNudgeAt),
  attached: false,
  closed: session.closed ?? false,
})

const noteOn = ({ life, ended }: Session): string =>
  life ? (life.ending?.reason ?? life.unknown ?? life.blocked?.reason ?? life.current ?? "") : (ended?.reason ?? "")

const asCells = ([session, activeAt]: Row): Array<string> => [
  session.id,
  session.alias,
  paintState(stateOf(session)),
  `${formatDuration(Math.max(Math.round((Date.now() - activeAt) / 1000), 1) * 1000)} ago`,
  session.title === session.alias ? "" : session.title,
  noteOn(session),
]

export const list: Command = command({
  summary: "List the sessions that are not closed",
  examples: ["gc session list", "gc session list --state all --template shop/claude --json"],
  flags: {
    state: flag.text(
      "--state STATES",
      "Only these, with commas between: active, asleep, blocked, closed and so on, or all",
    ),
    template: flag.text("--template AGENT", "Only this agent's"),
    json: flag.json,
  },
  run: ({ state, template, json }) =>
    Effect.gen(function* () {
      const states =
        state
          ?.split(",")
          .map((word) => word.trim())
          .filter(Boolean) ?? []
      const isWanted = (session: Session): boolean =>
        (states.length === 0 || states.includes("all") || states.includes(stateOf(session))) &&
        (!template || session.template === template)
      const rows = yield* withSession(reading, { name: undefined }, (_, viewer) =>
        Effect.gen(function* () {
          const closed = states.includes("all") || states.includes("closed") ? yield* closedSessions : []
          // A script that looks sessions up by name keeps the last one, which must be the one that is open.
          const sessions = [...closed, ...(yield* readCensus).sessions].filter(isWanted)
          return yield* Effect.forEach(sessions, (one) => Effect.map(lastActive(viewer, one), (at): Row => [one, at]), {
            concurrency: 8,
          })
        }),
      )
      if (!json)
        return yield* print(
          rows.length === 0
            ? "No sessions."
            : columns([["ID", "NAME", "STATE", "ACTIVE", "TITLE", "NOTE"], ...rows.map(asCells)]),
        )
      const count = (wanted: string): number => rows.filter(([session]) => stateOf(session) === wanted).length
      const summary = {
        total: rows.length,
        active: count("active"),
        suspended: count("suspended"),
        closed: count("closed"),
      }
      return yield* printResult({ filters: { state, template }, sessions: rows.map(asJson), summary })
    }),
})

export const peek: Command = command({
  summary: "Print the end of a session's output",
  examples: ["gc session peek mayor --lines 20"],
  args: { name: NAME },
  flags: { lines: flag.count("--lines N", "How many lines (default: 50)"), json: flag.json },
  run: ({ name, lines = 50, json }) =>
    withSession(reading, { name }, (target, viewer) =>
      Effect.gen(function* () {
        const session = yield* lookUp(target)
        const output = yield* peekSession(viewer, session, lines)
        const result = {
          session_id: session.id,
          target: name,
          lines,
          line_count: output ? output.split("\n").length : 0,
          output,
        }
        yield* json ? printResult(result) : print(output)
      }),
    ),
})
