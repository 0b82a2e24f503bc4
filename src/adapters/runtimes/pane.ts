// Typing into and reading a tmux pane, on this machine or through a runtime program.
import { randomUUID } from "node:crypto"
import { setTimeout as sleep } from "node:timers/promises"
import { messageOf } from "../../base/errors.ts"
import type { Delivery, Dialogs } from "../../city/runtime/service.ts"
import type { Sending } from "./driver.ts"
import { awaitReceipt, RECEIPT_LINES, shows, unconfirmed } from "./receipt.ts"

export type Tmux = (args: ReadonlyArray<string>, input?: string) => Promise<string>

export interface Pane {
  readonly answer: (dialogs: Dialogs, signal: AbortSignal) => Promise<void>
  readonly peek: (lines: number) => Promise<string>
  readonly interrupt: () => Promise<void>
  readonly send: (text: string, sending: Sending) => Promise<Delivery>
}

const [ECHO_MS, SLOW_ECHO_MS, SETTLE_MS, ENTER_MS, ENTERS] = [500, 1500, 60, 700, 3]
const [DIALOGS_MS, QUIET_MS, KEY_MS, LOOK_MS] = [30_000, 1000, 5000, 200]

/** A control character would act as a key, or end the paste, so it is sent as its picture: ESC as ␛. */
export const pasteable = (text: string): string =>
  text.replaceAll(/\r\n?/g, "\n").replaceAll(/[^\P{Cc}\n\t]/gu, (control) => {
    const code = control.charCodeAt(0)
    return String.fromCharCode(code < 0x20 ? 0x2400 + code : code === 0x7f ? 0x2421 : 0xfffd)
  })

const linesOf = (screen: string): Array<string> => screen.split("\n").flatMap((line) => line.trim() || [])

/** How often a screen shows the end of a text, or the label that stands for a long one. */
const echoes = (screen: string, text: string): number => {
  const [shown, end] = [screen, pasteable(text)].map((one) => one.replaceAll(/[\s│]/g, ""))
  return shown!.split(end!.slice(-8)).length + shown!.split(/pasted/i).length
}

/** From the lowest line that a paste has changed to the end. */
const footOf = (typed: string, empty: string): string => {
  const [now, before] = [linesOf(typed), linesOf(empty)]
  const changed = now.findLastIndex((line, at) => line !== before.at(at - now.length))
  return now.slice(Math.max(changed, 0)).join("\n")
}

export const paneAt = (tmux: Tmux, target: string): Pane => {
  const peek: Pane["peek"] = (lines) => tmux(["capture-pane", "-p", "-J", "-S", `-${lines}`, "-t", target])
  const screen = () => peek(RECEIPT_LINES)
  // Someone who is scrolling would otherwise get the key.
  const press = async (key: string): Promise<void> => {
    await tmux(["copy-mode", "-q", "-t", target, ";", "send-keys", "-t", target, key])
  }

  const submit = async (text: string, empty: string, sending: Sending): Promise<Delivery> => {
    const comesTo = (test: (now: string) => boolean, millis: number) =>
      shows(screen, test, Math.min(millis, sending.timeoutMs), sending.signal)
    // Agents take an Enter that comes with a paste for part of it. What stirs first may be only a spinner.
    if (await comesTo((now) => now !== empty, ECHO_MS))
      await comesTo((now) => echoes(now, text) > echoes(empty, text), SLOW_ECHO_MS)
    await sleep(SETTLE_MS)
    const typed = await screen()
    const foot = footOf(typed, empty)
    // Only Enter is repeated, and only while the text stands where it was put, so it cannot go twice or answer a dialog.
    for (let tries = 0; tries < ENTERS; tries++) {
      await press("Enter")
      if (await comesTo((now) => !linesOf(now).join("\n").endsWith(foot), ENTER_MS)) break
    }
    return awaitReceipt(screen, typed, text, sending)
  }

  // A program may show its prompt for an instant before a dialog, and ignore keys in a dialog's first moments.
  const answer: Pane["answer"] = async (dialogs, signal) => {
    const until = performance.now() + DIALOGS_MS
    for (let quiet = 0; quiet < QUIET_MS && performance.now() < until;) {
      const shown = await screen()
      const step = dialogs(shown)
      quiet = step === "done" ? quiet + LOOK_MS : 0
      await sleep(LOOK_MS, null, { signal })
      if (typeof step === "string" || (await screen()) !== shown) continue
      await press(step.press)
      await shows(screen, (now) => now !== shown, KEY_MS, signal)
    }
  }

  return {
    answer,
    peek,
    interrupt: () => press("C-c"),
    send: async (text, sending) => {
      const [empty, buffer] = [await screen(), randomUUID()]
      // Pasting into a dead pane crashes tmux 3.3, and every other session with it.
      const paste = [
        "if-shell",
        "-F",
        "-t",
        target,
        "#{pane_dead}",
        `delete-buffer -b ${buffer}`,
        `paste-buffer -d -p -r -b ${buffer} -t ${target}`,
      ]
      await tmux(["load-buffer", "-b", buffer, "-", ";", ...paste], pasteable(text))
      return submit(text, empty, sending).catch((error: unknown) => unconfirmed(messageOf(error)))
    },
  }
}
