// Sessions in a tmux server of the city's own, which reads no config file and gets none of our variables.
import { execFile } from "node:child_process"
import { rmSync } from "node:fs"
import { promisify } from "node:util"
import { messageOf, Refusal } from "../../base/errors.ts"
import { RuntimeError } from "../../city/runtime/service.ts"
import { linkSocket, socketIn, unlinkSocket } from "../../city/runtime/socket.ts"
import type { Driver } from "./driver.ts"
import { endLocally, exitedLocally, isAlive, launchLocally } from "./local.ts"
import { paneAt, pasteable, type Tmux } from "./pane.ts"
import type { Slot } from "./slots.ts"

const CALL_MS = 10_000
/** What a terminal keeps of a line while its program reads by lines. */
const LONGEST_LINE = process.platform === "linux" ? 4095 : 1023
const NO_SERVER = /no server running|error connecting to .*\(No such file or directory\)/
const NO_SESSION = /can't find session|no current target/

const SERVER = [
  // A server that left with its last session could take a starting one with it.
  ["-s", "exit-empty", "off"],
  // The last screen tells why an agent died.
  ["-g", "remain-on-exit", "on"],
  ["-gq", "remain-on-exit-format", ""],
  ["-g", "history-limit", "10000"],
  ["-g", "update-environment", ""],
].flatMap((option) => ["set-option", ...option, ";"])

const unless =
  (...harmless: ReadonlyArray<RegExp>) =>
  (error: unknown): string => {
    if (harmless.some((pattern) => pattern.test(messageOf(error)))) return ""
    throw error
  }

const paneOf = ({ name }: Slot): string => `=${name}:0.0`

export const tmuxDriver = (program: string, directory: string, link?: string): Driver => {
  const options = (): Array<string> => ["-u", "-f", "/dev/null", "-S", socketIn(directory)]
  const tmux: Tmux = (args, input) =>
    new Promise((resolve, reject) => {
      const how = {
        cwd: "/",
        env: { PATH: process.env["PATH"] },
        timeout: CALL_MS,
        killSignal: "SIGKILL",
        maxBuffer: 2 ** 26,
      } as const
      const child = execFile(program, [...options(), ...args], how, (error, stdout, stderr) =>
        error
          ? reject(new RuntimeError(`tmux: ${stderr.trim() || (error.killed ? "no answer" : error.message.trim())}`))
          : resolve(stdout),
      )
      child.stdin!.on("error", () => {}).end(input)
    })
  const pane = (slot: Slot) => paneAt(tmux, paneOf(slot))
  const fact = async (slot: Slot, name: string): Promise<string> =>
    (await tmux(["display-message", "-p", "-t", paneOf(slot), `#{${name}}`])).trim()

  const refuseIfCut = async (slot: Slot, text: string): Promise<void> => {
    if (
      pasteable(text)
        .split("\n")
        .every((line) => Buffer.byteLength(line) <= LONGEST_LINE)
    )
      return
    const { stdout } = await promisify(execFile)("stty", [
      process.platform === "linux" ? "-F" : "-f",
      await fact(slot, "pane_tty"),
      "-a",
    ])
    if (!stdout.includes("-icanon"))
      throw new Refusal(
        "limit_exceeded",
        `session "${slot.name}" reads by lines, and its terminal would cut one of over ${LONGEST_LINE} bytes.`,
      )
  }

  const create = async (slot: Slot, script: string, hasMouse: boolean): Promise<void> => {
    const mouse = hasMouse ? [";", "set-option", "-t", `=${slot.name}:`, "mouse", "on"] : []
    const attempt = () =>
      tmux([...SERVER, "new-session", "-d", "-s", slot.name, "-x", "200", "-y", "50", "/bin/sh", script, ...mouse])
    await attempt().catch(async (error: unknown) => {
      unless(/duplicate session/)(error)
      // A session that was stopped while the server could not be reached has left its pane.
      await tmux(["if-shell", "-F", "-t", paneOf(slot), "#{pane_dead}", `kill-session -t =${slot.name}`])
      await attempt()
    })
  }

  return {
    launch: async (slot, spec, signal) => {
      // These describe the terminal that we are in, not the one that it gets.
      const env = { ...spec.env, TERM: undefined, TMUX: undefined, TMUX_PANE: undefined }
      const { mouse = false, dialogs } = spec.terminal ?? {}
      const warnings = await launchLocally(slot, { ...spec, env }, signal, (script) => create(slot, script, mouse))
      try {
        if (link) linkSocket(socketIn(directory), link)
      } catch (error) {
        warnings.push(messageOf(error))
      }
      if (dialogs) await pane(slot).answer((screen) => (isAlive(slot) ? dialogs(screen) : "done"), signal)
      return warnings
    },
    isRunning: async (name, slot) => {
      if (slot && !isAlive(slot)) return false
      const names = await tmux(["list-sessions", "-F", "#{?pane_dead,,#{session_name}}"]).catch(unless(NO_SERVER))
      if (names.split("\n").includes(name)) return true
      if (isAlive(slot)) throw new RuntimeError("its process is alive, but tmux does not list it")
      return false
    },
    exited: exitedLocally,
    send: async (slot, text, sending) => {
      await refuseIfCut(slot, text)
      return pane(slot).send(text, sending)
    },
    peek: (slot, lines) => pane(slot).peek(lines),
    lastActivity: async (slot) => {
      const seconds = Number(await fact(slot, "?session_attached,-1,#{window_activity}"))
      // Someone who is attached may be reading, or about to type.
      if (seconds < 0) return new Date()
      return seconds ? new Date(seconds * 1000) : undefined
    },
    interrupt: (slot) => pane(slot).interrupt(),
    attachment: ({ name }) => [program, ...options(), "attach-session", "-t", `=${name}`],
    switchTerminals: async (from, to) => {
      const listed = await tmux(["list-clients", "-t", `=${from.name}`, "-F", "#{client_name}"])
      const clients = listed.split("\n").filter(Boolean)
      for (const client of clients) await tmux(["switch-client", "-c", client, "-t", `=${to.name}`])
      return clients.length
    },
    end: async (slot, graceMs) => {
      await endLocally(slot, graceMs)
      // Another process may have started the name again by now. The launch script's path holds the incarnation.
      const isSame = `#{m:*${slot.incarnation}*,#{pane_start_command}}`
      await tmux(["if-shell", "-F", "-t", paneOf(slot), isSame, `kill-session -t =${slot.name}`]).catch(
        unless(NO_SERVER, NO_SESSION),
      )
    },
    shutdown: async () => {
      await tmux(["kill-server"]).catch(unless(NO_SERVER, /server exited/))
      if (link) unlinkSocket(socketIn(directory), link)
      rmSync(socketIn(directory), { force: true })
    },
  }
}
