import * as Effect from "effect/Effect"
import { Refusal } from "../base/errors.ts"
import { cursorIn, lastSeq, streamEvents } from "../city/events.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { currentWorkspace, following, reading } from "./layers.ts"
import { jsonLine, print, printError, printRaw } from "./output.ts"

const DEFAULT_TIMEOUT_MS = 30_000

export const events: Command = command({
  summary: "Print what has happened, as JSON Lines",
  details: "--follow and --watch start from now, unless --after or --since says otherwise.",
  examples: ["gc events --type bead.closed --since 1h", "gc events --follow --after 1200"],
  subcommands: {
    rotate: async () => (await import("./events/rotate.ts")).rotate,
    "reemit-execution": async () => (await import("./events/reemit.ts")).reemit,
  },
  flags: {
    types: flag.commaList("--type TYPES", "Only these types, such as bead.closed"),
    after: flag.count("--after SEQ", "Only events after this one"),
    cursor: flag.text("--after-cursor CURSOR", "The same, from a list for several cities: alpha:4,beta:9"),
    since: flag.duration("--since DURATION", "Only events this recent"),
    runId: flag.text("--run ID", "Only events of this run"),
    payload: flag.list(
      "--payload-match PATH=VALUE",
      "Only events with this in their payload. Repeat a path for any of several",
    ),
    follow: flag.boolean("--follow", "Keep printing events as they happen"),
    watch: flag.boolean("--watch", "Wait for events, print the first that match, and exit"),
    timeout: flag.duration("--timeout DURATION", "How long --watch waits (default: 30s)"),
    seq: flag.boolean("--seq", "Print only the number of the latest event"),
    json: flag.boolean("--json", "Print JSON (always so)"),
  },
  run: ({ follow, watch, timeout, seq, cursor, ...filter }) =>
    Effect.gen(function* () {
      if ([follow, watch, seq].filter(Boolean).length > 1) {
        return yield* new Refusal("invalid_argument", "choose one of --follow, --watch and --seq")
      }
      if (cursor !== undefined && filter.after !== undefined)
        return yield* new Refusal("invalid_argument", "choose one of --after and --after-cursor")
      if (filter.payload.some((condition) => condition.indexOf("=") < 1))
        return yield* new Refusal("invalid_argument", "--payload-match needs KEY=VALUE")
      const workspace = yield* currentWorkspace
      const after = cursor === undefined ? filter.after : yield* cursorIn(cursor, workspace.place?.city.name)
      const missed = (message: string): void => Effect.runSync(printError(`gc events: ${message}`))
      if (seq) return yield* print(String(yield* reading(workspace, lastSeq)))
      // In a store that was made while this waited for it, every event is new.
      const stream = (waited: boolean) =>
        streamEvents({ ...filter, missed, after: after ?? (waited ? 0 : undefined) }, follow || watch, (page) =>
          Effect.as(printRaw(page.map(jsonLine).join("")), !watch),
        )
      if (!watch) return yield* follow ? following(workspace, stream) : reading(workspace, stream(false))
      return yield* following(workspace, stream, Effect.sleep(timeout ?? DEFAULT_TIMEOUT_MS))
    }),
})
