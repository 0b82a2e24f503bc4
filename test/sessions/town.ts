// A city that is served in the test's own process, on a clock that the test can put forward. Its agents are real
// processes that only listen, and the test runs their commands for them.
import { existsSync, readFileSync } from "node:fs"
import { delimiter, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { expect, inject, onTestFinished, vi } from "vitest"
import { type EngineServices, engineLayer } from "../../src/adapters/layer.ts"
import { runtimeLayer } from "../../src/adapters/runtimes/layer.ts"
import { SkippingClock } from "../../src/base/clock.ts"
import { readCity } from "../../src/city/config/city.ts"
import { type ServedCity, serveCity } from "../../src/city/serve.ts"
import { readCensus } from "../../src/city/sessions/read.ts"
import { type Session, stateOf } from "../../src/city/sessions/record.ts"
import type { Bead } from "../../src/engine/bead.ts"
import { createBead, type Fields } from "../../src/engine/beads/create.ts"
import { commit } from "../../src/engine/ledger.ts"
import { getBeads } from "../../src/engine/read/beads.ts"
import { Store } from "../../src/engine/store.ts"
import { cleanEnv, type Files, makeCity, type Sandbox } from "../support/city.ts"
import { eventually } from "../support/engine.ts"

/** A line that starts with `!` is a command for it. */
const LISTENER = `#!/bin/sh
echo "$GC_ALIAS $GC_RUNTIME_EPOCH $$" >>"$GC_CITY/starts"
echo "ready"
while IFS= read -r line; do
  case $line in "!"*) eval "\${line#!}" ;; *) printf '%s\\n' "$line" >>"$GC_CITY/heard-$GC_SESSION_NAME" ;; esac
  echo "took it"
done
`

export const agent = (more = "", command = "$GC_CITY/listener"): string =>
  `start_command = '${command}'\nreceipt_pattern = "^took it"\n${more}\n`

export const SECOND = 1000
export const MINUTE = 60 * SECOND

export interface Setting {
  readonly store?: string
  readonly runtime?: string
  readonly config?: string
  readonly env?: Readonly<Record<string, string>>
  readonly clock?: SkippingClock
}

const linesOf = (file: string): Array<string> =>
  existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : []

let serial = 0

export const openTown = async (files: Files, setting: Setting = {}) => {
  const { runtime = "subprocess", config = "", clock = new SkippingClock() } = setting
  const cityToml = `[session]\nprovider = "${runtime}"\n[workspace]\nname = "test-city"\n${config}\n`
  const bare = makeCity({ "city.toml": cityToml, listener: LISTENER, ...files })
  const { path } = bare
  const store = setting.store ?? join(path, ".gc/store/gc.db")
  const city = setting.store ? bare.with({ env: { GC_STORE_URL: store } }) : bare
  const tools = join(inject("build"), "lib/gascity-tools")
  const PATH = [tools, setting.env?.["PATH"] ?? cleanEnv["PATH"], `${process.execPath}.gascity-node`].join(delimiter)
  const env = { ...cleanEnv, GC_HOME: `${path}-home`, ...setting.env, PATH }
  vi.stubEnv("PATH", PATH)
  onTestFinished(() => void vi.unstubAllEnvs())
  const log: Array<string> = []
  const outer = Effect.runSync(Scope.make())
  const layer = engineLayer({ store, clock, actor: "gc" })
  const services = await Effect.runPromise(Layer.buildWithScope(layer, outer))
  const run = <A>(effect: Effect.Effect<A, unknown, EngineServices>) =>
    Effect.runPromise(Effect.provide(effect, services))
  let serving: { scope: Scope.CloseableScope; served: ServedCity } | undefined

  const serve = async () => {
    const scope = Effect.runSync(Scope.make())
    const options = { store, env, logger: { warn: (line: string) => void log.push(line) }, runtimeFor: runtimeLayer }
    const started = Scope.extend(serveCity(readCity(path), options), scope)
    serving = { scope, served: await run(Effect.onError(started, () => Scope.close(scope, Exit.void))) }
    return serving.served
  }
  /** Agents run on. */
  const leave = async () => {
    await Effect.runPromise(Scope.close(serving!.scope, Exit.void))
    serving = undefined
  }
  onTestFinished(async () => {
    try {
      await run((serving?.served ?? (await serve())).stopSessions({ graceMs: 0 }))
      await leave()
    } finally {
      await Effect.runPromise(Scope.close(outer, Exit.void))
    }
  })

  const sessions = async () => (await run(readCensus)).sessions
  const states = async () => Object.fromEntries((await sessions()).map((one) => [one.alias, stateOf(one)]))
  const starts = () => linesOf(join(path, "starts")).map((line) => line.split(" ") as [string, string, string])
  const pidOf = ({ alias, epoch }: Session) =>
    Number(starts().findLast(([a, e]) => a === alias && e === String(epoch))![2])
  return {
    city,
    clock,
    log,
    run,
    serve,
    leave,
    sessions,
    states,
    starts,
    pidOf,
    served: () => serving!.served,
    /** Waits until exactly these sessions are open, in these states. */
    becomes: (wanted: Record<string, string>) =>
      eventually(async () => expect(await states(), log.join("\n")).toEqual(wanted)),
    /** Waits until it is ready for input, in a later life than `after`. */
    up: (alias: string, after?: Session) =>
      eventually(async () => {
        const found = (await sessions()).find((one) => one.alias === alias && one.life?.readyAt && !one.life.ending)
        expect(found && (found.id !== after?.id || found.epoch > after.epoch), `${alias}: ${log.join("\n")}`).toBe(true)
        expect(starts().filter(([a, e]) => a === alias && e === String(found!.epoch)).length).toBeGreaterThan(
          found!.id === after?.id || after?.epoch !== found!.epoch ? 0 : 1,
        )
        return found!
      }),
    as: ({ id, name, alias, template, epoch }: Session): Sandbox =>
      city.with({
        env: {
          GC_SESSION_ID: id,
          GC_SESSION_NAME: name,
          GC_ALIAS: alias,
          GC_AGENT: alias,
          GC_TEMPLATE: template,
          GC_RUNTIME_EPOCH: String(epoch),
        },
      }),
    heard: ({ name }: Session) => linesOf(join(path, `heard-${name}`)),
    route: async (to: string, fields: Fields = {}) => {
      const id = `tc-w${++serial}`
      await run(
        commit((draft) => createBead(draft, { id, title: "work", metadata: { "gc.routed_to": to }, ...fields })),
      )
      return id
    },
    bead: async (id: string): Promise<Bead> => (await run(getBeads([id])))[0]!,
    events: (type: string) =>
      run(
        Effect.flatMap(Store, (open) =>
          Effect.promise(() =>
            open.lastSeq().then((upTo) => open.events({ after: 0, upTo, types: [type], limit: 1000 })),
          ),
        ),
      ),
    /** Puts the clock forward, step by step, until an assertion holds. */
    inTime: <A>(stepMs: number, assertion: () => A | Promise<A>) =>
      eventually(async () => {
        try {
          return await assertion()
        } catch (error) {
          clock.skip(stepMs)
          await new Promise((resolve) => setTimeout(resolve, 60))
          throw error
        }
      }),
  }
}

export type Town = Awaited<ReturnType<typeof openTown>>

export const serveTown = async (files: Files, setting: Setting = {}): Promise<Town> => {
  const town = await openTown(files, setting)
  await town.serve()
  return town
}

/** Returns once the supervisor has seen, and acted on, all that came before: it starts and stops a session for that. */
export const caughtUp = async (town: Town): Promise<void> => {
  const id = await town.route("canary")
  await eventually(async () => expect((await town.bead(id)).status, town.log.join("\n")).toBe("closed"))
  await eventually(async () => expect(Object.keys(await town.states())).not.toContain("canary-1"))
}

export const CANARY: Files = {
  "agents/canary/agent.toml": `start_command = 'gc bd close "$GC_TRIGGER_BEAD_ID"'\n`,
}
