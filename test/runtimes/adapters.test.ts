import { spawnSync } from "node:child_process"
import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { makeDirectory } from "../support/city.ts"
import { eventually } from "../support/engine.ts"
import { elsewhere, failure, isAlive, lacksTmux, RECEIPT, run, stage } from "./stage.ts"

describe.skipIf(lacksTmux)("tmux", () => {
  it("presses Enter again if it was swallowed, on a socket whose path would be too long", async () => {
    const { runtime, hire, specOf } = await stage("tmux", {}, "deep ".repeat(30))
    const agent = await hire("w-1", specOf({ SWALLOW_ENTER: "1" }))
    expect(await run(runtime.send(agent, "once.", RECEIPT))).toEqual({ confirmed: true })
    expect(agent.received()).toEqual(["once."])

    const [socket, server] = agent.env["TMUX"]!.split(",")
    await run(runtime.shutdown())
    expect(existsSync(socket!)).toBe(false)
    await eventually(() => expect(isAlive(Number(server))).toBe(false))
  })

  it("says unknown, and starts no second agent, while its server cannot be reached", async () => {
    const { runtime, hire, specOf } = await stage("tmux")
    const agent = await hire("w-1")
    const socket = agent.env["TMUX"]!.split(",")[0]!
    renameSync(socket, `${socket}.away`)
    const [listed, refused] = [await run(runtime.list), await failure(runtime.start("w-1", specOf()))]
    renameSync(`${socket}.away`, socket)
    expect(listed).toMatchObject([{ name: "w-1", state: "unknown" }])
    expect(refused.message).toContain("may be running")
    expect(await run(runtime.observe("w-1"))).toEqual({ state: "running", incarnation: agent.incarnation })

    renameSync(socket, `${socket}.away`)
    await run(runtime.stop(agent)).finally(() => renameSync(`${socket}.away`, socket))
    await eventually(async () => expect(await run(runtime.observe("w-1"))).toEqual({ state: "gone" }))
    await hire("w-1")
  })

  it("refuses a line that the terminal would cut, and keeps a dead agent's last words", async () => {
    const { runtime, specOf } = await stage("tmux")
    const { cwd, env } = specOf()
    const session = await run(
      runtime.start("w-1", {
        command: 'read line; echo "bye $line"; until [ -e go ]; do sleep 0.01; done; exit 3',
        cwd,
        env,
      }),
    )
    expect(await failure(runtime.send(session, "x".repeat(5000)))).toMatchObject({ code: "limit_exceeded" })
    expect(await run(runtime.send(session, "now"))).toMatchObject({ confirmed: false })
    await eventually(async () => expect(await run(runtime.peek(session, 100))).toContain("bye now"))
    writeFileSync(join(cwd, "go"), "")
    expect(await run(runtime.exited(session))).toBe(3)
    expect(await run(runtime.peek(session, 100))).toContain("bye now")
  })

  it("attaches a terminal, even one that is in another tmux", async () => {
    const [city, user] = [await stage("tmux"), await stage("tmux")]
    const agent = await city.hire("w-1")
    const session = { name: agent.name, incarnation: agent.incarnation }
    const terminal = await run(
      user.runtime.start("me", { ...user.specOf(), argv: elsewhere([[city.choice, "attach", session]]) }),
    )
    await eventually(async () => expect(await run(user.runtime.peek(terminal, 100))).toContain("[w-1]"))
    await run(user.runtime.send(terminal, "by hand."))
    await eventually(() => expect(agent.received().join()).toContain("by hand."))
  })

  it("drives the tmux of a program that has exec and no nudge", async () => {
    const inner = await stage("tmux")
    const agent = await inner.hire("main")
    const box = makeDirectory({
      rpp: `#!/bin/sh\nup="\${0%/*}/up"\ncase $1 in start) : >"$up" ;; stop) rm -f "$up" ;; is-running) [ -e "$up" ] && echo true || echo false ;;
        exec) TMUX=$(cat "\${0%/*}/socket") exec sh ;; *) exit 2 ;; esac`,
      socket: agent.env["TMUX"]!,
    })
    const { runtime, specOf } = await stage("exec", { program: join(box.path, "rpp") })
    const session = await run(runtime.start("w-1", specOf()))
    expect(await run(runtime.send(session, "it's $HOME\nhere.", RECEIPT))).toEqual({ confirmed: true })
    expect(agent.received()).toEqual(["it's $HOME\nhere."])
  })
})

it("adopts the sessions of a process that was killed", async () => {
  const stages = await Promise.all(
    (["subprocess", "exec", ...(lacksTmux ? [] : ["tmux" as const])] as const).map((kind) => stage(kind)),
  )
  const specs = stages.map(({ specOf }) => specOf())
  const [node, ...args] = elsewhere(stages.map(({ choice }, at) => [choice, "start", "w-1", specs[at]]))
  expect(spawnSync(node!, args, { encoding: "utf8" })).toMatchObject({ stderr: "", signal: "SIGKILL" })
  for (const [at, { runtime }] of stages.entries()) {
    await eventually(() => expect(existsSync(join(specs[at]!.cwd, "started"))).toBe(true))
    const found = await run(runtime.list)
    expect(found).toMatchObject([{ name: "w-1", state: "running" }])
    expect(await run(runtime.send(found[0]!, "again.", RECEIPT))).toEqual({ confirmed: true })
  }
})

it("says unknown while a runtime program fails", async () => {
  const { runtime, hire, box } = await stage("exec")
  await hire("w-1")
  box.write({ "sessions/down": "" })
  const listed = await run(runtime.list)
  rmSync(join(box.path, "sessions/down"))
  expect(listed).toMatchObject([{ state: "unknown", reason: "is-running exited 1: no message" }])
})

it("fails a text that a subprocess does not read, and has no terminal to attach to", async () => {
  const { runtime, specOf } = await stage("subprocess")
  const session = await run(runtime.start("w-1", { ...specOf(), argv: ["sleep", "300"] }))
  expect((await failure(runtime.send(session, "x".repeat(2 ** 21), { timeoutMs: 20 }))).message).toContain("only part")
  expect((await failure(runtime.attach(session))).message).toContain("no terminal")
})

describe("ACP", () => {
  it.each([
    [undefined, "reject_once"],
    [() => true, "allow_once"],
  ])("permits a tool only if told to", async (permit, answer) => {
    const { runtime, hire } = await stage("acp", { permit })
    const agent = await hire("w-1")
    await run(runtime.send(agent, "ask."))
    await eventually(async () => expect(await run(runtime.peek(agent, 5))).toContain(`answer: ${answer}`))
  })

  it("lets only the starter talk, one turn at a time, and ends the agent with its layer", async () => {
    const { runtime, hire, open } = await stage("acp")
    const agent = await hire("w-1")
    expect((await failure((await open()).send(agent, "hello."))).message).toContain("only the process that started")
    await run(runtime.send(agent, "hush.", { timeoutMs: 20 }))
    expect((await failure(runtime.send(agent, "more.", { timeoutMs: 20 }))).message).toContain("Nothing was sent")
    await runtime.close()
    expect(isAlive(agent.pid)).toBe(false)
  })

  it("reports what an agent said before it failed the handshake", async () => {
    const { runtime, specOf } = await stage("acp")
    const { message } = await failure(
      runtime.start("w-1", { ...specOf(), argv: ["sh", "-c", "echo log in first >&2"] }),
    )
    expect(message).toMatch(/handshake failed.*log in first/)
    expect(await run(runtime.list)).toEqual([])
  })
})
