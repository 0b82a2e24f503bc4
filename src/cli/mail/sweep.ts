import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { mailAges, sweepMail } from "../../city/mail/sweep.ts"
import { sweepNudges } from "../../city/sessions/talk.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { updating } from "../layers.ts"
import { print } from "../output.ts"
import { withMail } from "./scope.ts"

export const sweepNudgeMail: Command = command({
  summary: "Clear out old mail and nudges now, as a worker does by itself",
  details: "Ages count from when a message was sent.",
  examples: ["gc order sweep-nudge-mail --unread-mail-ttl 30d --dry-run"],
  flags: {
    readMs: flag.duration("--mail-ttl DURATION", "Close read mail this old (default: [mail] retention_ttl, or 1h)"),
    unreadMs: flag.duration(
      "--unread-mail-ttl DURATION",
      "Close unread mail this old (default: [mail] unread_retention_ttl, or never)",
    ),
    nudgeMs: flag.duration(
      "--nudge-ttl DURATION",
      "Delete the records of nudges that ended this long ago (default: 10m)",
    ),
    dryRun: flag.boolean("--dry-run", "Count, and change nothing"),
    quiet: flag.boolean("--quiet", "Print nothing"),
  },
  run: ({ readMs, unreadMs, nudgeMs = 600_000, dryRun, quiet }) =>
    withMail(updating, ({ place }) =>
      Effect.gen(function* () {
        if (readMs === 0) return yield* new Refusal("invalid_argument", "--mail-ttl must be above zero.")
        const set = yield* attempt(() => mailAges(place.city))
        const ages = { ...set, closeRead: readMs ?? set.closeRead, closeUnread: unreadMs ?? set.closeUnread }
        const { closed, deleted } = yield* sweepMail(ages, dryRun)
        const nudges = yield* sweepNudges(Date.now() - nudgeMs, dryRun)
        const [close, remove] = dryRun ? ["Would close", "delete"] : ["Closed", "deleted"]
        return yield* print(
          quiet
            ? []
            : `${close} ${closed} message(s), and ${remove} ${deleted}${nudges > 0 ? ` and ${nudges} nudge(s)` : ""}.`,
        )
      }),
    ),
})
