import { spawnSync } from "node:child_process"
import { cpSync, existsSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, inject, it, onTestFinished } from "vitest"
import { appendLog, readLog } from "../../src/city/supervisor/log.ts"
import { unitFor } from "../../src/city/supervisor/units.ts"
import { GC, cleanEnv, makeCity, makeDirectory } from "../support/city.ts"
import { withSupervisor } from "../support/supervisor.ts"
import { isRunning, linesOf } from "../support/workers.ts"
import { keeper, pidsIn, result, town, variablesIn } from "./town.ts"

/** The same gc under another version. It is beside the real one, where it finds its packages. */
const olderGc = (): string => {
  const copy = `${inject("build")}-older`
  onTestFinished(() => rmSync(copy, { recursive: true, force: true }))
  for (const name of ["gc.js", "package.json", "lib/cli.cjs"]) cpSync(join(inject("build"), name), join(copy, name))
  const source = readFileSync(join(copy, "lib/cli.cjs"), "latin1")
  const older = source
    .replace(/^\/\/\w+/, (hash) => `${hash}older`)
    .replaceAll(/"\d+\.\d+\.\d+ (\w+ \S+)"/g, '"0.0.0 $1"')
  writeFileSync(join(copy, "lib/cli.cjs"), older, "latin1")
  return join(copy, "gc.js")
}

/** It starts the unit's command, as systemd would. */
const SYSTEMCTL = String.raw`#!${process.execPath}
const [fs, words] = [require("node:fs"), process.argv.slice(2)]
fs.appendFileSync(process.env.HOME + "/calls", words.join(" ") + "\n")
if (words[1] === "enable") {
  const unit = fs.readFileSync(process.env.HOME + "/.config/systemd/user/" + words[3], "utf8")
  const env = Object.fromEntries([...unit.matchAll(/^Environment="(\w+)=(.*)"$/gm)].map((found) => found.slice(1)))
  const [program, script, ...args] = /^ExecStart="(.*)" "(.*)" (\w+) (\w+)$/m.exec(unit).slice(1)
  require("node:child_process").spawn(program, [script, ...args], { env, detached: true, stdio: "ignore" }).unref()
}
`

describe("the supervisor", () => {
  it("runs alone, follows cities.toml, and ends when its socket is deleted", async () => {
    const { city, pid } = withSupervisor(makeCity())
    const home = `${city.path}-home`
    const first = city.start("supervisor", "run")
    await first.printed("started with pid")
    const following = city.start("supervisor", "logs", "-f")
    const [second, started] = await Promise.all([city.gc("supervisor", "run"), result(city, "supervisor start")])
    expect([second.code, started["supervisor_pid"], await pid()]).toEqual([3, first.child.pid, first.child.pid])

    writeFileSync(join(home, "cities.toml"), `[[cities]]\npath = "${city.path}"\nname = "by\\u001b[2Jhand"\n`)
    await result(city, "supervisor reload")
    await following.printed("byhand: serving")
    expect(readFileSync(join(home, "supervisor.log"), "utf8")).not.toContain("\x1b")

    rmSync(join(home, "supervisor/control.sock"))
    expect((await first.finished).code).toBe(0)
    expect(await result(city, "supervisor status")).toMatchObject({ running: false })
  })

  it("of another version is replaced, and its agents and their variables stay", async () => {
    const { city, pid } = withSupervisor(makeDirectory({ ...town("a"), "b/city.toml": "" }), "a", "b")
    const env = { ...cleanEnv, GC_HOME: `${city.path}-home`, ONLY_A: "kept" }
    expect(spawnSync(process.execPath, [olderGc(), "start", "a"], { cwd: city.path, env }).status).toBe(0)
    const [agent, old] = await Promise.all([keeper(city, "a"), pid()])
    const [refused, allowed] = await Promise.all([
      city.gc("start", "b", "--no-auto-restart"),
      city.json("start", "b", "--allow-supervisor-mismatch"),
    ])
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("the supervisor is gc 0.0.0") })
    expect(allowed["supervisor_pid"]).toBe(old)

    expect((await city.gc("start", "b")).stderr).toContain("Replaced the supervisor")
    expect([isRunning(String(old)), isRunning(agent), pidsIn(city, "a")]).toEqual([false, true, [agent]])
    process.kill(Number(agent))
    await keeper(city, "a", 2)
    expect(variablesIn(city, "a")).toContain("ONLY_A=kept")
  })

  it.runIf(process.platform === "linux")(
    "becomes a service, whose unit holds no secret, and stops being one",
    async () => {
      const sandbox = makeDirectory({ ...town(), "bin/systemctl": SYSTEMCTL })
      const env = { PATH: `${sandbox.path}/bin:${cleanEnv["PATH"]}`, API_TOKEN: "hunter2" }
      const { city, pid } = withSupervisor(sandbox.with({ env }))
      const units = join(`${city.path}-home`, ".config/systemd/user")
      const { supervisor_pid: old } = await city.json("start")
      const agent = await keeper(city)
      await city.ok("supervisor", "install")
      expect(await pid()).not.toBe(old)
      expect(isRunning(agent)).toBe(true)
      const [name] = readdirSync(units)
      const unit = readFileSync(join(units, name!), "utf8")
      expect(unit).toContain("KillMode=process")
      expect(unit).not.toContain("hunter2")

      writeFileSync(join(units, name!), unit.replace(GC, "/elsewhere/gc"))
      expect((await city.gc("supervisor", "install")).stderr).toContain("--force")
      await city.ok("supervisor", "uninstall")
      expect([existsSync(join(units, name!)), isRunning(agent)]).toEqual([false, false])
      expect(linesOf(join(`${city.path}-home`, "calls"))).toContain(`--user disable --now ${name}`)
    },
  )

  it("quotes paths in its units", () => {
    const self = { home: "/h/.gc", program: '/a b/100%/$x/"<&/gc.js', build: "", env: { HOME: "/h" } }
    expect(unitFor(self, "linux").text).toContain(String.raw`"/a b/100%%/$$x/\"<&/gc.js" supervisor run`)
    expect(unitFor(self, "darwin")).toMatchObject({
      file: "/h/Library/LaunchAgents/gascity-ts.supervisor.plist",
      text: expect.stringContaining('<string>/a b/100%/$x/"&#60;&#38;/gc.js</string>'),
    })
    expect(() => unitFor({ ...self, env: { HOME: "/h", PATH: "a\nExecStartPre=b" } }, "linux")).toThrow(
      "PATH has a control",
    )
  })

  it("keeps a log of bounded size, whose end is read across a rotation", async () => {
    const file = join(makeDirectory().path, "log")
    for (let line = 1; line <= 11; line++) appendLog(file, `${line} ${"x".repeat(2 ** 20)}`)
    expect(statSync(file).size + statSync(`${file}.1`).size).toBeLessThan(9 * 2 ** 20)
    const { value } = await readLog(file, 5, false).next()
    expect(value!.map((line) => Number.parseInt(line))).toEqual([7, 8, 9, 10, 11])
  })
})
