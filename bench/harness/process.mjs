// The harness's end of child.mjs.
import { spawn } from "node:child_process"
import { EventEmitter, once } from "node:events"
import { fileURLToPath } from "node:url"
import { ENV, NODE } from "./machine.mjs"

const CHILD = fileURLToPath(new URL("child.mjs", import.meta.url))

/** Returns before the engine is open, since a worker may run a step before then. Wait for `ready` to call it. */
export const startProcess = (settings, { prefix = [], onCrash }) => {
  const [program, ...args] = [...prefix, NODE, "--no-deprecation", CHILD]
  const child = spawn(program, args, { env: ENV, stdio: ["ignore", 2, 2, "ipc"] })
  const messages = new EventEmitter()
  const next = async (kind) => (await once(messages, kind))[0]
  let enginePid = child.pid
  let isEnding = false

  child.on("message", ({ step, reply }) => (step ? messages.emit("step", step) : messages.emit("reply", reply)))
  child.on("error", onCrash)
  const closed = new Promise((resolve) => child.on("close", resolve))
  child.on("exit", (code, signal) => {
    if (!isEnding) onCrash(new Error(`its ${settings.role} ended with ${signal ?? `code ${code}`}`))
    isEnding = true
  })
  const ask = (message) => {
    child.send(message)
    return next("reply")
  }

  return {
    // Under a prefix such as strace, the engine is not the process that was spawned.
    ready: ask(settings).then((pid) => void (enginePid = pid)),
    call: (command, argument) => ask({ command, argument }),
    nextStep: () => next("step"),
    async kill() {
      if (!isEnding && enginePid) process.kill(enginePid, "SIGKILL")
      isEnding = true
      await closed
    },
  }
}
