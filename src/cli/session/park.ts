import * as Effect from "effect/Effect"
import { formatDuration } from "../../base/duration.ts"
import { Refusal } from "../../base/errors.ts"
import { AddressBook } from "../../city/mail/address.ts"
import { checkpointSection } from "../../city/prompts/checkpoint.ts"
import { deskOf, saveCheckpoint, takeCheckpoint } from "../../city/sessions/checkpoint.ts"
import { isServed, NOT_SERVED } from "../../city/sessions/outcome.ts"
import * as parking from "../../city/sessions/park.ts"
import { isParked, stateOf } from "../../city/sessions/record.ts"
import { lookUp } from "../../city/sessions/target.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { updating } from "../layers.ts"
import { columns, oneLine, print, printError, printResult } from "../output.ts"
import { withSession } from "./scope.ts"

export const park: Command = command({
  summary: "Stop your own session until it is resumed, keeping its work",
  examples: ['gc park --message "Waiting for the review" --duration 4h'],
  flags: {
    message: flag.text("-m, --message TEXT", "A note for when it is resumed"),
    expectedMs: flag.duration("--duration TIME", "How long you expect it to be. Nothing happens then"),
    json: flag.json,
  },
  run: ({ json, ...notice }) =>
    withSession(updating, { name: undefined }, (target) =>
      Effect.gen(function* () {
        const desk = deskOf(process.env, process.cwd())
        yield* lookUp(target)
        yield* saveCheckpoint(desk, yield* takeCheckpoint(target.place.city, desk, notice.message))
        const { id, alias } = yield* parking.park(new AddressBook(target.place, process.env), target, notice)
        yield* json
          ? printResult({ session_id: id, alias })
          : print(`Parked ${alias}. To go on: gc session resume --session ${id}`)
      }),
    ),
})

const asJson = ({ session, note, hook }: parking.Resumable) => ({
  session_id: session.id,
  alias: session.alias,
  state: isParked(session) ? "parked" : stateOf(session),
  expected_ms: isParked(session) ? session.parting?.expectedMs : undefined,
  note,
  hook: hook.map(({ id, title }) => ({ id, title })),
})

const asCells = (one: parking.Resumable): Array<string> => {
  const { session_id, alias, state, expected_ms, hook, note = one.session.ended?.reason ?? "" } = asJson(one)
  const since = formatDuration(Math.max(Math.round((Date.now() - parking.leftAt(one.session)) / 1000), 1) * 1000)
  const expected = expected_ms ? ` for ${formatDuration(expected_ms)}` : ""
  return [session_id, alias, state + expected, `${since} ago`, hook.map(({ id }) => id).join(", ") || "-", note]
}

export const resume: Command = command({
  summary: "Take up a session that was parked or has stopped",
  details: "Inside a session, with no flag, it shows that session's last note, work and checkpoint.",
  examples: ["gc session resume", "gc session resume --list", "gc session resume --session mc-4k2xa"],
  flags: {
    name: flag.text("--session SESSION", "This one"),
    latest: flag.boolean("--latest", "The one that stopped last (the default)"),
    list: flag.boolean("--list", "List those that can be resumed"),
    json: flag.json,
  },
  run: ({ name, latest, list, json }) =>
    withSession(updating, { name }, (target) =>
      Effect.gen(function* () {
        if ([name !== undefined, latest, list].filter(Boolean).length > 1)
          return yield* new Refusal("invalid_argument", "choose one of --session, --latest and --list")
        if (list) {
          const all = yield* Effect.flatMap(parking.stoppedSessions, Effect.forEach(parking.resumableOf))
          if (json) return yield* printResult({ sessions: all.map(asJson) })
          const heading = ["ID", "NAME", "STATE", "STOPPED", "HOOK", "NOTE"]
          return yield* print(all.length > 0 ? columns([heading, ...all.map(asCells)]) : "No session can be resumed.")
        }
        const { woken, ...found } = yield* parking.resume(target, latest)
        const { id, alias, workDir } = found.session
        if (json) return yield* printResult({ ...asJson(found), state: undefined, woken })
        const warnings: Array<string> = []
        const saved = workDir ? checkpointSection(workDir, alias, (warning) => warnings.push(warning)) : []
        if (woken && !(yield* isServed)) warnings.push(`It has not started, because ${NOT_SERVED}.`)
        yield* Effect.forEach(warnings, printError)
        return yield* print([
          woken ? `Resumed ${alias} (${id}).` : `${alias} (${id}) is running.`,
          ...(found.note ? [`Note: ${found.note}`] : []),
          ...found.hook.map((bead) => oneLine(`Hook: ${bead.id}: ${bead.title}`)),
          ...saved.flatMap((text) => ["", text]),
        ])
      }),
    ),
})
