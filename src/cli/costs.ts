import * as Effect from "effect/Effect"
import { attempt } from "../base/attempt.ts"
import { Refusal } from "../base/errors.ts"
import { compose } from "../city/config/composition.ts"
import { readPrices, type Sum } from "../city/usage/prices.ts"
import { type Grouping, readCosts, type Report } from "../city/usage/report.ts"
import { sinkOf } from "../city/usage/sink.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { currentWorkspace, reading } from "./layers.ts"
import { columns, print, printResult } from "./output.ts"

const asCells = (name: string, sum: Sum): Array<string> => [
  name || "-",
  ...[sum.calls, sum.input, sum.output, sum.cacheRead, sum.cacheCreation].map(String),
  sum.unpriced === 0 ? sum.usd.toFixed(4) : sum.usd > 0 ? `${sum.usd.toFixed(4)}+` : "?",
  String(sum.unpriced),
]

const asJson = (sum: Sum): object => ({
  invocations: sum.calls,
  input_tokens: sum.input,
  output_tokens: sum.output,
  cache_read_tokens: sum.cacheRead,
  cache_creation_tokens: sum.cacheCreation,
  cost_usd_estimate: sum.usd,
  unpriced: sum.unpriced,
  unpriced_models: sum.unpricedModels,
})

const asLines = (heading: string, { rows, total }: Report): Array<string> => [
  ...columns([
    [heading.toUpperCase(), "INVOCATIONS", "IN", "OUT", "CACHE_R", "CACHE_C", "EST_USD", "UNPRICED"],
    ...rows.map((row) => asCells(row.name, row)),
    asCells("TOTAL", total),
  ]),
  "",
  ...(rows.reduce((calls, row) => calls + row.calls, 0) < total.calls
    ? ["The total includes earlier runs. To see one of those: gc costs --run ID"]
    : []),
  ...(total.unpriced > 0
    ? [`EST_USD leaves out what has no price in [[pricing]]: ${total.unpricedModels.join(", ")}`]
    : []),
  "These are estimates at list prices, and not a bill.",
]

export const costs: Command = command({
  summary: "Show the tokens that runs have used, and what they cost",
  examples: ["gc costs", "gc costs --by-formula", "gc costs --today --json"],
  flags: {
    formula: flag.boolean("--by-formula", "One row for each formula"),
    agent: flag.boolean("--by-agent", "One row for each agent"),
    today: flag.boolean("--today", "One row for each agent, since midnight UTC"),
    runs: flag.list("--run ID", "Only this run, or this bead outside a run"),
    json: flag.json,
  },
  run: ({ formula, agent, today, runs, json }) =>
    Effect.gen(function* () {
      if ([formula, agent || today, runs.length > 0].filter(Boolean).length > 1)
        return yield* new Refusal("invalid_argument", "choose one of --by-formula, --by-agent, --today and --run")
      const by: Grouping = formula ? "formula" : today ? "today" : agent ? "agent" : "run"
      const heading = today ? "agent" : by
      const workspace = yield* currentWorkspace
      const city = workspace.place?.city
      const prices = yield* attempt(() => readPrices(city && compose(city)))
      const isDiscarded = city && (yield* attempt(() => sinkOf(city))).kind === "discard"
      const report = yield* reading(workspace, readCosts(by, runs, prices, Date.now()))
      const rows = report.rows.map((row) => ({ [heading]: row.name || null, ...asJson(row) }))
      if (json) return yield* printResult({ rows, total: asJson(report.total) })
      const none = `No usage is recorded${isDiscarded ? ', since [usage] provider is "discard"' : ""}.`
      return yield* print(rows.length === 0 ? none : asLines(heading, report))
    }),
})
