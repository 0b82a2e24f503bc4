// Plans, carried out by the real runtimes.
import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { describe, expect, it, onTestFinished } from "vitest"
import { runtimeOf, screenOf } from "../../src/city/launch/index.ts"
import { Runtime, runtimeLayer } from "../../src/effect.ts"
import { failure, lacksTmux, run } from "../runtimes/stage.ts"
import { eventually } from "../support/engine.ts"
import type { Files } from "../support/city.ts"
import { seated } from "./seats.ts"

const staged = async (agent: string, session: string, files: Files = {}) => {
  const it = seated(agent, `[session]\n${session}`, files)
  const env = { ...it.env, TMUX_TMPDIR: it.city.path }
  const managed = ManagedRuntime.make(runtimeLayer(runtimeOf(...it.read(), env)))
  const runtime = await managed.runPromise(Runtime)
  onTestFinished(() => run(runtime.shutdown(0)).then(() => managed.dispose()))
  const text = (name: string): string => readFileSync(join(it.city.path, name), "utf8")
  return { ...it, env, runtime, text, start: (alias = "a-1") => runtime.start("a-tc-1", it.plan({ alias }).spec) }
}

describe("setup", () => {
  const PLAIN = 'provider = "subprocess"\n'

  it("makes the work directory before files are put in it, with an alias that stays text", async () => {
    const agent = 'start_command = "cat"\nwork_dir = "w/{{.Agent}}"\npre_start = ["mkdir w && mkdir {{.WorkDir}}"]'
    const { start, text } = await staged(agent, PLAIN, { "overlay/note": "hello" })
    await run(start("it's $(a) b;c"))
    expect(text("w/it's $(a) b;c/note")).toBe("hello")
  })

  it("fails the start when a command takes too long, or is silent for too long", async () => {
    const agent = (command: string) => `start_command = "cat"\npre_start = ["${command}"]`
    const slow = await staged(agent("echo began; sleep 600"), `${PLAIN}setup_timeout = "200ms"`)
    expect((await failure(slow.start())).message).toContain("took more than 200 ms")
    const silent = await staged(agent("sleep 600"), `${PLAIN}setup_timeout = "200ms"\nsetup_max_timeout = "5m"`)
    expect((await failure(silent.start())).message).toContain("printed nothing for 200 ms")
  })
})

describe.skipIf(lacksTmux)("in tmux", () => {
  const TMUX = 'provider = "tmux"\n'

  it("a pack's bare tmux, and tmux -L, reach the city's server", async () => {
    const { start, env, runtime, city } = await staged(
      `start_command = "cat"\nmouse_mode = "on"\nattach = false\nsession_setup_script = "after.sh"
       session_setup = ["tmux set-option -t {{.Session}} @trail a", "false"]
       session_live = ["tmux set-option -a -t {{.Session}} @trail c"]`,
      `${TMUX}socket = "town"`,
      { "after.sh": 'tmux set-option -a -t "$GC_SESSION" @trail b' },
    )
    const session = await run(start())
    expect(session.warnings).toEqual([expect.stringContaining('"false" exited 1')])
    const listed = execFileSync("tmux", ["-L", "town", "ls", "-F", "#S #{@trail} #{mouse}"], { env, encoding: "utf8" })
    expect(listed).toBe("a-tc-1 abc 1\n")
    expect((await failure(runtime.attach(session))).message).toContain("attach = false")
    await run(runtime.shutdown(0))
    expect(execFileSync("ls", ["-A", join(city.path, `tmux-${process.getuid!()}`)], { encoding: "utf8" })).toBe("")
  })

  it("leaves a socket's name to whoever has it", async () => {
    const { start, city, runtime, text } = await staged('start_command = "cat"', `${TMUX}socket = "taken"`)
    const directory = `tmux-${process.getuid!()}`
    mkdirSync(join(city.path, directory), { mode: 0o700 })
    writeFileSync(join(city.path, directory, "taken"), "theirs")
    expect((await run(start())).warnings).toEqual([expect.stringContaining("another tmux server's")])
    await run(runtime.shutdown(0))
    expect(text(`${directory}/taken`)).toBe("theirs")
  })

  const SPINNING = String.raw`#!/usr/bin/env node
let [typed, enters, said, turns] = ["", 0, "", 0]
setInterval(() => console.log("\x1b[2J\x1b[H" + said + "\nturn " + turns++ + "\n> " + typed + "\nfooter"), 50)
process.stdin.setRawMode(true).on("data", (keys) => {
  for (const key of String(keys))
    if (key !== "\r") typed += key
    else if (enters++ > 0 && typed) [said, typed] = ["took " + typed, ""]
})`

  it("an Enter that is swallowed is pressed again, although a spinner stirs the screen", async () => {
    const { start, runtime } = await staged('start_command = "mine"', TMUX, { "bin/mine": SPINNING })
    const session = await run(start())
    await eventually(async () => expect(await run(runtime.peek(session, 5))).toContain("footer"))
    const receipt = { receipt: /took hello\s/, timeoutMs: 60_000 }
    expect(await run(runtime.send(session, "hello", receipt))).toEqual({ confirmed: true })
  })

  const ASKING = String.raw`#!/usr/bin/env node
let yes = false
const show = (text) => console.log("\x1b[2J\x1b[H" + text)
const ask = () => show(" Trust this folder?\n\n" + (yes ? "   No, exit\n ❯ " : " ❯ No, exit\n   ") + "Yes, I trust this folder\n\n enter to confirm · esc to cancel")
process.stdin.setRawMode(true).on("data", (key) => {
  if (String(key) !== "\r") return (yes = !yes), ask()
  require("node:fs").writeFileSync("answer", String(yes))
  show("──────────\n❯ \n──────────")
})
ask()`

  it.each([true, undefined])("a trust dialog is answered only if accept_startup_dialogs is %s", async (accepts) => {
    const config = `${TMUX}[providers.claude]\n${accepts ? "accept_startup_dialogs = true" : ""}`
    const { start, runtime, read, city, text } = await staged('provider = "claude"', config, { "bin/claude": ASKING })
    const session = await run(start())
    const reading = accepts ? { kind: "ready" } : { kind: "blocked", reason: "trust" }
    await eventually(async () =>
      expect(screenOf(...read()).read(await run(runtime.peek(session, 60)))).toEqual(reading),
    )
    expect(existsSync(join(city.path, "answer")) ? text("answer") : "none").toBe(accepts ? "true" : "none")
  })
})
