// w2: one long chain, where nothing can be batched and each step pays for its own commit.
import { join } from "node:path"
import { straceObstacle, traceFsyncs } from "../harness/fsyncs.mjs"
import { FEW_SLOTS, timeRuns } from "./runs.mjs"

/** The same at any --size: in a shorter chain, the cost of the run would be taken for that of its steps. */
const STEPS = 200

/** Warms a worker up, and gives the function that runs the chain on it. */
const prepare = async (trial, { retry, prefix }) => {
  const job = { shape: "chain", steps: STEPS, retry }
  const worker = await trial.open("worker", { jobs: [job], concurrency: FEW_SLOTS, runsAtOnce: 1, prefix })
  const run = () => timeRuns(worker, { job })
  await run()
  return run
}

const countPerStep = async (trial, run, count) => ({
  value: await trial.repeat(async () => {
    const before = count()
    await run()
    return (count() - before) / STEPS
  }),
})

export const chain = ({ retry } = {}) => ({
  name: retry ? "w2, retry" : "w2",
  async measure(trial) {
    const run = await prepare(trial, { retry })
    return { value: await trial.repeat(async () => (await run()).msSinceFirstStep / STEPS) }
  },
})

/** Counts have trials of their own, because counting slows what it counts. */
export const chainFsyncs = ({ retry } = {}) => ({
  name: retry ? "w2, retry, fsyncs" : "w2, fsyncs",
  suits: ({ store }) => store === "sqlite",
  obstacle: straceObstacle,
  async measure(trial) {
    const { prefix, count } = traceFsyncs(join(trial.dir, "strace.log"))
    return countPerStep(trial, await prepare(trial, { retry, prefix }), count)
  },
})

export const chainRoundTrips = {
  name: "w2, round trips",
  suits: ({ store }) => store !== "sqlite",
  needsProxy: true,
  measure: async (trial) => countPerStep(trial, await prepare(trial, {}), trial.proxy.roundTrips),
}
