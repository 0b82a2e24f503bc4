// Sessions that a program of the user's runs, by the Runtime Provider Protocol.
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { quoted } from "../../city/runtime/program.ts"
import { isAbsent, outputOf, timeOf, truthOf } from "../../city/runtime/protocol.ts"
import { RuntimeError } from "../../city/runtime/service.ts"
import { WORK_DIR_EXCLUDE } from "../../city/worktrees/export.ts"
import type { Driver } from "./driver.ts"
import { paneAt } from "./pane.ts"
import { awaitReceipt, RECEIPT_LINES } from "./receipt.ts"
import { scriptAt } from "./script.ts"
import type { Slot } from "./slots.ts"

const [SLOWEST_LOOK_MS, STOP_MS] = [5000, 10_000]

export const execDriver = (program: string): Driver => {
  const script = scriptAt(program)
  const isRunning = async (name: string): Promise<boolean> => truthOf(await script(["is-running", name]))

  /** A program may have `exec` in place of the operations that drive a session, which is then `main` in a tmux. */
  const pane = ({ name }: Slot, operation: string) =>
    paneAt(async (args, input) => {
      const feed = input === undefined ? "" : `printf %s ${quoted(input)} | `
      const reply = await script(["exec", name], { input: `${feed}tmux ${args.map(quoted).join(" ")}` })
      if (isAbsent(reply)) throw new RuntimeError(`${program} implements neither ${operation} nor exec.`)
      return outputOf(reply)
    }, "main")

  const peek: Driver["peek"] = async (slot, lines) => {
    const reply = await script(["peek", slot.name, String(lines)])
    return isAbsent(reply) ? pane(slot, "peek").peek(lines) : outputOf(reply)
  }

  /** The protocol has no word for an exit, so this alone must ask. A record that has gone was stopped. */
  const exited: Driver["exited"] = async (slot, signal) => {
    for (let wait = 20; existsSync(slot.file("alive")) && (await isRunning(slot.name).catch(() => true)); wait *= 1.5)
      await sleep(Math.min(wait, SLOWEST_LOOK_MS), null, { signal })
    return undefined
  }

  return {
    launch: async ({ name }, spec, signal) => {
      const command = "argv" in spec ? spec.argv.map(quoted).join(" ") : spec.command
      const warnings = (await spec.prepare?.({ mayCreate: !spec.setup?.before?.length })) ?? []
      const config = {
        work_dir: resolve(spec.cwd),
        work_dir_exclude: WORK_DIR_EXCLUDE,
        command,
        env: spec.env,
        pre_start: spec.setup?.before,
        session_setup: spec.setup?.after,
      }
      const reply = await script(["start", name], { input: JSON.stringify(config), signal })
      outputOf(reply)
      return [...warnings, ...reply.stderr.split("\n").filter(Boolean)]
    },
    isRunning,
    exited,
    send: async (slot, text, sending) => {
      const screen = () => peek(slot, RECEIPT_LINES)
      const before = sending.receipt && (await screen().catch(() => undefined))
      const reply = await script(["nudge", slot.name], { input: text, signal: sending.signal })
      if (isAbsent(reply)) return pane(slot, "nudge").send(text, sending)
      outputOf(reply)
      // Exit 0 confirms nothing: the protocol asks for it even when there is no such session.
      return awaitReceipt(
        screen,
        before ?? "",
        text,
        before === undefined ? { ...sending, receipt: undefined } : sending,
      )
    },
    peek,
    lastActivity: async ({ name }) => {
      const reply = await script(["get-last-activity", name])
      return isAbsent(reply) ? undefined : timeOf(reply)
    },
    interrupt: async (slot) => {
      const reply = await script(["interrupt", slot.name])
      return isAbsent(reply) ? pane(slot, "interrupt").interrupt() : void outputOf(reply)
    },
    attachment: ({ name }) => [program, "attach", name],
    end: async (slot) => {
      outputOf(await script(["stop", slot.name]))
      await exited(slot, AbortSignal.timeout(STOP_MS)).catch(() => {
        throw new RuntimeError(`${program} does not report that session "${slot.name}" has stopped.`)
      })
    },
  }
}
