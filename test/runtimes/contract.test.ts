import { existsSync, readdirSync, readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { describe, expect, it } from "vitest"
import { eventually } from "../support/engine.ts"
import { commandLines, failure, isAlive, lacksTmux, RECEIPT, run, stage } from "./stage.ts"

for (const kind of ["tmux", "subprocess", "exec", "acp"] as const)
  describe.skipIf(kind === "tmux" && lacksTmux)(`the ${kind} runtime`, () => {
    it("runs an agent with its words and variables, and shows a secret to nobody else", async () => {
      const { runtime, hire, specOf, directory } = await stage(kind)
      const canary = `canary-${Math.random()}`
      const [API_TOKEN, args] = [`${canary} '$(x)'\n"`, ["a b", "$HOME;", ""]]
      const agent = await hire("w-1", { ...specOf({ API_TOKEN }, ...args), setup: { before: ["echo made >before"] } })
      expect([agent.env["API_TOKEN"], agent.args, agent.read("before")]).toEqual([API_TOKEN, args, "made\n"])
      expect(commandLines()).not.toContain(canary)
      const files = readdirSync(directory, { recursive: true, encoding: "utf8" }).map((file) => join(directory, file))
      for (const file of files.filter((path) => statSync(path).isFile()))
        expect(readFileSync(file, "utf8")).not.toContain(canary)
      expect(statSync(join(directory, agent.incarnation)).mode & 0o077).toBe(0)

      expect(await run(runtime.observe("w-1"))).toEqual({ state: "running", incarnation: agent.incarnation })
      expect(await run(runtime.observe("w"))).toEqual({ state: "gone" })
      expect(await failure(runtime.start("w-1", specOf()))).toMatchObject({ code: "conflict" })
      expect(await failure(runtime.start("../w", specOf()))).toMatchObject({ code: "invalid_argument" })
    })

    it("delivers each text once and whole, and confirms only what the agent shows that it took", async () => {
      const { runtime, hire } = await stage(kind)
      const agent = await hire("w-1")
      const texts = ["Enter C-c; -t 'é' \"$(x)\" #{pid}\n\t😀.", `${"long line ".repeat(30_000)}.`]
      const deliveries = await run(
        Effect.forEach(texts, (text) => runtime.send(agent, text, RECEIPT), { concurrency: 2 }),
      )
      expect(deliveries).toEqual([{ confirmed: true }, { confirmed: true }])
      expect(await run(runtime.peek(agent, 5))).toContain("working on 300001 characters")
      expect(await run(runtime.lastActivity(agent))).toBeInstanceOf(Date)

      await run(runtime.send(agent, "a\x03\0\x1b[201~b.", RECEIPT))
      expect(await run(runtime.send(agent, "hush.", { ...RECEIPT, timeoutMs: 50 }))).toMatchObject({ confirmed: false })
      const bytes = kind === "tmux" ? "a␃␀␛[201~b." : "a\x03\0\x1b[201~b."
      await eventually(() => expect(agent.received()).toEqual([...texts, bytes, "hush."]))

      await run(runtime.interrupt(agent))
      await eventually(async () => expect(await run(runtime.peek(agent, 5))).toContain("interrupted"))
      expect(await run(runtime.observe("w-1"))).toMatchObject({ state: "running" })
    })

    it("tells another process of an exit, and keeps an old incarnation from touching the next", async () => {
      const { runtime, hire, open } = await stage(kind)
      const first = await hire("w-1")
      const exit = run((await open()).exited(first))
      await run(runtime.send(first, "leave.", { timeoutMs: kind === "tmux" ? 50 : 60_000 }))
      expect(await exit).toBe(kind === "exec" ? undefined : 7)
      expect(await run(runtime.list)).toEqual([{ name: "w-1", incarnation: first.incarnation, state: "gone" }])
      expect(await failure(runtime.send(first, "late."))).toMatchObject({ code: "closed" })

      const second = await hire("w-1")
      expect(await failure(runtime.send(first, "late."))).toMatchObject({ code: "closed" })
      await run(runtime.stop(first))
      expect(await run(runtime.observe("w-1"))).toEqual({ state: "running", incarnation: second.incarnation })
    })

    it("stops w-1, and neither w-10 nor another city's w-1", async () => {
      const [here, there] = [await stage(kind), await stage(kind)]
      const agents = await Promise.all([here.hire("w-1"), here.hire("w-10"), there.hire("w-1")])
      for (let times = 0; times < 2; times++) await run(here.runtime.stop(agents[0]))
      expect(agents.map(({ pid }) => isAlive(pid))).toEqual([false, true, true])
      expect(await run(here.runtime.list)).toMatchObject([{ name: "w-10", state: "running" }])
      await run(here.runtime.shutdown())
      expect(agents.map(({ pid }) => isAlive(pid))).toEqual([false, false, true])
    })

    // On exec, these are up to the program.
    if (kind === "exec") return

    it("asks an agent to end, then kills it, with the children that left it", async () => {
      const { runtime, hire, specOf, open } = await stage(kind)
      const agent = await hire("w-1", specOf({ STUBBORN: "1" }))
      await eventually(() => expect(agent.read("orphan")).toMatch(/\d\n/))
      // A stop with a long grace shows that TERM comes first, and one with none ends the wait.
      const patient = run(runtime.stop(agent, 100_000))
      await eventually(() => agent.read("termed"))
      expect(isAlive(agent.pid)).toBe(true)
      await run((await open()).stop(agent, 0))
      await patient
      expect([agent.pid, agent.child, Number(agent.read("orphan"))].filter(isAlive)).toEqual([])
    })

    it("says why a start failed, and frees the name of one that hangs", async () => {
      const { runtime, hire, specOf } = await stage(kind)
      const spec = specOf({ API_TOKEN: "hunter22" })
      const why = async (more: object) => (await failure(runtime.start("w-1", { ...spec, ...more }))).message
      expect(await why({ argv: ["no-such-agent"] })).toContain('"no-such-agent" was not found')
      expect(await why({ cwd: join(spec.cwd, "absent") })).toContain("does not exist")
      expect(await why({ setup: { before: ["echo $API_TOKEN; exit 3"] } })).toContain("exited 3. [redacted]")
      expect(await why({ setup: { before: ["sleep 300"] }, timeoutMs: 20 })).toContain("more than 20 ms")

      const hung = Effect.runFork(runtime.start("w-1", { ...spec, setup: { before: ["touch hung; sleep 300"] } }))
      await eventually(() => expect(existsSync(join(spec.cwd, "hung"))).toBe(true))
      expect(await run(runtime.observe("w-1"))).toMatchObject({ state: "unknown" })
      const other = await hire("w-2", { ...specOf(), setup: { after: ["exit 4"] } })
      expect(other.warnings).toEqual(['the setup command "exit 4" exited 4.'])
      await run(Fiber.interrupt(hung))
      expect(await run(runtime.list)).toMatchObject([{ name: "w-2" }])
    })
  })
