import { randomInt } from "node:crypto"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { parseArgs } from "node:util"
import { messageOf } from "../../src/base/errors.ts"
import { type Server, startMysql, startPostgres } from "../support/servers.mjs"
import { trial } from "./trial.ts"

const USAGE = `Usage: npm run chaos -- [--store sqlite|postgres|mysql]... [--runs 5000] [--seed N] [--pace 1]

Runs mixed workflows on three workers, on a throw-away store of each kind. A worker is killed or frozen every 1-4 s,
and the server restarted every 5-20 s, or --pace times as often. The seed fixes the workflows and the faults.`

const STARTERS: Record<string, (dir: string) => Promise<(Partial<Server> & { url: string }) | undefined>> = {
  sqlite: async (dir) => ({ url: join(dir, "runs.db") }),
  postgres: startPostgres,
  mysql: startMysql,
}

const readOptions = () => {
  const { values } = parseArgs({
    options: {
      store: { type: "string", multiple: true, default: Object.keys(STARTERS) },
      runs: { type: "string", default: "5000" },
      seed: { type: "string", default: String(randomInt(1, 1e6)) },
      pace: { type: "string", default: "1" },
    },
  })
  const whole = (name: "runs" | "seed" | "pace"): number => {
    if (!/^[1-9]\d*$/.test(values[name])) throw new Error(`--${name} must be a whole number from 1.`)
    return Number(values[name])
  }
  if (!values.store.every((kind) => Object.hasOwn(STARTERS, kind))) throw new Error("--store names a kind of store.")
  return { kinds: values.store, runs: whole("runs"), seed: whole("seed"), pace: whole("pace") }
}

const refuse = (error: unknown): never => {
  console.error(`${messageOf(error)}\n${USAGE}`)
  process.exit(2)
}

let stopServer: (() => Promise<void>) | undefined
// An exit handler ends the workers.
for (const signal of ["SIGINT", "SIGTERM"])
  process.on(signal, () => void Promise.resolve(stopServer?.()).finally(() => process.exit(1)))

const { kinds, ...options } = await Promise.resolve().then(readOptions).catch(refuse)
let failed = false
for (const kind of kinds) {
  const dir = mkdtempSync(join(tmpdir(), "gc-chaos-"))
  const server = (await STARTERS[kind]!(dir)) ?? refuse(`No ${kind} server is installed.`)
  stopServer = server.stop
  console.log(`${kind}: ${options.runs} runs, seed ${options.seed}`)
  const { figures, problems } = await trial({ ...options, dir, store: server.url, restart: server.restart })
  await server.stop?.()
  console.log(
    `  ${Object.entries(figures)
      .map(([name, figure]) => `${name}: ${figure}`)
      .join(", ")}`,
  )
  for (const problem of problems.slice(0, 20)) console.log(`  ${problem}`)
  console.log(problems.length === 0 ? "  no problems" : `  ${problems.length} problems; the logs are in ${dir}`)
  if (problems.length === 0) rmSync(dir, { recursive: true })
  else failed = true
}
process.exit(failed ? 1 : 0)
