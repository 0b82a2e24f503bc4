// How late timers and schedules are, and how fast work goes under limits.
import { now } from "../harness/clock.mjs"
import { FEW_SLOTS, MANY_SLOTS } from "./runs.mjs"

const settings = { jobs: [], waiting: true, concurrency: FEW_SLOTS }
const ask = (child, name, argument) => child.call("waiting", { name, argument })

const p99 = (samples) => ({ value: [samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * 0.99) - 1]] })

export const timerLateness = {
  name: "timers",
  async measure(trial) {
    const [, client] = [await trial.open("worker", settings), await trial.open("client", settings)]
    await ask(client, "sleepers", trial.scaled(10_000))
    return p99(await ask(client, "timers", { count: trial.scaled(1000), spreadMs: trial.scaled(10_000) }))
  },
}

export const cronLateness = {
  name: "crons",
  measure: async (trial) =>
    p99(await ask(await trial.open("worker", settings), "crons", { count: 20, seconds: trial.scaled(15) })),
}

const rateOf = (name, argumentOf) => ({
  name,
  async measure(trial) {
    const worker = await trial.open("worker", { ...settings, concurrency: MANY_SLOTS })
    const once = async () => {
      const began = now()
      const count = await ask(worker, name, argumentOf(trial))
      return (count * 1000) / (now() - began)
    }
    await once()
    return { value: await trial.repeat(once) }
  },
})

export const mapRate = rateOf("map", (trial) => trial.scaled(10_000))
export const keyedRate = rateOf("keyed", (trial) => ({ count: trial.scaled(2000), keys: 20 }))

export const addSleepers = async (trial, count) => {
  const client = await trial.open("client", settings)
  await ask(client, "sleepers", trial.scaled(count))
  await client.call("close")
  await client.kill()
}
