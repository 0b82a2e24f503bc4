import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Runtime from "effect/Runtime"
import * as TestClock from "effect/TestClock"
import * as TestContext from "effect/TestContext"
import { expect, it } from "vitest"
import { localProcesses } from "../../src/adapters/processes/run.ts"
import { readReport } from "../../src/city/services/board.ts"
import { keepServices } from "../../src/city/services/keeper.ts"
import { checkedCity } from "../../src/city/status/config.ts"
import { Processes } from "../../src/engine/processes.ts"
import { cleanEnv, makeCity, type Sandbox } from "../support/city.ts"
import { breaches } from "../support/contract.ts"
import { eventually } from "../support/engine.ts"
import { hasShared } from "../support/shared.ts"
import { startCity } from "../support/supervisor.ts"
import { isRunning, linesOf } from "../support/workers.ts"

interface Shown {
  readonly service_name: string
  readonly state: string
  readonly reason?: string
  readonly pid: number
  readonly socket: string
}

const SERVER = `import { spawn } from "node:child_process"
import { appendFileSync, existsSync } from "node:fs"
import { createServer } from "node:http"
const { GC_CITY, GC_SERVICE_SOCKET, GIVEN_TOKEN, OTHER_TOKEN } = process.env
console.log("given", GIVEN_TOKEN, "other", OTHER_TOKEN)
if (existsSync(GC_CITY + "/broken")) process.exit(3)
appendFileSync(GC_CITY + "/pids", process.pid + "\\n" + spawn("sleep", ["600"]).pid + "\\n")
createServer((request, response) => response.writeHead(request.url === "/healthz" && !existsSync(GC_CITY + "/sick") ? 200 : 500).end()).listen(GC_SERVICE_SOCKET)
`

const service = (name: string, more = "", command = [process.execPath, "server.mjs"]): string =>
  `[[service]]\nname = "${name}"\nkind = "proxy_process"\n${more}\n[service.process]\ncommand = ${JSON.stringify(command)}\nhealth_path = "/healthz"\n`

const CITY = '[workspace]\nname = "test-city"\n[workspace.env]\nGIVEN_TOKEN = "$OTHER_TOKEN"\n'
const HOME_PACK = '[pack]\nname = "home"\nschema = 2\n[imports.hooks]\nsource = "./hooks"\n'
const PACK = '[pack]\nname = "hooks"\nschema = 2\n'

const ask = async <A>(city: Sandbox, verb: string, ...args: ReadonlyArray<string>): Promise<A> => {
  const result = await city.json<A>("service", verb, ...args)
  if (hasShared) expect(breaches(`service/${verb}`, result)).toEqual([])
  return result
}

it("runs a pack's service privately, restarts it, and leaves none of its processes behind", async () => {
  const { city, kill } = await startCity(
    makeCity({
      "city.toml": CITY,
      "pack.toml": HOME_PACK,
      "hooks/pack.toml": PACK + service("intake", 'publication = { visibility = "public" }'),
      "hooks/server.mjs": SERVER,
    }).with({ env: { OTHER_TOKEN: "hunter2-hunter2" } }),
  )
  const ready = (): Promise<Shown> =>
    eventually(async () => {
      const shown = (await ask<{ service: Shown }>(city, "doctor", "intake")).service
      expect(shown).toMatchObject({ state: "ready", publication_state: "blocked" })
      return shown
    })
  const running = (): Array<string> => linesOf(join(city.path, "pids")).filter(isRunning)
  const first = await ready()
  expect(statSync(dirname(first.socket)).mode & 0o777).toBe(0o700)
  const log = readFileSync(join(city.path, ".gc/services/intake/logs/service.log"), "utf8")
  expect(log).toContain("intake: given [redacted] other undefined")

  city.write({ broken: "" })
  expect((await city.gc("service", "restart", "intake")).stderr).toContain("it exited with 3")
  expect(running()).toEqual([])
  expect((await city.gc("doctor", "--check=services")).stdout).toContain("✗ services: intake: it exited with 3")
  rmSync(join(city.path, "broken"))
  // By itself, after its backoff.
  await ready()
  await ask(city, "restart", "intake")
  await city.ok("doctor", "--check=services")
  expect(running()).toHaveLength(2)

  const { socket } = await ready()
  await kill()
  await eventually(() => expect([running(), existsSync(dirname(socket))]).toEqual([[], false]))
  await city.ok("start")
  await eventually(() => expect(running()).toHaveLength(2))
  city.write({ "hooks/pack.toml": PACK })
  await eventually(() => expect(running()).toEqual([]))
})

it("says why a service does not run", async () => {
  const city = makeCity({
    "city.toml": `${CITY}${service("fine")}[[service]]\nname = "flow"\n`,
    "pack.toml": HOME_PACK,
    "hooks/pack.toml": [
      PACK,
      service("fine"),
      service("../up"),
      service("astray", 'state_root = ".gc/services/../store"'),
      service("open", 'publish_mode = "direct"'),
      service("idle", "", []),
    ].join(""),
  })
  const [{ services }, stopped, typo] = await Promise.all([
    ask<{ services: Array<Shown> }>(city, "list"),
    city.gc("service", "restart", "fine"),
    city.gc("service", "doctor", "fien"),
  ])
  expect(services.map(({ state, reason }) => `${state}: ${reason}`)).toEqual(
    [
      /^stopped: the city is not running/,
      /^stopped: .*HTTP server/,
      /^config_error: .*pack\.toml:5: .*also declared at .*city\.toml:6/,
      /^config_error: .*letters/,
      /^config_error: .*under \.gc\/services/,
      /^config_error: .*"direct"/,
      /^config_error: .*must name a program/,
    ].map((pattern) => expect.stringMatching(pattern)),
  )
  expect([stopped.stderr, typo.stderr]).toEqual([
    expect.stringContaining("gc start"),
    expect.stringContaining('"fine"?'),
  ])
})

it("ends a service that stops being healthy or never listens, and starts it again", async () => {
  const { path } = makeCity({
    "city.toml": `${CITY}${service("intake")}${service("mute", "", ["sleep", "600"])}`,
    "server.mjs": SERVER,
  })
  const [roster, warnings] = [checkedCity(path).roster, [] as Array<string>]
  const logger = { warn: (text: string) => void warnings.push(text) }
  const running = (): Array<string> => linesOf(join(path, "pids")).filter(isRunning)
  await Effect.gen(function* () {
    const run = Runtime.runPromise(yield* Effect.runtime())
    const passTime = (stepMs: number, until: () => void) =>
      Effect.promise(() => eventually(() => run(TestClock.adjust(stepMs)).then(until)))
    yield* keepServices({ env: cleanEnv, logger, roster: () => roster })
    yield* passTime(0, () => expect(existsSync(readReport(path, "intake")!.socket!)).toBe(true))
    yield* passTime(50, () => expect(readReport(path, "intake")?.state).toBe("ready"))
    const [first] = running()
    writeFileSync(join(path, "sick"), "")
    yield* passTime(5000, () => {
      expect(warnings.join()).toMatch(/intake stopped being healthy/)
      expect(warnings.join()).toMatch(/mute was not ready after 30s/)
      expect(readReport(path, "intake")?.restarts).toBeGreaterThan(0)
    })
    expect(isRunning(first!)).toBe(false)
  }).pipe(
    Effect.scoped,
    Effect.provideService(Processes, localProcesses),
    Effect.provide(TestContext.TestContext),
    Effect.runPromise,
  )
  expect(running()).toEqual([])
})
