// w4 and w5: how long a step waits for a worker in another process.
import { setTimeout as sleep } from "node:timers/promises"
import { now } from "../harness/clock.mjs"
import { FEW_SLOTS } from "./runs.mjs"

const WARM_UP_STARTS = 5
const MEAN_GAP_MS = 40

const job = { shape: "chain", steps: 1 }
const settings = { jobs: [job], concurrency: FEW_SLOTS }
const suits = ({ inProcessOnly }) => !inProcessOnly

/** Gives the worker, and a function that starts a run elsewhere and resolves when its step has begun. */
const prepare = async (trial) => {
  const worker = await trial.open("worker", settings)
  const client = await trial.open("client", settings)
  const start = async (hang) => (await Promise.all([worker.nextStep(), client.call("start", { job, hang })]))[0]
  return { worker, start }
}

export const startLatency = {
  name: "w4",
  suits,
  async measure(trial) {
    const { start } = await prepare(trial)
    const latencies = []
    while (latencies.length < WARM_UP_STARTS + trial.scaled(100)) {
      // Uneven gaps, so that starts do not fall into step with a poll.
      await sleep(MEAN_GAP_MS * (0.5 + Math.random()))
      const { at, sentAt } = await start(false)
      latencies.push(at - sentAt)
    }
    return { value: latencies.slice(WARM_UP_STARTS) }
  },
}

/** The time includes starting the worker that takes over. One sample, since a peer may take a whole lease. */
export const recovery = {
  name: "w5",
  suits,
  async measure(trial) {
    const { worker, start } = await prepare(trial)
    await start(true)
    await worker.kill()
    const killedAt = now()
    const { at } = await trial.launch("worker", settings).nextStep()
    return { value: [(at - killedAt) / 1000] }
  },
}
