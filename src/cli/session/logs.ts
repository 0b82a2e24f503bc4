import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { lookUp } from "../../city/sessions/target.ts"
import { followTranscript } from "../../city/transcripts/follow.ts"
import type { Entry } from "../../city/transcripts/format.ts"
import { openTranscript } from "../../city/transcripts/index.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { reading } from "../layers.ts"
import { print, printResult } from "../output.ts"
import { NAME, withSession } from "./scope.ts"

const asLine = ({ at, role, text, isBoundary }: Entry): string =>
  isBoundary
    ? "-- the conversation was compacted --"
    : `${new Date(at).toTimeString().slice(0, 8)} [${role}] ${text.trimEnd().replaceAll("\n", "\n  ")}`

const asJson = ({ at, role, text, id, isBoundary }: Entry): object => ({
  uuid: id || undefined,
  type: role === "tool" ? "tool_result" : role,
  role,
  timestamp: new Date(at),
  compact_boundary: isBoundary,
  text,
})

export const logs: Command = command({
  summary: "Print what was said in a session, from its program's transcript",
  examples: ["gc session logs mayor --tail 2", "gc session logs mayor -f"],
  args: { name: NAME },
  flags: {
    tail: flag.count("--tail N", "How many entries, or 0 for all (default: 10)"),
    follow: flag.boolean("-f, --follow", "Go on printing entries as they come"),
    json: flag.json,
  },
  run: ({ name, tail = 10, follow, json }) =>
    withSession(reading, { name }, (target, { city, env }) =>
      Effect.gen(function* () {
        if (follow && json) return yield* new Refusal("invalid_argument", "choose one of --follow and --json")
        const session = yield* lookUp(target)
        if (!session.transcripts) {
          const why =
            session.epoch === 0 ? "it has never run" : "gc reads those of Claude Code, Codex, Gemini CLI and ACP"
          return yield* new Refusal(
            "not_found",
            `${session.alias} has no transcript: ${why}. Try: gc session peek ${name}`,
          )
        }
        if (follow) return yield* followTranscript(city, session, env, tail, (entries) => print(entries.map(asLine)))
        const found = yield* attemptPromise(() => openTranscript(city, env).next(session, tail))
        if (!found)
          return yield* new Refusal(
            "not_found",
            `${session.alias} has no transcript in ${session.transcripts.root} yet.`,
          )
        const { path, provider, entries } = found
        const result = { target: name, provider, transcript_path: path, tail, entry_count: entries.length }
        return yield* json ? printResult({ ...result, entries: entries.map(asJson) }) : print(entries.map(asLine))
      }),
    ),
})
