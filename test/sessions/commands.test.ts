import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { makeCity } from "../support/city.ts"
import { breaches } from "../support/contract.ts"
import { eventually } from "../support/engine.ts"
import { hasShared, NO_SHARED } from "../support/shared.ts"
import { isRunning } from "../support/workers.ts"
import { agent, MINUTE, serveTown } from "./town.ts"

const WORKER = { "agents/w/agent.toml": agent() }

describe("session commands", () => {
  it("answer in Gas City's JSON", async (context) => {
    context.skip(!hasShared, NO_SHARED)
    const town = await serveTown(WORKER)
    const check = async (...args: Array<string>) => {
      const name = args[0] === "handoff" ? "handoff" : args.slice(0, 2).join("/")
      const result: { waits: [{ id: string }]; sessions: unknown } = JSON.parse(
        (await town.city.gc(...args, "--json")).stdout,
      )
      expect(breaches(name, result), name).toEqual([])
      return result
    }
    await check("session", "new", "w", "--alias", "chat", "--title-hint", "About\nthe parser")
    await town.up("chat")
    await town.city.ok("session", "wait", "chat", "--on-beads", await town.route(""))
    const [{ waits }, { sessions }] = await Promise.all([
      check("wait", "list"),
      check("session", "list"),
      ...[
        ["session", "peek"],
        ["session", "pin"],
        ["nudge", "status"],
        ["runtime", "drain-check"],
      ].map((words) => check(...words, "chat")),
      ...["nudge", "submit"].map((word) => check("session", word, "chat", "hello")),
    ])
    expect(sessions).toMatchObject([{ name: "chat", template: "w", state: "active", title: "About the parser" }])
    await Promise.all([
      check("wait", "inspect", waits[0].id),
      check("wait", "ready", waits[0].id),
      check("session", "rename", "chat", "New"),
    ])
    for (const word of ["drain", "undrain"]) await check("runtime", word, "chat")
    await town.city.ok("session", "wait", "chat", "--on-beads", await town.route(""))
    await check("wait", "cancel", (await check("wait", "list", "--state", "pending")).waits[0].id)
    await check("session", "kill", "chat")
    await check("session", "wake", "chat")
    await town.up("chat")
    await check("runtime", "drain-ack", "chat")
    await check("handoff", "--target", "chat", "Again")
    for (const word of ["unpin", "reset", "suspend"]) await check("session", word, "chat")
    expect(await check("session", "prune", "--before", "0")).toMatchObject({ count: 1 })
    await town.city.ok("session", "new", "w", "--alias", "chat")
    await check("session", "close", "chat")
  })

  it("let scripts read sessions as beads, but not close them so", async () => {
    const town = await serveTown(WORKER)
    const { session_id: id } = await town.city.json<{ session_id: string }>("session", "new", "w", "--alias", "chat")
    expect(await town.city.json("bd", "list", "--type", "session")).toMatchObject([
      { id, labels: ["gc:session"], metadata: { template: "w", alias: "chat", state: "active" } },
    ])
    for (const words of [
      ["close", id],
      ["delete", id, "--force"],
      ["update", id, "--status", "in_progress"],
    ])
      expect((await town.city.gc("bd", ...words)).stderr).toContain("gc session")
    expect((await town.city.gc("session", "new", "w", "--alias", "chat")).stderr).toContain("already has the name chat")
    await town.city.ok("mail", "send", id, "By id")
    expect(await town.as(await town.up("chat")).ok("mail", "inbox")).toContain("By id")
  })

  it("stop only the session that is named, with all that it started, also with no supervisor", async () => {
    const files = { "agents/w/agent.toml": agent("min_active_sessions = 10") }
    const [town, twin] = [await serveTown(files, { runtime: "tmux" }), await serveTown(WORKER, { runtime: "tmux" })]
    await twin.route("w")
    const [one, ten, other] = [await town.up("w-1"), await town.up("w-10"), await twin.up("w-1")]
    await town.city.ok("session", "submit", "w-1", `!setsid sh -c 'trap "" TERM; echo $$ >$GC_CITY/child; sleep 600' &`)
    const child = await eventually(() => /\d+/.exec(readFileSync(join(town.city.path, "child"), "utf8"))![0])
    await town.leave()
    await town.city.ok("session", "kill", "w-1", "--force")
    const pids = [child, town.pidOf(one), town.pidOf(ten), twin.pidOf(other)]
    expect(pids.map((pid) => isRunning(String(pid)))).toEqual([false, false, true, true])
  })

  it("keep a secret that an agent prints out of peek, events, the log, the store and command lines", async () => {
    const env = { SOME_TOKEN: "canary-8f3a9c" }
    const town = await serveTown(
      { "agents/w/agent.toml": agent('env = { API_KEY = "$SOME_TOKEN" }') },
      { env, runtime: "tmux" },
    )
    await town.route("w")
    await town.up("w-1")
    await town.city.ok("session", "submit", "w-1", '!echo "key $API_KEY"')
    expect(await town.city.with({ env }).ok("session", "peek", "w-1")).toContain("key [redacted]")
    expect(execFileSync("ps", ["-eww", "-o", "args"], { encoding: "utf8" })).not.toContain(env.SOME_TOKEN)
    await town.city.gc("session", "submit", "w-1", '!echo "last $API_KEY"; exit 9')
    await town.inTime(MINUTE, () => expect(town.log.join("\n")).toContain("last [redacted]"))
    const stored = ["", "-wal"].map((suffix) =>
      readFileSync(join(town.city.path, `.gc/store/gc.db${suffix}`), "latin1"),
    )
    expect([await town.city.ok("events"), ...town.log, ...stored].join()).not.toContain(env.SOME_TOKEN)
  })
})

describe("gc hook run", () => {
  it("passes on a command's exit code, and ends one that takes too long", async () => {
    const city = makeCity()
    expect((await city.gc("hook", "run", "--", "mail", "check")).code).toBe(1)
    expect(
      (await city.gc("hook", "run", "--timeout", "50ms", "--timeout-exit-code", "7", "--", "events", "--follow")).code,
    ).toBe(7)
  })
})
