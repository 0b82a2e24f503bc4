// A plain process, with a named pipe for input and a file for output, so that it needs nothing of us to go on.
import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"
import { closeSync, constants, fstatSync, openSync, readFileSync, readSync, statSync } from "node:fs"
import { Socket } from "node:net"
import { RuntimeError } from "../../city/runtime/service.ts"
import { groupsTagged, signal as signalProcess, TAG_VARIABLE } from "../processes/tree.ts"
import type { Driver } from "./driver.ts"
import { endLocally, exitedLocally, isAlive, launchLocally } from "./local.ts"
import { awaitReceipt, waitFor } from "./receipt.ts"
import type { Slot } from "./slots.ts"

const PEEK_BYTES = 2 ** 20

/** With `piped`, its input and output are pipes to this process, and only its errors go to the file. */
export const spawnSession = async (slot: Slot, script: string, piped: boolean): Promise<ChildProcess> => {
  // The session holds both ends of its input, which therefore never ends.
  const [input, output] = [openSync(slot.file("input"), "r+"), openSync(slot.file("output"), "a", 0o600)]
  try {
    const child = spawn("/bin/sh", [script], {
      cwd: "/",
      env: { [TAG_VARIABLE]: slot.incarnation },
      detached: true,
      stdio: piped ? ["pipe", "pipe", output] : [input, output, output],
    })
    await once(child, "spawn")
    child.unref()
    return child
  } finally {
    for (const fd of [input, output]) closeSync(fd)
  }
}

/** The end of the output, but nothing before the byte `from`. */
export const outputSince = (slot: Slot, from: number): string => {
  const fd = openSync(slot.file("output"), "r")
  try {
    const { size } = fstatSync(fd)
    const buffer = Buffer.alloc(Math.min(size - from, PEEK_BYTES))
    return buffer.toString("utf8", 0, readSync(fd, buffer, 0, buffer.length, size - buffer.length))
  } finally {
    closeSync(fd)
  }
}

export const subprocessDriver: Driver = {
  launch: (slot, spec, signal) => launchLocally(slot, spec, signal, (script) => spawnSession(slot, script, false)),
  isRunning: async (_name, slot) => isAlive(slot),
  exited: exitedLocally,
  send: async (slot, text, sending) => {
    const { size } = statSync(slot.file("output"))
    const fd = openSync(slot.file("input"), constants.O_WRONLY | constants.O_NONBLOCK)
    const pipe = new Socket({ fd, readable: false, writable: true })
    const written = new Promise((done, fail) => {
      pipe.on("error", fail).write(`${text}\n`, (error) => (error ? fail(error) : done(null)))
    })
    try {
      if (!(await waitFor(written, sending.timeoutMs, sending.signal)))
        throw new RuntimeError(`session "${slot.name}" is not reading its input, and has only part of the text.`)
      await written
    } finally {
      pipe.destroy()
    }
    return awaitReceipt(async () => outputSince(slot, size), "", text, sending)
  },
  peek: async (slot) => outputSince(slot, 0),
  lastActivity: async (slot) => statSync(slot.file("output")).mtime,
  interrupt: async (slot) => {
    // Daemons that the agent started carry its tag too, and Ctrl-C would not reach them.
    const leader = Number(readFileSync(slot.file("leader"), "utf8"))
    if ((await groupsTagged(slot.incarnation)).includes(leader)) signalProcess(-leader, "SIGINT")
  },
  end: endLocally,
}
