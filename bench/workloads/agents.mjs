// A real supervisor with agents in tmux. They are shell scripts that note the time of what happens to them.
import { execFile, spawnSync } from "node:child_process"
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { promisify } from "node:util"
import { ENV, NODE } from "../harness/machine.mjs"
import { restingCost } from "../harness/resting.mjs"
import { interleaved, programsIn } from "./commands.mjs"
import { fillStore } from "./runs.mjs"

const obstacle = () => {
  if (!existsSync("/proc/self/schedstat")) return "It needs Linux's /proc."
  return spawnSync("tmux", ["-V"]).error ? "It needs tmux." : undefined
}

const NOTE = 'date +%s%3N >> "$GC_CITY/times"'
/** It answers, as an agent does. One that did not would be sent Enter again. */
const LISTEN = `while read -r line; do test -z "$line" || ${NOTE}; echo ok; done`
const agent = (command, more = "") => `start_command = '${command}'\n${more}\n`

const startCity = async (trial, files, { own = false, before } = {}) => {
  const env = { ...ENV, GC_HOME: join(trial.dir, "home"), BENCH_STORE: trial.store }
  const gc = async (...args) =>
    (await promisify(execFile)(NODE, [join(trial.dist, "gc.js"), ...args], { cwd: trial.dir, env })).stdout
  const storage = own ? "" : '[storage]\nurl = "$BENCH_STORE"\n'
  const config = '[workspace]\nname = "bench"\n[session]\nprovider = "tmux"\n[daemon]\npatrol_interval = "1h"\n'
  for (const [name, text] of Object.entries({ "city.toml": config + storage, ...files })) {
    mkdirSync(dirname(join(trial.dir, name)), { recursive: true })
    writeFileSync(join(trial.dir, name), text)
  }
  await before?.()
  trial.defer(() => gc("stop", "--force").finally(() => gc("supervisor", "stop", "--wait")))
  await gc("start")
  const json = async (...args) => JSON.parse(await gc(...args, "--json"))
  const file = join(trial.dir, "times")
  const times = () => (existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1).map(Number) : [])
  const until = async (test) => {
    while (!(await test())) await sleep(100)
  }
  /** The time of the next thing that happens to an agent, once `act` has been done. */
  const next = async (act) => {
    const seen = times().length
    const result = await act()
    await until(() => times().length > seen)
    return [times()[seen], result]
  }
  const sessions = async () => (await json("session", "list")).sessions
  return { gc, json, next, until, sessions }
}

const WARM_UP = 2

/** From the commit of the sling, which is before the command returns, to the agent's first instruction. */
export const coldStart = {
  name: "cold start",
  obstacle,
  async measure(trial) {
    const { gc, json, next, until, sessions } = await startCity(trial, {
      "agents/worker/agent.toml": agent(`${NOTE}; gc bd close "$GC_TRIGGER_BEAD_ID"`),
    })
    const value = []
    while (value.length < WARM_UP + trial.scaled(20)) {
      const [startedAt, { bead_id }] = await next(() => json("sling", "worker", "Fix the build"))
      await until(async () => (await sessions()).length === 0)
      const events = (await gc("events", "--type", "bead.created"))
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line))
      value.push(startedAt - Date.parse(events.find(({ subject }) => subject === bead_id).ts))
    }
    return { value: value.slice(WARM_UP) }
  },
}

/** From the commit that closes a step to the next step's agent being started, or told if it is running. */
export const handOff = (kind) => ({
  name: `hand-off, ${kind}`,
  obstacle,
  async measure(trial) {
    const flow = `formula = "flow"\nrequires = { formula_compiler = ">=2.0.0" }
      [[steps]]\nid = "a"\ntitle = "First"
      [[steps]]\nid = "b"\ntitle = "Second"\nneeds = ["a"]\nmetadata = { "gc.run_target" = "second" }`
    const { gc, json, next, until, sessions } = await startCity(trial, {
      "formulas/flow.toml": flow,
      "agents/first/agent.toml": agent("true", "max_active_sessions = 0"),
      "agents/second/agent.toml":
        kind === "started"
          ? agent(`${NOTE}; gc bd close "$GC_TRIGGER_BEAD_ID"`)
          : agent(LISTEN, "min_active_sessions = 1"),
    })
    const value = []
    while (value.length < WARM_UP + trial.scaled(20)) {
      const { workflow_id: run } = await json("sling", "first", "flow", "--formula")
      const [reachedAt] = await next(() => gc("bd", "close", `${run}.1`))
      if (kind === "started") await until(async () => (await sessions()).length === 0)
      else await gc("bd", "close", `${run}.2`)
      const events = (await gc("events", "--type", "bead.closed"))
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line))
      value.push(reachedAt - Date.parse(events.find(({ subject }) => subject === `${run}.1`).ts))
    }
    return { value: value.slice(WARM_UP) }
  },
})

export const idleSessions = {
  name: "idle sessions",
  obstacle,
  async measure(trial) {
    const count = trial.scaled(50)
    const { json, until, sessions } = await startCity(trial, {
      "agents/worker/agent.toml": agent(LISTEN, `min_active_sessions = ${count}\nidle_timeout = "2h"`),
    })
    await until(async () => (await sessions()).filter(({ state }) => state === "active").length === count)
    return restingCost(trial, (await json("supervisor", "status")).pid)
  },
}

/** It stands where Claude Code would: it names its conversation, and writes one answer to the transcript. */
const TALKER = `export GC_PROVIDER_SESSION_ID=$GC_SESSION_ID
gc prime --hook </dev/null
dir=$CLAUDE_CONFIG_DIR/projects/$(pwd -P | tr -d '\\n' | tr -c a-zA-Z0-9 -)
mkdir -p "$dir"
printf '{"type":"assistant","timestamp":"%s","message":{"id":"a","usage":{"input_tokens":1}}}\\n' \\
  "$(date -u +%FT%T.%3NZ)" >> "$dir/$GC_SESSION_ID.jsonl"
echo ready
${LISTEN}`

export const idleTranscripts = {
  name: "idle sessions with transcripts",
  obstacle,
  async measure(trial) {
    const count = trial.scaled(50)
    const { json, until } = await startCity(trial, {
      "talker.sh": TALKER,
      "pack.toml": `[pack]\nname = "bench"\nschema = 2\n[providers.talker]\nbase = "builtin:claude"
        command = "sh talker.sh"\nready_pattern = "^ready"\nenv = { CLAUDE_CONFIG_DIR = "claude" }`,
      "agents/worker/agent.toml": `provider = "talker"\nmin_active_sessions = ${count}\nbudget_tokens = 1000`,
    })
    await until(async () => (await json("costs")).total.invocations === count)
    return restingCost(trial, (await json("supervisor", "status")).pid)
  },
}

export const AGENT_COMMANDS = { mail: "gc hook run -- mail check --inject", hook: "gc hook", status: "gc status" }

/** In a running city, with unread mail and work waiting. */
export const agentCommands = (closedBeads) => ({
  name: `agents' commands, ${closedBeads} closed beads`,
  suits: ({ store }) => store === "sqlite",
  obstacle,
  async measure(trial) {
    const files = { "agents/worker/agent.toml": agent(LISTEN, "max_active_sessions = 1") }
    const before = () => fillStore(trial, closedBeads, { store: join(trial.dir, ".gc", "store", "gc.db") })
    await startCity(trial, { ...files, ".gc/store/.keep": "" }, { own: true, before })
    const { node, gc } = programsIn(trial)
    await gc("mail", "send", "worker", "The build is broken")
    await gc("sling", "worker", "Fix the build")
    return interleaved(trial, async () => ({
      mail: await gc("hook", "run", "--", "mail", "check", "worker", "--inject"),
      hook: await gc("hook", "worker"),
      node: await node("-e", "0"),
      status: await gc("status"),
    }))
  },
})
