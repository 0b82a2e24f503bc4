// Runs each trial once however many rows use it, and keeps a note of each that could not be run.
//
// A workload is { name, measure(trial) }, which gives lists of samples by name. It may also have `suits(contestant)`
// for those that it makes sense for, and `obstacle()` for why it cannot be measured here.
import { installPeers } from "./build.mjs"
import { runTrial } from "./trial.mjs"

export const createSampler = (settings) => {
  const outcomes = new Map()
  const notes = new Set()
  let hasFailed = false

  const attempt = async (workload, contestant) => {
    const who = `${contestant.engine} (${contestant.variant})`
    // Only our engine on SQLite needs neither a peer nor a driver.
    if (contestant.adapter !== "gascity" || contestant.store !== "sqlite") installPeers()
    const obstacle =
      workload.obstacle?.() ?? contestant.obstacle?.() ?? (await settings.databases.obstacle(contestant.store))
    if (obstacle) {
      notes.add(`Left out ${who}: ${obstacle}`)
      return { problem: "left out" }
    }
    console.error(`${workload.name}: ${who}`)
    try {
      return { samples: await runTrial(workload, contestant, settings) }
    } catch (error) {
      settings.signal.throwIfAborted()
      hasFailed = true
      notes.add(`${who} failed in ${workload.name}: ${error.message}`)
      return { problem: "failed" }
    }
  }

  /** Gives { samples } or { problem }, or undefined if the workload is not for this contestant. */
  const sample = (workload, contestant) => {
    if (workload.suits?.(contestant) === false) return undefined
    const byContestant = outcomes.get(workload) ?? outcomes.set(workload, new Map()).get(workload)
    if (!byContestant.has(contestant)) byContestant.set(contestant, attempt(workload, contestant))
    return byContestant.get(contestant)
  }
  return { sample, notes, hasFailed: () => hasFailed }
}
