import { resolve } from "node:path"
import { parseArgs } from "node:util"

export const USAGE = `Usage: npm run bench -- [options]

  --store KIND   sqlite (default), postgres or mysql
  --only NAMES   Rows by name, such as w1,w2-fsyncs. A first word (cli, idle, compile, run) names a group
  --no-peers     Measure only gascity-ts
  --delay-ms N   Add N ms to every round trip to a database server, for every engine
  --size X       Multiply every workload's size by X, for a quick look (default 1)
  --reps N       Timed repetitions of each workload (default 3)
  --dist DIR     Measure this build instead of making one
  --json         Print the report as JSON, with every variant and sample

  BENCH_NODE     The Node that runs every engine (default: this one). OpenWorkflow on SQLite needs 22 or later
  DATABASE_URL   A postgres:// or mysql:// server to make scratch databases in, instead of a throw-away one
  TMPDIR         Where stores and throw-away servers keep their files`

const FLAGS = {
  store: { type: "string", default: "sqlite" },
  only: { type: "string" },
  "no-peers": { type: "boolean" },
  "delay-ms": { type: "string", default: "0" },
  size: { type: "string", default: "1" },
  reps: { type: "string", default: "3" },
  dist: { type: "string" },
  json: { type: "boolean" },
  help: { type: "boolean", short: "h" },
}

export const readOptions = (args) => {
  const { values } = parseArgs({ args, options: FLAGS })
  const check = (flag, isValid, expected) => {
    if (!isValid) throw new Error(`--${flag} must be ${expected}, not "${String(values[flag])}".`)
  }
  const [delayMs, size, reps] = [values["delay-ms"], values.size, values.reps].map(Number)
  check("store", ["sqlite", "postgres", "mysql"].includes(values.store), "sqlite, postgres or mysql")
  check("delay-ms", Number.isInteger(delayMs) && delayMs >= 0, "a whole number")
  check("size", size > 0 && size <= 1, "above 0 and at most 1")
  check("reps", Number.isInteger(reps) && reps > 0, "a whole number from 1")
  if (delayMs > 0 && values.store === "sqlite") {
    throw new Error("--delay-ms needs --store postgres or mysql: on SQLite it would slow only the peers.")
  }
  const { store, json, help } = values
  const dist = values.dist && resolve(values.dist)
  return { store, only: values.only?.split(","), peers: !values["no-peers"], delayMs, size, reps, dist, json, help }
}
