import * as Effect from "effect/Effect"
import type { PastFiring } from "../../city/orders/history.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { reading } from "../layers.ts"
import { print, printResult } from "../output.ts"
import { table, timestamp } from "./render.ts"
import { withOrders } from "./scope.ts"

const entry = ({ name, rig, id, at, outcome, error, exitCode, stdout, stderr, work }: PastFiring): object => ({
  order: name,
  rig,
  bead_id: id,
  executed: timestamp(at),
  created_at: new Date(at).toISOString(),
  outcome,
  error,
  exit_code: exitCode,
  stdout,
  stderr,
  wisp_id: work,
})

export const history: Command = command({
  summary: "List past firings, newest first",
  details: "With --json, each has the output that was kept of its command.",
  examples: ["gc order history", "gc order history nightly --since 24h --json"],
  args: { name: argument.optional("name") },
  flags: {
    limit: flag.count("--limit N", "At most this many, or 0 for all (default: 50)"),
    since: flag.duration("--since DURATION", "Only those this recent"),
    json: flag.json,
  },
  run: ({ name, limit = 50, since, json }) =>
    withOrders(reading, (orders, place) =>
      Effect.gen(function* () {
        const rig = place.rig?.name
        const from = since === undefined ? undefined : Date.now() - since
        const firings = yield* orders.history({ name, rig, since: from, limit: limit || undefined })
        const rows = firings.map((past) => [past.name, past.rig, past.id, timestamp(past.at), past.outcome])
        yield* json
          ? printResult({ name, rig, entries: firings.map(entry), summary: { total: firings.length } })
          : print(rows.length > 0 ? table(["ORDER", "RIG", "BEAD", "EXECUTED", "OUTCOME"], rows) : "No order history.")
      }),
    ),
})
