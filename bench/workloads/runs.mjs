// Timing a batch of runs, which most workloads come down to.

/** Slots for steps: enough never to be the limit, and the usual default. */
export const MANY_SLOTS = 1000
export const FEW_SLOTS = 10

/** Has `starter` run a batch to its end, and checks that `workers` ran the right number of steps between them. */
export const timeRuns = async (starter, { job, count = 1, callers }, workers = [starter]) => {
  const { began, ended } = await starter.call("run", { job, count, callers })
  const tallies = await Promise.all(workers.map((worker) => worker.call("takeTally")))
  const steps = tallies.reduce((sum, tally) => sum + tally.steps, 0)
  if (steps !== job.steps * count) throw new Error(`it ran ${steps} steps instead of ${job.steps * count}`)
  const firstStepAt = Math.min(...tallies.map((tally) => tally.firstStepAt ?? Infinity))
  const ms = ended - began
  return { ms, stepsPerSecond: (steps * 1000) / ms, msSinceFirstStep: ended - firstStepAt }
}

/** Leaves at least `beads` closed beads in the store, by running workflows to their end: each step is one. */
export const fillStore = async (trial, beads, settings = {}) => {
  const job = { shape: "chain", steps: 10 }
  const worker = await trial.open("worker", { jobs: [job], concurrency: MANY_SLOTS, ...settings })
  for (let left = Math.ceil(trial.scaled(beads) / job.steps); left > 0; left -= MANY_SLOTS) {
    await timeRuns(worker, { job, count: Math.min(left, MANY_SLOTS) })
  }
  await worker.call("close")
  await worker.kill()
}
