// The table: what each row measures, what it is compared with, and its target on each store.
//
// A row's `workload` gives samples by name, and `figure` says which to use. `peers` is the workload that the peers
// do; `baseline` is a figure of our own to compare with instead. A store with the target `null` shows the row
// without one, and a store that is not listed runs it only when --only names it.
import {
  AGENT_COMMANDS,
  agentCommands,
  coldStart,
  handOff,
  idleSessions,
  idleTranscripts,
} from "./workloads/agents.mjs"
import { CITY_COMMANDS, realCity } from "./workloads/city.mjs"
import { commands, COMMANDS } from "./workloads/commands.mjs"
import { chain, chainFsyncs, chainRoundTrips } from "./workloads/chain.mjs"
import { fanOut, sharedFanOut } from "./workloads/fan-out.mjs"
import { compileGrowth, runGrowth, SHAPES } from "./workloads/growth.mjs"
import { idle } from "./workloads/idle.mjs"
import { recovery, startLatency } from "./workloads/latency.mjs"
import { operator, OPERATOR_COMMANDS } from "./workloads/operator.mjs"
import { eventOrder, idleCity } from "./workloads/orders.mjs"
import { closedLoop, throughput } from "./workloads/throughput.mjs"
import { cronLateness, keyedRate, mapRate, timerLateness } from "./workloads/waiting.mjs"

const ratio = (test, bound) => ({ of: "ratio", test, bound })
const figure = (test, bound) => ({ of: "figure", test, bound })
const onServers = (postgres, mysql = null) => ({ postgres, mysql })

/** One a step, and a tenth for what is not a step: starting the run, reading its result, checkpoints. */
const ONCE_A_STEP = figure("<=", 1.1)

const ON_TIME = { sqlite: figure("<=", 50), ...onServers(figure("<=", 50)) }
const everywhere = (target) => ({ sqlite: target, ...onServers(target, target) })

const PROMPTLY = everywhere(figure("<", 250))

const w1 = throughput()
const w2 = chain()
const w2Fsyncs = chainFsyncs()
const rate = { unit: "steps/s", higherIsBetter: true }

const row = (id, title, measure, targets) => ({ id, title, figure: "value", ...measure, targets })
const forAll = (workload) => ({ workload, peers: workload })
const againstW1 = (options) => ({ ...rate, workload: throughput(options), peers: w1 })

const commandRows = (group, suffix, workload, names = COMMANDS, bound = 3.5) =>
  Object.entries(names).map(([name, command]) =>
    row(
      `${group}-${name}`,
      command + suffix,
      { unit: "ms", workload, figure: name, baseline: { label: "node -e 0", workload, figure: "node" } },
      { sqlite: ratio("<=", bound) },
    ),
  )

const growthRows = (verb, workloadOf) =>
  SHAPES.map((shape) => {
    const workload = workloadOf(shape)
    return row(
      `${verb}-${shape}`,
      `${verb} 10,000 steps, ${shape}`,
      { unit: "ms", workload, figure: "large", baseline: { label: "1,000 steps", workload, figure: "small" } },
      { sqlite: ratio("<=", 15) },
    )
  })

const ROWS = [
  row(
    "w1",
    "1,000 runs of 10 steps",
    { ...rate, ...forAll(w1) },
    { sqlite: ratio(">=", 5), ...onServers(ratio(">=", 5), ratio(">=", 2)) },
  ),
  row("w1-retry", "w1, retry on every step", againstW1({ retry: true }), { sqlite: ratio(">=", 3) }),
  row("w1-2kb", "w1, 2 KB outputs", againstW1({ outputBytes: 2048 }), { sqlite: ratio(">=", 3) }),
  row("w1-remote", "w1, started by another process", againstW1({ remote: true }), {
    sqlite: ratio(">=", 3),
    ...onServers(ratio(">=", 3)),
  }),
  row("w1-callers", "w1, from 10 callers", { ...rate, ...forAll(closedLoop) }, onServers(ratio(">=", 2))),
  row(
    "w1-million",
    "w1, 1,000,000 closed beads",
    {
      ...rate,
      workload: throughput({ closedBeads: 1_000_000 }),
      baseline: { label: "empty store", workload: w1, figure: "value" },
    },
    onServers(ratio(">=", 0.8)),
  ),
  row(
    "w2",
    "a chain of 200",
    { unit: "ms/step", ...forAll(w2) },
    { sqlite: ratio(">", 1), ...onServers(ratio(">=", 1.3)) },
  ),
  row(
    "w2-retry",
    "w2, retry on every step",
    { unit: "ms/step", workload: chain({ retry: true }), peers: w2 },
    { sqlite: ratio(">", 1) },
  ),
  row("w2-fsyncs", "w2, fsyncs", { unit: "/step", ...forAll(w2Fsyncs) }, { sqlite: ONCE_A_STEP }),
  row(
    "w2-retry-fsyncs",
    "w2-retry, fsyncs",
    { unit: "/step", workload: chainFsyncs({ retry: true }), peers: w2Fsyncs },
    { sqlite: ONCE_A_STEP },
  ),
  row("w2-trips", "w2, round trips", { unit: "/step", ...forAll(chainRoundTrips) }, onServers(ONCE_A_STEP)),
  row(
    "w3",
    "999 parallel steps and a join",
    { unit: "ms", ...forAll(fanOut) },
    { sqlite: ratio(">=", 5), ...onServers(ratio(">=", 5)) },
  ),
  row(
    "w3-workers",
    "10,000 steps of 200 ms, 3 workers",
    { ...rate, workload: sharedFanOut(3), baseline: { label: "1 worker", workload: sharedFanOut(1), figure: "value" } },
    onServers(ratio(">=", 2.5)),
  ),
  row(
    "w4",
    "start to first step, two processes",
    { unit: "ms", ...forAll(startLatency) },
    { sqlite: ratio(">=", 2), ...onServers(ratio(">=", 2)) },
  ),
  row(
    "w5",
    "SIGKILL to the step running again",
    { unit: "s", ...forAll(recovery) },
    { sqlite: figure("<", 2), ...onServers(figure("<", 2)) },
  ),
  row(
    "idle-cpu",
    "idle worker, share of a core",
    { unit: "%", ...forAll(idle), figure: "cpu" },
    { sqlite: figure("<", 0.1) },
  ),
  row(
    "idle-rss",
    "idle worker, resident memory",
    { unit: "MB", ...forAll(idle), figure: "rss" },
    { sqlite: figure("<", 100) },
  ),
  row("late-timer", "a timer's lateness, 99th percentile", { unit: "ms", workload: timerLateness }, ON_TIME),
  row("late-cron", "a cron firing's lateness, 99th percentile", { unit: "ms", workload: cronLateness }, ON_TIME),
  row("late-event", "event to its order's command", { unit: "ms", workload: eventOrder }, ON_TIME),
  row(
    "asleep-cpu",
    "1,000 orders and 100,000 sleeping runs, share of a core",
    { unit: "%", workload: idleCity, figure: "cpu" },
    { sqlite: figure("<", 0.1), ...onServers(figure("<", 0.5), figure("<", 1)) },
  ),
  row(
    "asleep-rss",
    "the same, resident memory",
    { unit: "MB", workload: idleCity, figure: "rss" },
    everywhere(figure("<", 120)),
  ),
  row("agent-cold", "sling to a cold pool's agent running", { unit: "ms", workload: coldStart }, PROMPTLY),
  row(
    "agent-started",
    "a step's close to the next agent running",
    { unit: "ms", workload: handOff("started") },
    PROMPTLY,
  ),
  row(
    "agent-nudged",
    "a step's close to an idle agent being told",
    { unit: "ms", workload: handOff("nudged") },
    PROMPTLY,
  ),
  row(
    "agent-idle-cpu",
    "a supervisor with 50 idle sessions, share of a core",
    { unit: "%", workload: idleSessions, figure: "cpu" },
    everywhere(figure("<", 0.5)),
  ),
  row(
    "agent-idle-rss",
    "the same, resident memory",
    { unit: "MB", workload: idleSessions, figure: "rss" },
    everywhere(figure("<", 150)),
  ),
  row(
    "usage-idle-cpu",
    "the same with transcripts and a budget, share of a core",
    { unit: "%", workload: idleTranscripts, figure: "cpu" },
    everywhere(figure("<", 0.5)),
  ),
  row(
    "usage-idle-rss",
    "the same, resident memory",
    { unit: "MB", workload: idleTranscripts, figure: "rss" },
    everywhere(figure("<", 150)),
  ),
  ...commandRows("agent-cli", "", agentCommands(100), AGENT_COMMANDS, 4),
  ...commandRows("agent-cli100k", ", 100,000 closed beads", agentCommands(100_000), AGENT_COMMANDS, 4),
  row("flow-map", "a map of 10,000, 100 at a time", { ...rate, workload: mapRate }, everywhere(null)),
  row("flow-keyed", "2,000 runs over 20 keys, 5 at a time each", { ...rate, workload: keyedRate }, everywhere(null)),
  ...commandRows("cli", "", commands()),
  ...commandRows("cli100k", ", 100,000 closed beads", commands({ closedBeads: 100_000 })),
  ...commandRows("city", ", a real city with 100,000 beads", realCity, CITY_COMMANDS),
  row(
    "city-import",
    "gc bd import of those beads",
    { unit: "s", workload: realCity, figure: "import" },
    { sqlite: figure("<", 10) },
  ),
  ...commandRows("operator", ", 100,000 beads and a million events", operator, OPERATOR_COMMANDS, 6),
  ...growthRows("compile", compileGrowth),
  ...growthRows("run", runGrowth),
]

const rowsNamed = (name) => {
  const exact = ROWS.filter(({ id }) => id === name)
  const rows = exact.length > 0 ? exact : ROWS.filter(({ id }) => id.startsWith(`${name}-`))
  if (rows.length === 0)
    throw new Error(`No row is named "${name}". There are: ${ROWS.map(({ id }) => id).join(", ")}.`)
  return rows
}

export const selectRows = ({ store, only }) => {
  const rows = only ? [...new Set(only.flatMap(rowsNamed))] : ROWS.filter(({ targets }) => store in targets)
  return rows.map(({ targets, ...rest }) => ({ ...rest, target: targets[store] ?? null }))
}
