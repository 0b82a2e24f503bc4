// One process of an engine, driven by process.mjs. The step that every engine runs is defined here.
//
// An adapter exports open({ role, variant, store, jobs, concurrency, runsAtOnce, step, dir, dist }), where `role`
// is "worker" or "client" and a job is { shape: "chain" | "fan", steps }. It gives:
//   run(job, count)   starts `count` runs, and resolves once all are stored as done
//   start(job, tag)   durably starts one run, whose steps receive `tag`
// Every step's handler must be `step(index, tag)`.
import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { setTimeout as sleep } from "node:timers/promises"
import { now } from "./clock.mjs"

process.on("disconnect", () => process.exit())
// By message, because a command line would show the database's password.
const [{ adapter, outputBytes, stepMs, ...settings }] = await once(process, "message")

/** Random, so that no store can compress it away. */
const padding = outputBytes && randomBytes((outputBytes * 3) / 4).toString("base64")
let tally = { steps: 0 }

const step = async (index, tag) => {
  tally.steps++
  tally.firstStepAt ??= now()
  if (tag) process.send({ step: { at: now(), sentAt: tag.sentAt } })
  if (tag?.hang) await sleep(3_600_000)
  if (stepMs) await sleep(stepMs)
  return padding ? { ok: true, index, padding } : { ok: true, index }
}

const { open } = await import(`../adapters/${adapter}.mjs`)
const engine = await open({ ...settings, step })

const timed = async (body) => {
  const began = now()
  await body()
  return { began, ended: now() }
}

const runInTurns = (job, count, callers) => {
  let left = count
  const caller = async () => {
    while (left-- > 0) await engine.run(job, 1)
  }
  return Promise.all(Array.from({ length: callers }, caller))
}

const commands = {
  run: ({ job, count, callers }) => timed(() => (callers ? runInTurns(job, count, callers) : engine.run(job, count))),
  async start({ job, hang }) {
    await engine.start(job, { sentAt: now(), hang })
  },
  takeTally() {
    const taken = tally
    tally = { steps: 0 }
    return taken
  },
  usage() {
    const { user, system } = process.cpuUsage()
    return { at: now(), cpuMs: (user + system) / 1e3, rss: process.memoryUsage.rss() }
  },
  // Only workloads that no peer does use these.
  compile: (job) => timed(() => engine.compile(job)),
  waiting: ({ name, argument }) => engine.waiting[name](argument),
  close: () => engine.close(),
}

// A command that throws ends the process, which fails the trial.
const answer = async ({ command, argument }) => process.send({ reply: await commands[command](argument) })
process.on("message", (message) => void answer(message))
process.send({ reply: process.pid })
