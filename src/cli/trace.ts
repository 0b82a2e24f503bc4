import { mkdirSync } from "node:fs"
import * as Effect from "effect/Effect"
import { attempt } from "../base/attempt.ts"
import { Refusal } from "../base/errors.ts"
import { stderrLogger } from "../base/logger.ts"
import { findAgent, readRoster } from "../city/config/agents.ts"
import { watchFiles } from "../city/config/watch.ts"
import { isServed } from "../city/sessions/outcome.ts"
import { readArms, readTrace, traceDirectory, type TraceRecord, writeArms } from "../city/sessions/trace.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { cityWorkspace, reading } from "./layers.ts"
import { columns, print, printResult } from "./output.ts"
import { currentPlace } from "./place.ts"

const template = flag.text("--template AGENT", "Only this agent's")
const since = flag.duration("--since DURATION", "Only those this recent")

type Filter = { readonly since?: number | undefined } & { readonly [K in keyof TraceRecord]?: unknown }

const records = ({ since: millis, ...wanted }: Filter) =>
  Effect.map(currentPlace, ({ city }) =>
    readTrace(city.path).filter(
      (record) =>
        (millis === undefined || Date.parse(record.ts) >= Date.now() - millis) &&
        Object.entries(wanted).every(
          ([key, value]) => value === undefined || record[key as keyof TraceRecord] === value,
        ),
    ),
  )

const linesOf = (found: ReadonlyArray<TraceRecord>): Array<string> =>
  columns(
    found.map((r) => [r.ts.slice(0, 23).replace("T", " "), r.session_name ?? r.template, r.outcome_code, r.reason]),
  )

const show = command({
  summary: "Print decisions, oldest first",
  examples: ["gc trace show --template shop/claude --since 1h"],
  flags: {
    template,
    since,
    reason_code: flag.text("--reason CODE", 'Only those with this code, as "gc trace reasons" lists them'),
    record_type: flag.text("--type TYPE", "Only those about a session, or about a pool"),
    tick_id: flag.text("--tick ID", "Only those of one pass"),
    trace_id: flag.text("--trace-id ID", "Only those about one life of a session"),
    json: flag.json,
  },
  run: ({ json, ...filter }) =>
    Effect.gen(function* () {
      const [found, { city }] = [yield* records(filter), yield* currentPlace]
      yield* json
        ? printResult({ city_path: city.path, count: found.length, records: found })
        : print(found.length > 0 ? linesOf(found) : "No decisions.")
    }),
})

const cycle = command({
  summary: "Print the decisions of one pass, with their details",
  examples: ["gc trace cycle", "gc trace cycle --tick tick-0mxk2f1ab4k2xa9q7c"],
  flags: { tick: flag.text("--tick ID", "Which pass (default: the last that decided anything)") },
  run: ({ tick }) =>
    Effect.gen(function* () {
      const all = yield* records({})
      const found = all.filter(({ tick_id }) => tick_id === (tick ?? all.at(-1)!.tick_id))
      if (found.length === 0)
        return yield* new Refusal("not_found", `the trace has no ${tick ? `pass "${tick}"` : "decisions"}.`)
      return yield* print([
        found[0]!.tick_id,
        ...found.flatMap((one) => [...linesOf([one]), ...(one.detail ? [`  ${JSON.stringify(one.detail)}`] : [])]),
      ])
    }),
})

const reasons = command({
  summary: "Count decisions by their reason",
  examples: ["gc trace reasons --since 24h"],
  flags: { template, since },
  run: (filter) =>
    Effect.flatMap(records(filter), (found) => {
      const counts = new Map<string, number>()
      for (const { reason_code: code } of found) counts.set(code, (counts.get(code) ?? 0) + 1)
      return print(columns([...counts].toSorted((a, b) => b[1] - a[1]).map(([code, count]) => [code, String(count)])))
    }),
})

const tail = command({
  summary: "Print decisions as they are made",
  examples: ["gc trace tail --since 5m"],
  flags: { template, since },
  run: (filter) =>
    Effect.gen(function* () {
      const [directory, changed] = [traceDirectory((yield* currentPlace).city.path), yield* Effect.makeLatch(true)]
      mkdirSync(directory, { recursive: true, mode: 0o700 })
      let last = filter.since === undefined ? ((yield* records({})).at(-1)?.seq ?? 0) : 0
      yield* watchFiles([directory], /^trace/, () => changed.unsafeOpen(), stderrLogger)
      for (;;) {
        yield* Effect.zipRight(changed.await, changed.close)
        const found = (yield* records(filter)).filter(({ seq }) => seq > last)
        last = found.at(-1)?.seq ?? last
        yield* Effect.zipRight(print(linesOf(found)), Effect.sleep(200))
      }
    }),
})

const agentNamed = (name: string | undefined) =>
  Effect.flatMap(currentPlace, ({ city, rig }) =>
    name === undefined
      ? new Refusal("invalid_argument", "name an agent with --template.")
      : attempt(() => ({ path: city.path, address: findAgent(readRoster(city), name, rig?.name).address })),
  )

const start = command({
  summary: "Also record an agent's routine moves for a while, and what each was decided from",
  examples: ["gc trace start --template shop/claude --for 1h"],
  flags: {
    name: flag.text("--template AGENT", "Whose"),
    millis: flag.duration("--for DURATION", "For how long (default: 15m)"),
    level: flag.choice("--level LEVEL", "How much; baseline is what is always recorded (default: detail)", [
      "baseline",
      "detail",
    ]),
    auto: flag.boolean("--auto", "Mark it as started by a script, which a plain stop leaves running"),
  },
  run: ({ name, millis = 900_000, level = "detail", auto }) =>
    Effect.gen(function* () {
      const { path, address } = yield* agentNamed(name)
      const [source, until] = [
        auto ? ("auto" as const) : ("manual" as const),
        new Date(Date.now() + Math.min(millis, 365 * 864e5)),
      ]
      const others = readArms(path, Date.now()).filter((arm) => arm.template !== address || arm.source !== source)
      writeArms(path, [...others, { template: address, level, source, expires_at: until.toISOString() }])
      yield* print(`Tracing ${address} at ${level} until ${until.toISOString()}`)
    }),
})

const stop = command({
  summary: "Go back to recording only an agent's decisions",
  examples: ["gc trace stop --template shop/claude"],
  flags: {
    name: flag.text("--template AGENT", "Whose"),
    all: flag.boolean("--all", "Also what was started with --auto"),
  },
  run: ({ name, all }) =>
    Effect.gen(function* () {
      const { path, address } = yield* agentNamed(name)
      writeArms(
        path,
        readArms(path, Date.now()).filter((arm) => arm.template !== address || (arm.source === "auto" && !all)),
      )
      yield* print(`Stopped tracing ${address} in detail`)
    }),
})

const status = command({
  summary: "Say how much is recorded, and who is traced in detail",
  examples: ["gc trace status"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.gen(function* () {
      const workspace = yield* cityWorkspace
      const { path } = workspace.place.city
      const [all, arms, running] = [readTrace(path), readArms(path, Date.now()), yield* reading(workspace, isServed)]
      const result = {
        city_path: path,
        as_of: new Date(),
        controller_running: running,
        head_seq: all.at(-1)?.seq ?? 0,
        active_arms: arms,
      }
      const summary = `${all.length} decisions${all[0] ? ` since ${all[0].ts}` : ""}. The city is ${running ? "running" : "stopped"}.`
      yield* json
        ? printResult(result)
        : print([
            summary,
            ...columns(arms.map((arm) => [arm.template, arm.level, arm.source, `until ${arm.expires_at}`])),
          ])
    }),
})

export const trace: Command = command({
  summary: "See what the supervisor decided about sessions, and why",
  subcommands: Object.fromEntries(
    Object.entries({ show, tail, reasons, cycle, status, start, stop }).map(([name, one]) => [name, async () => one]),
  ),
})
