import * as Effect from "effect/Effect"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { updating } from "../layers.ts"
import { print } from "../output.ts"
import { withOrders } from "./scope.ts"

export const sweepTracking: Command = command({
  summary: "Cancel firings that no worker has taken, and delete old history",
  details: "History goes after 7 days, but for the last 10 firings of each order. Name a rig's order as NAME:rig:RIG.",
  examples: ["gc order sweep-tracking --dry-run", "gc order sweep-tracking nightly --include-wisps"],
  args: { orders: argument.zeroOrMore("order") },
  flags: {
    staleMs: flag.duration("--stale-after DURATION", "How long work must have been untouched (default: 10m)"),
    includeWork: flag.boolean("--include-wisps", "Also cancel the stale formulas that the named orders started"),
    confirm: flag.boolean("--confirm", "Allow more deletions than $GC_BULK_DELETE_CONFIRM_THRESHOLD (default: 20)"),
    dryRun: flag.boolean("--dry-run", "Count, and change nothing"),
    quiet: flag.boolean("--quiet", "Print nothing"),
  },
  run: ({ staleMs = 600_000, confirm, quiet, ...request }) =>
    withOrders(updating, (orders) =>
      Effect.gen(function* () {
        const threshold = Number(process.env["GC_BULK_DELETE_CONFIRM_THRESHOLD"]) || 20
        const swept = yield* orders.sweep({ ...request, staleMs, mostDeleted: confirm ? Infinity : threshold })
        const [cancel, remove] = request.dryRun ? ["Would cancel", "delete"] : ["Cancelled", "deleted"]
        if (!quiet)
          yield* print(`${cancel} ${swept.canceled} stale run(s), and ${remove} ${swept.deleted} past firing(s).`)
      }),
    ),
})
