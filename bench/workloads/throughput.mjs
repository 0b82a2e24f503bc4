// w1: many short runs.
import { fillStore, MANY_SLOTS, timeRuns } from "./runs.mjs"

const RUNS = 1000
const WARM_UP_RUNS = 200

export const throughput = (options = {}) => ({
  name: ["w1", ...Object.keys(options)].join(", "),
  async measure(trial) {
    const { retry, outputBytes, remote, closedBeads, callers } = options
    if (closedBeads) await fillStore(trial, closedBeads)
    const job = { shape: "chain", steps: 10, retry }
    const count = trial.scaled(RUNS)
    const worker = await trial.open("worker", { jobs: [job], concurrency: MANY_SLOTS, runsAtOnce: count, outputBytes })
    const starter = remote ? await trial.open("client", { jobs: [job] }) : worker
    const rateOf = async (runs) => (await timeRuns(starter, { job, count: runs, callers }, [worker])).stepsPerSecond
    await rateOf(trial.scaled(WARM_UP_RUNS))
    return { value: await trial.repeat(() => rateOf(count)) }
  },
})

/** Each caller starts a run when its last one ends. The other variants would only add a poll to every run. */
export const closedLoop = {
  ...throughput({ callers: 10 }),
  suits: ({ adapter, variant }) => adapter === "gascity" || variant === "direct",
}
