// How the time to compile, and to run, one formula grows with its steps.
import { MANY_SLOTS, timeRuns } from "./runs.mjs"

const JOB_SHAPES = { chain: "chain", wide: "fan", loop: "loop" }

export const SHAPES = Object.keys(JOB_SHAPES)

const growth = (verb, time) => (shape) => ({
  name: `${verb}, ${shape}`,
  async measure(trial) {
    const steps = trial.scaled(1000)
    const [small, large] = [steps, 10 * steps].map((count) => ({ shape: JOB_SHAPES[shape], steps: count, toml: true }))
    const worker = await trial.open("worker", { jobs: [small, large], concurrency: MANY_SLOTS })
    // With the large one: code that was still cold would slow the small one most, and hide the growth.
    await time(worker, large)
    const pairs = await trial.repeat(async () => [await time(worker, small), await time(worker, large)])
    return { small: pairs.map((pair) => pair[0]), large: pairs.map((pair) => pair[1]) }
  },
})

export const compileGrowth = growth("compile", async (worker, job) => {
  const { began, ended } = await worker.call("compile", job)
  return ended - began
})

export const runGrowth = growth("run", async (worker, job) => (await timeRuns(worker, { job })).ms)
