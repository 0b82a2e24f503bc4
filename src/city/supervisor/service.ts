// Installing the supervisor as a service of the user's, and removing it.
import { existsSync, rmSync } from "node:fs"
import * as Effect from "effect/Effect"
import { attempt, attemptPromise } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { orderedId } from "../../base/ids.ts"
import { Processes } from "../../engine/processes.ts"
import { applyChanges, textOf } from "../edit/index.ts"
import {
  type Supervisor,
  findSupervisor,
  launchSupervisor,
  liveSupervisor,
  retire,
  stopSupervisor,
  within,
} from "./launch.ts"
import { basicsOf } from "./environment.ts"
import { readRegistry } from "./registry.ts"
import { ask } from "./socket.ts"
import type { Self } from "./supervise.ts"
import { type Unit, unitFor } from "./units.ts"

const PATIENCE_MS = 60_000
/** A service manager returns before the program listens, and nothing can tell us when it does. */
const LOOK_AGAIN_MS = 50

const manage = (self: Self, [program, ...args]: Unit["probe"]): Effect.Effect<void, GcError, Processes> =>
  Effect.flatMap(Processes, (processes) =>
    attemptPromise(async (signal) => {
      const spec = { program, args, cwd: "/", env: self.env, tag: orderedId("service"), timeoutMs: PATIENCE_MS }
      const ran = await processes.run({ ...spec, signal, keepBytes: 2000 })
      if (ran.ended === "exited" && ran.exitCode === 0) return
      const why = ran.ended === "unstarted" ? ran.message : ran.stderr.trim() || `exit code ${ran.exitCode}`
      throw new Refusal("conflict", `"${[program, ...args].join(" ")}" failed: ${why}`)
    }),
  )

const appearing = (home: string): Effect.Effect<Supervisor, GcError> =>
  Effect.flatMap(findSupervisor(home), (found) =>
    found ? Effect.succeed(found) : Effect.delay(appearing(home), LOOK_AGAIN_MS),
  )

/** A supervisor that is running hands its sessions and its cities' variables to the service. */
export const installService = (
  self: Self,
  force: boolean,
): Effect.Effect<{ file: string; pid: number }, GcError, Processes> =>
  Effect.gen(function* () {
    const { home } = self
    const unit = yield* attempt(() => unitFor(self, process.platform))
    const { file, text } = unit
    const before = textOf(file)
    if (before !== undefined && !before.includes(unit.mark) && !force)
      return yield* new Refusal("conflict", `${file} runs another gc. --force replaces it.`)
    yield* manage(self, unit.probe)
    const old = yield* liveSupervisor(home)
    if (before === text && old?.managed && old.build === self.build) return { file, pid: old.pid }

    yield* attempt(() => applyChanges([{ file, before, after: text, mode: 0o600 }]))
    const handover = old ? yield* retire(home, old) : {}
    if (before !== undefined) yield* Effect.ignore(manage(self, unit.unload))
    const { pid } = yield* Effect.forEach(unit.load, (words) => manage(self, words)).pipe(
      Effect.zipRight(within(appearing(home), PATIENCE_MS, `${file} is installed, but its supervisor did not start`)),
      // The cities must not be left unserved.
      Effect.tapError(() => (old ? Effect.ignore(launchSupervisor(self, basicsOf(self.env), handover)) : Effect.void)),
    )
    for (const entry of yield* attempt(() => readRegistry(home)))
      yield* Effect.ignore(ask(home, "start", { ...entry, env: handover[entry.path], restart: false }))
    return { file, pid }
  })

/** Stops the supervisor and its sessions too. Gives the file, if there was one. */
export const uninstallService = (self: Self): Effect.Effect<string | undefined, GcError, Processes> =>
  Effect.gen(function* () {
    const unit = yield* attempt(() => unitFor(self, process.platform))
    if (!existsSync(unit.file)) return undefined
    yield* stopSupervisor(self.home, PATIENCE_MS)
    yield* Effect.ignore(manage(self, unit.unload))
    rmSync(unit.file)
    yield* Effect.forEach(unit.forget, (words) => manage(self, words))
    return unit.file
  })
