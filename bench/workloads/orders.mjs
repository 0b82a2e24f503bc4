// A real `gc worker` in a city with orders.
import { execFile, spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { promisify } from "node:util"
import { ENV, NODE } from "../harness/machine.mjs"
import { restingCost } from "../harness/resting.mjs"
import { addSleepers } from "./waiting.mjs"

const obstacle = () => (existsSync("/proc/self/schedstat") ? undefined : "It needs Linux's /proc.")

const serve = async (trial, orders) => {
  const options = { cwd: trial.dir, env: { ...ENV, GC_STORE_URL: trial.store, GC_HOME: join(trial.dir, "home") } }
  const program = join(trial.dist, "gc.js")
  const gc = async (...args) => (await promisify(execFile)(NODE, [program, ...args], options)).stdout
  await gc("init", ".", "--name", "bench", "--no-start")
  mkdirSync(join(trial.dir, "orders"), { recursive: true })
  orders.forEach((order, index) => writeFileSync(join(trial.dir, "orders", `o${index}.toml`), `[order]\n${order}\n`))
  const worker = spawn(NODE, [program, "worker"], { ...options, stdio: ["ignore", "pipe", 2] })
  trial.defer(() => (worker.kill("SIGKILL") ? once(worker, "close") : undefined))
  await once(worker.stdout, "data")
  return { gc, pid: worker.pid }
}

export const idleCity = {
  name: "idle city",
  obstacle,
  async measure(trial) {
    await addSleepers(trial, 100_000)
    const triggers = ['"cron"\nschedule = "0 3 1 1 *"', '"event"\non = "release.cut"', '"manual"']
    const orders = Array.from({ length: trial.scaled(1000) }, (_, at) => `exec = "true"\ntrigger = ${triggers[at % 3]}`)
    const { pid } = await serve(trial, orders)
    return restingCost(trial, pid)
  },
}

/** From the time on the event, which is taken before its commit, to the first instruction of the order's command. */
export const eventOrder = {
  name: "event order",
  obstacle,
  async measure(trial) {
    const { gc } = await serve(trial, ['trigger = "event"\non = "ping"\nexec = "date +%s%3N >> started"'])
    await sleep(1000)
    for (let left = trial.scaled(30) + 2; left > 0; left--) await gc("event", "emit", "ping").then(() => sleep(150))
    const sent = (await gc("events", "--type", "ping")).trim().split("\n")
    const started = readFileSync(join(trial.dir, "started"), "utf8").trim().split("\n")
    if (started.length !== sent.length) throw new Error(`${sent.length} events started ${started.length} commands`)
    return { value: sent.map((line, at) => Number(started[at]) - Date.parse(JSON.parse(line).ts)).slice(2) }
  },
}
