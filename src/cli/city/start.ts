import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { formatDiagnostic } from "../../base/diagnostic.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { stderrLogger } from "../../base/logger.ts"
import { prospects } from "../../city/sessions/outcome.ts"
import { checkedCity } from "../../city/status/config.ts"
import { type Outlook, outlook, unfitAgents } from "../../city/status/outlook.ts"
import { findSupervisor } from "../../city/supervisor/launch.ts"
import { type StartRequest, type Started, fetchMissing, startCity } from "../../city/supervisor/start.ts"
import { reportDone } from "../edited.ts"
import * as argument from "../frontend/argument.ts"
import { type Action, type Command, Globals, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { reading, withProcesses } from "../layers.ts"
import { columns, print, printError } from "../output.ts"
import { self } from "../supervisor/self.ts"
import { serveHere, stoppersFor } from "./here.ts"
import { CITY_ARGUMENT, namedCity, workspaceAt } from "./named.ts"

/** More than this, and the rest are only counted. */
const WARNINGS_SHOWN = 5

type Choices = Pick<StartRequest, "name" | "restart" | "mismatch">

const prepare = (path: string, verbose: boolean, fetches = true) =>
  Effect.gen(function* () {
    if (fetches) yield* withProcesses(fetchMissing(path))
    const { roster, warnings } = yield* attempt(() => checkedCity(path))
    const agents = yield* attempt(() => outlook(roster, self.env))
    const unfit = unfitAgents(agents).map((problem) => `warning: ${problem}`)
    const all = [...unfit, ...warnings.map(formatDiagnostic)]
    const hidden = verbose ? 0 : Math.max(0, all.length - WARNINGS_SHOWN)
    const more = hidden > 0 ? [`and ${hidden} more warnings, which "gc start --dry-run --verbose" shows`] : []
    return { city: roster.city, agents, warnings: [...all.slice(0, all.length - hidden), ...more] }
  })

/** Watches the agents that start at once, unless they have started before. The city runs whatever this finds. */
const firstFailures = (path: string, agents: ReadonlyArray<Outlook>): Effect.Effect<Array<string>, never, Globals> =>
  Effect.gen(function* () {
    if (agents.length === 0) return []
    const watching = Effect.forEach(agents, ({ address }) => prospects(address), { concurrency: "unbounded" })
    return (yield* reading(yield* workspaceAt(path), watching)).flatMap((said) => (said ? `warning: ${said}` : []))
  }).pipe(Effect.orElseSucceed(() => []))

/** Starts the city in a directory, and gives what there is to warn of. */
export const startAt = (path: string, choices: Choices, verbose = false): Effect.Effect<Started, GcError, Globals> =>
  Effect.gen(function* () {
    const { city, agents, warnings } = yield* prepare(path, verbose)
    const served = choices.restart ? (yield* findSupervisor(self.home))?.cities : undefined
    const restart = served?.some((one) => one.path === path && one.state === "running") ?? false
    if (choices.restart && !restart) yield* stoppersFor(path).unserved
    const started = yield* startCity(self, { ...choices, restart, city, store: (yield* Globals).store })
    const failures = yield* firstFailures(
      path,
      agents.filter(({ atOnce, problem }) => atOnce > 0 && !problem),
    )
    return { ...started, warnings: [...started.warnings, ...failures, ...warnings] }
  })

const starting = (verb: string, path: string, choices: Choices, json: boolean, verbose = false): Action =>
  Effect.gen(function* () {
    const { name, pid, wasRunning, warnings } = yield* startAt(path, choices, verbose)
    const done = choices.restart ? "restarted" : wasRunning ? "is already running" : "started"
    const message = `City "${name}" ${done} under the supervisor (PID ${pid}).`
    const fields = { city_name: name, city_path: path, supervisor_pid: pid }
    yield* reportDone(json, { command: verb, message, fields, warnings })
  })

const preview = (path: string, json: boolean, verbose: boolean): Action =>
  Effect.gen(function* () {
    const { city, agents, warnings } = yield* prepare(path, verbose, false)
    const rows = agents.map(({ address, plan }) => [`  ${address}`, plan])
    const message = [`Would start city "${city.name}"${rows.length > 0 ? ":" : "."}`, ...columns(rows)].join("\n")
    const fields = { city_name: city.name, city_path: path, dry_run: true, agents }
    yield* reportDone(json, { command: "start", message, fields, warnings })
  })

const inForeground = (path: string, verbose: boolean): Action =>
  Effect.gen(function* () {
    const { city, warnings } = yield* prepare(path, verbose)
    yield* Effect.forEach(warnings, printError)
    yield* serveHere(path, stderrLogger)
    yield* print(`Serving city "${city.name}". Ctrl-C ends that, and "gc stop" then ends its sessions.`)
    return yield* Effect.never
  })

export const start: Command = command({
  summary: "Start a city: its agents, orders and workers",
  details: `This registers the city, and starts the supervisor if none is running.
The city gets this shell's variables, and keeps them until it is stopped or restarted.`,
  examples: ["gc start", "gc start ~/my-city", "gc start --dry-run"],
  args: CITY_ARGUMENT,
  flags: {
    dryRun: flag.boolean("-n, --dry-run", "Check the config, say which agents would start, and start nothing"),
    foreground: flag.boolean("--foreground, --controller", "Serve the city in this process, with no supervisor"),
    noAutoRestart: flag.boolean("--no-auto-restart", "Fail if the supervisor is of another gc version"),
    allowMismatch: flag.boolean(
      "--allow-supervisor-mismatch",
      "Use a running supervisor of another gc version as it is",
    ),
    verbose: flag.boolean("--verbose", "Print every warning"),
    json: flag.json,
  },
  run: ({ named, dryRun, foreground, noAutoRestart, allowMismatch, verbose, json }) =>
    Effect.gen(function* () {
      if (foreground && json) return yield* new Refusal("invalid_argument", "--foreground has no result for --json")
      const path = yield* namedCity(named)
      if (dryRun) return yield* preview(path, json, verbose)
      if (foreground) return yield* inForeground(path, verbose)
      const mismatch = allowMismatch ? "allow" : noAutoRestart ? "refuse" : undefined
      return yield* starting("start", path, { mismatch }, json, verbose)
    }),
})

export const restart: Command = command({
  summary: "Stop a city and its sessions, and start it again",
  details: "Nothing is stopped if the config has an error. The city gets this shell's variables.",
  examples: ["gc restart"],
  args: CITY_ARGUMENT,
  flags: { json: flag.json },
  run: ({ named, json }) =>
    Effect.flatMap(namedCity(named), (path) => starting("restart", path, { restart: true }, json)),
})

export const register: Command = command({
  summary: "Start a city, under a name of your choice",
  details: "The name holds on this machine, where no two cities can share one. No file of the city changes.",
  examples: ["gc register ~/staging/shop --name shop-staging"],
  args: { path: argument.optional("path") },
  flags: {
    name: flag.decoded(
      "--name NAME",
      "Its name here (default: the city's)",
      "letters, digits, dots, dashes and underscores",
      (name) => (/^[a-z\d][\w.-]*$/i.test(name) ? name : undefined),
    ),
    yes: flag.boolean("--yes", "Has no effect: other cities are never disturbed, so nothing is asked"),
    json: flag.json,
  },
  run: ({ path, name, json }) =>
    Effect.flatMap(namedCity(path), (found) => starting("register", found, { name }, json)),
})
