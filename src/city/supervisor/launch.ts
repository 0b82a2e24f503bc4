// Having a supervisor: finding it, starting it in the background, or replacing one of another version.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { closeSync, openSync } from "node:fs"
import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import { type GcError, Refusal, messageOf } from "../../base/errors.ts"
import type { Variables } from "./environment.ts"
import { logFile, makePrivateDirectory } from "./files.ts"
import { type Answer, type Handover, type Reply, valueOf } from "./protocol.ts"
import { ask } from "./socket.ts"
import type { Self } from "./supervise.ts"

export type Supervisor = Answer<"status">

/** Tells `gc supervisor run` that its parent has a handover for it, and waits to hear how it went. */
export const DETACHED = "GC_SUPERVISOR_DETACHED"

const ANSWER_MS = 10_000
const START_MS = 90_000

export const within = <A, R>(
  effect: Effect.Effect<A, GcError, R>,
  duration: number,
  message: string,
): Effect.Effect<A, GcError, R> =>
  Effect.timeoutFail(effect, { duration, onTimeout: () => new Refusal("limit_exceeded", message) })

export const findSupervisor = (
  home: string,
  patienceMs: number = ANSWER_MS,
): Effect.Effect<Supervisor | undefined, GcError> =>
  within(ask(home, "status", {}), patienceMs, `the supervisor does not answer. See ${logFile(home)}.`)

const spawnDetached = async ({ home, program }: Self, env: Variables, handover: Handover): Promise<void> => {
  makePrivateDirectory(home)
  const trouble = (why: string): Refusal => new Refusal("conflict", `the supervisor did not start: ${why}`)
  let log: number
  try {
    log = openSync(logFile(home), "a", 0o600)
  } catch (error) {
    throw trouble(messageOf(error))
  }
  const child = spawn(process.execPath, [program, "supervisor", "run"], {
    // It must not keep the caller's directory busy, or find a city there.
    cwd: "/",
    env: { ...env, GC_HOME: home, [DETACHED]: "1" },
    detached: true,
    stdio: ["ignore", "ignore", log, "ipc"],
  })
  closeSync(log)
  child.send(handover, () => {})
  const [reply] = (await Promise.race([once(child, "message"), once(child, "disconnect")]).catch((error: unknown) => {
    throw trouble(messageOf(error))
  })) as [Reply?]
  child.unref()
  if (child.connected) child.disconnect()
  if (!reply) throw trouble(`see ${logFile(home)}`)
  valueOf(reply)
}

/** Of several that race, one becomes the supervisor, and all of them give that one. */
export const launchSupervisor = (self: Self, env: Variables, handover: Handover): Effect.Effect<Supervisor, GcError> =>
  Effect.gen(function* () {
    const message = `the supervisor did not start. See ${logFile(self.home)}.`
    yield* within(
      attemptPromise(() => spawnDetached(self, env, handover)),
      START_MS,
      message,
    )
    return (yield* findSupervisor(self.home)) ?? (yield* new Refusal("conflict", message))
  })

/** Waits until this supervisor has ended, even if another has already taken its place. */
const outlive = (home: string, { pid }: Supervisor): Effect.Effect<void, GcError> =>
  Effect.asVoid(ask(home, "wait", { pid }))

/** The running supervisor, after waiting out one that is stopping. */
export const liveSupervisor = (home: string): Effect.Effect<Supervisor | undefined, GcError> =>
  Effect.gen(function* () {
    const found = yield* findSupervisor(home)
    if (!found?.stopping) return found
    yield* within(outlive(home, found), START_MS, `the supervisor (pid ${found.pid}) is still stopping. Try again.`)
    return yield* liveSupervisor(home)
  })

/** Ends a supervisor and leaves its sessions running. Gives what the next needs to serve its cities as it did. */
export const retire = (home: string, { pid }: Supervisor): Effect.Effect<Handover, GcError> =>
  Effect.gen(function* () {
    const handover = (yield* ask(home, "handover", { pid })) ?? {}
    yield* liveSupervisor(home)
    return handover
  })

/**
 * Ends every city's sessions, and then the supervisor. Without `waitMs` it only asks. Gives why some sessions may
 * not have ended, or nothing if no supervisor was running.
 */
export const stopSupervisor = (
  home: string,
  waitMs: number | undefined,
): Effect.Effect<ReadonlyArray<string> | undefined, GcError> =>
  Effect.gen(function* () {
    const found = yield* findSupervisor(home)
    if (!found) return undefined
    const asked = Effect.map(ask(home, "shutdown", { wait: waitMs !== undefined }), (problems) => problems ?? [])
    if (waitMs === undefined) return yield* asked
    return yield* within(
      Effect.zipLeft(asked, outlive(home, found)),
      waitMs,
      `the supervisor (pid ${found.pid}) is still stopping`,
    )
  })
