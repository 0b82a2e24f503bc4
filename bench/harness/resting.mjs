// What a process costs while it has nothing to do, by Linux's /proc.
import { readdirSync, readFileSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"

/** Past the garbage collection that follows start-up, and the first sweep of retention. */
const SETTLE_MS = 65_000
const WATCH_MS = 30_000

const cpuMs = (pid) =>
  readdirSync(`/proc/${pid}/task`).reduce(
    (sum, task) => sum + parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, "utf8")) / 1e6,
    0,
  )

export const restingCost = async (trial, pid) => {
  await sleep(trial.scaled(SETTLE_MS), undefined, { ref: false })
  const before = cpuMs(pid)
  await sleep(trial.scaled(WATCH_MS), undefined, { ref: false })
  const kilobytes = Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1])
  return { cpu: [(100 * (cpuMs(pid) - before)) / trial.scaled(WATCH_MS)], rss: [(kilobytes * 1024) / 1e6] }
}
