// The commands that an agent calls all day, each as a whole process, against a Node that does nothing.
import { execFile } from "node:child_process"
import { join } from "node:path"
import { promisify } from "node:util"
import { now } from "../harness/clock.mjs"
import { ENV, NODE } from "../harness/machine.mjs"
import { fillStore } from "./runs.mjs"

export const COMMANDS = { hook: "gc hook", show: "gc bd show", close: "gc bd close", sling: "gc sling" }

const ROUNDS = 31
/** A command's first uses fill its code cache. */
const WARM_UP_ROUNDS = 2
/** The agent that `gc init` makes. */
const AGENT = "worker"

/** Each gives the time that its process took, and what it printed. */
export const programsIn = (trial) => {
  const node = async (...args) => {
    const began = now()
    const { stdout } = await promisify(execFile)(NODE, args, {
      cwd: trial.dir,
      env: { ...ENV, GC_HOME: join(trial.dir, "home") },
    })
    return { ms: now() - began, stdout }
  }
  const gc = (...args) => node(join(trial.dist, "gc.js"), ...args)
  return { node, gc }
}

/** The times of each of a round's processes, by name. */
export const interleaved = async (trial, round) => {
  const rounds = []
  while (rounds.length < WARM_UP_ROUNDS + trial.scaled(ROUNDS)) rounds.push(await round())
  const timesOf = (name) => rounds.slice(WARM_UP_ROUNDS).map((results) => results[name].ms)
  return Object.fromEntries(Object.keys(rounds[0]).map((name) => [name, timesOf(name)]))
}

export const commands = ({ closedBeads } = {}) => ({
  name: closedBeads ? "commands, closedBeads" : "commands",
  suits: ({ store }) => store === "sqlite",
  async measure(trial) {
    const { node, gc } = programsIn(trial)
    await gc("init", ".", "--name", "bench", "--no-start")
    if (closedBeads) await fillStore(trial, closedBeads, { store: join(trial.dir, ".gc", "store", "gc.db") })

    // A round is the life of one bead, so every command has real work, and a change in load falls on all alike.
    const round = async () => {
      const sling = await gc("sling", AGENT, "Fix the build", "--json")
      const id = JSON.parse(sling.stdout).bead_id
      const hook = await gc("hook", AGENT)
      const baseline = await node("-e", "0")
      return { sling, hook, node: baseline, show: await gc("bd", "show", id), close: await gc("bd", "close", id) }
    }
    return interleaved(trial, round)
  },
})
