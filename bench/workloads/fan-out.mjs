// w3: one run of parallel steps and a join.
import { MANY_SLOTS, timeRuns } from "./runs.mjs"

const fanOf = (width) => ({ shape: "fan", steps: width + 1 })

export const fanOut = {
  name: "w3",
  async measure(trial) {
    // OpenWorkflow allows 1,000 steps in a run.
    const job = fanOf(trial.scaled(999))
    const worker = await trial.open("worker", { jobs: [job], concurrency: MANY_SLOTS, runsAtOnce: 1 })
    await timeRuns(worker, { job })
    return { value: await trial.repeat(async () => (await timeRuns(worker, { job })).ms) }
  },
}

/** Slow steps and few slots, so that it only gets faster if the workers share the one run. */
export const sharedFanOut = (workerCount) => ({
  name: `w3, slow steps, workers: ${workerCount}`,
  async measure(trial) {
    const [warmUp, job] = [fanOf(trial.scaled(1000)), fanOf(trial.scaled(10_000))]
    const settings = { jobs: [warmUp, job], concurrency: 100, stepMs: 200 }
    const client = await trial.open("client", settings)
    const workers = await Promise.all(Array.from({ length: workerCount }, () => trial.open("worker", settings)))
    await timeRuns(client, { job: warmUp }, workers)
    return { value: await trial.repeat(async () => (await timeRuns(client, { job }, workers)).stepsPerSecond) }
  },
})
