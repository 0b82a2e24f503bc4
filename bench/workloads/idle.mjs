// What a worker costs while it has nothing to do.
import { setTimeout as sleep } from "node:timers/promises"
import { FEW_SLOTS } from "./runs.mjs"

/** Lets the garbage collection that follows start-up finish. */
const SETTLE_MS = 12_000
const WATCH_MS = 10_000

export const idle = {
  name: "idle",
  async measure(trial) {
    const worker = await trial.open("worker", { jobs: [{ shape: "chain", steps: 10 }], concurrency: FEW_SLOTS })
    const usageAfter = async (ms) => {
      // Unreferenced, so that an interrupted benchmark does not wait it out.
      await sleep(trial.scaled(ms), undefined, { ref: false })
      return worker.call("usage")
    }
    const before = await usageAfter(SETTLE_MS)
    const after = await usageAfter(WATCH_MS)
    return { cpu: [(100 * (after.cpuMs - before.cpuMs)) / (after.at - before.at)], rss: [after.rss / 1e6] }
  },
}
