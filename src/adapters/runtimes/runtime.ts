// The rules that every runtime keeps, around the driver that differs.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, writeFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import { messageOf, Refusal } from "../../base/errors.ts"
import { redact, secretsIn } from "../../base/secrets.ts"
import {
  type Observation,
  RuntimeError,
  type RuntimeService,
  type Session,
  type SessionSpec,
} from "../../city/runtime/service.ts"
import { settling } from "../../city/runtime/settle.ts"
import type { Driver } from "./driver.ts"
import { isHeld, released } from "./fifo.ts"
import { allSlots, claiming, forget, type Slot, slotNamed } from "./slots.ts"

const [START_MS, SEND_MS, GRACE_MS] = [120_000, 10_000, 5000]

const lift = <A>(body: (signal: AbortSignal) => Promise<A>): Effect.Effect<A, Refusal | RuntimeError> =>
  Effect.mapError(settling(body), (error) => (error instanceof Refusal ? error : new RuntimeError(messageOf(error))))

/** Runs the effects that share a key one at a time. */
const turns = () => {
  const lines = new Map<string, { readonly lock: Effect.Semaphore; waiting: number }>()
  return <A, E>(key: string, effect: Effect.Effect<A, E>): Effect.Effect<A, E> =>
    Effect.acquireUseRelease(
      Effect.sync(() => {
        const line = lines.get(key) ?? { lock: Effect.unsafeMakeSemaphore(1), waiting: 0 }
        lines.set(key, line)
        line.waiting++
        return line
      }),
      ({ lock }) => lock.withPermits(1)(effect),
      (line) => Effect.sync(() => --line.waiting === 0 && lines.delete(key)),
    )
}

const checkSpec = (spec: SessionSpec): void => {
  const words = "argv" in spec ? spec.argv : [spec.command]
  if (!words[0]?.trim()) throw new Refusal("invalid_argument", "a session needs a command.")
  if ([...words, spec.cwd, ...Object.values(spec.env)].some((text) => text?.includes("\0")))
    throw new Refusal("invalid_argument", "a session's command, directory and variables cannot hold a NUL byte.")
}

export const runtimeOn = (driver: Driver, root: string): RuntimeService => {
  const [changing, sending] = [turns(), turns()]

  const current = ({ name, incarnation }: Session): Slot | undefined => {
    const slot = slotNamed(root, name)
    return slot?.incarnation === incarnation ? slot : undefined
  }
  const ended = ({ name }: Session): never => {
    throw new Refusal("closed", `session "${name}" has ended.`)
  }
  const recorded = (session: Session): Slot => current(session) ?? ended(session)
  const live = async (session: Session): Promise<Slot> => {
    const slot = recorded(session)
    return (await driver.isRunning(slot.name, slot)) ? slot : ended(session)
  }

  const look = async (name: string, find: () => Slot | undefined): Promise<Observation> => {
    try {
      const slot = find()
      if (slot && isHeld(slot.file("starting"))) return { state: "unknown", reason: "it is still starting" }
      if (!(await driver.isRunning(name, slot))) return { state: "gone" }
      if (slot) return { state: "running", incarnation: slot.incarnation }
      return { state: "unknown", reason: "a session of that name is running that was not started here" }
    } catch (error) {
      return { state: "unknown", reason: messageOf(error) }
    }
  }

  const end = async (slot: Slot | undefined, graceMs: number): Promise<void> => {
    if (!slot) return
    await driver.end(slot, graceMs)
    forget(root, slot)
  }

  const launch = async (slot: Slot, spec: SessionSpec, interrupted: AbortSignal) => {
    const { name, incarnation } = slot
    const { timeoutMs = START_MS } = spec
    const hide = (text: string): string => redact(text, secretsIn(spec.env))
    const limit = new AbortController()
    const timer = setTimeout(() => limit.abort(), timeoutMs)
    const signal = AbortSignal.any([interrupted, limit.signal])
    try {
      if (spec.terminal?.attach === false) writeFileSync(slot.file("detached"), "")
      const warnings = await driver.launch(slot, spec, signal)
      signal.throwIfAborted()
      return { name, incarnation, warnings: warnings.map(hide) }
    } catch (error) {
      const why = limit.signal.aborted ? `it took more than ${timeoutMs} ms` : hide(messageOf(error))
      // If this fails the record stays, and the next start or stop tries again.
      await end(slot, 500).catch(() => {})
      const message = `session "${name}" did not start: ${why}`
      throw error instanceof Refusal ? new Refusal(error.code, message) : new RuntimeError(message)
    } finally {
      clearTimeout(timer)
    }
  }

  const start = async (name: string, spec: SessionSpec, signal: AbortSignal) => {
    checkSpec(spec)
    const last = slotNamed(root, name)
    const seen = await look(name, () => last)
    if (seen.state === "running") throw new Refusal("conflict", `session "${name}" is already running.`)
    if (seen.state === "unknown") throw new RuntimeError(`session "${name}" may be running: ${seen.reason}`)
    await end(last, 500)
    return claiming(root, name, (slot) => launch(slot, spec, signal))
  }

  const stop: RuntimeService["stop"] = (session, graceMs = GRACE_MS) =>
    changing(
      session.name,
      lift(() => end(current(session), graceMs)),
    )

  const slots = lift(async () => allSlots(root))

  return {
    start: (name, spec) =>
      changing(
        name,
        lift((signal) => start(name, spec, signal)),
      ),
    observe: (name) => Effect.promise(() => look(name, () => slotNamed(root, name))),
    list: Effect.flatMap(slots, (all) =>
      Effect.forEach(
        all,
        (slot) =>
          Effect.promise(async () => ({
            name: slot.name,
            incarnation: slot.incarnation,
            ...(await look(slot.name, () => slot)),
          })),
        { concurrency: 8 },
      ),
    ),
    exited: (session) =>
      lift(async (signal) => {
        const slot = current(session)
        if (!slot) return undefined
        await released(slot.file("starting"), signal)
        return driver.exited(slot, signal)
      }),
    send: (session, text, { receipt, timeoutMs = SEND_MS } = {}) =>
      sending(
        session.name,
        lift(async (signal) => {
          if (!text) throw new Refusal("invalid_argument", "there is no text to send.")
          return driver.send(await live(session), text, { receipt, timeoutMs, signal })
        }),
      ),
    peek: (session, lines) =>
      lift(async () => {
        if (!Number.isInteger(lines) || lines < 1) throw new Refusal("invalid_argument", `cannot show ${lines} lines.`)
        return (await driver.peek(recorded(session), lines)).trimEnd().split("\n").slice(-lines).join("\n")
      }),
    lastActivity: (session) => lift(() => driver.lastActivity(recorded(session))),
    interrupt: (session) => lift(async () => driver.interrupt(await live(session))),
    attach: (session) =>
      lift(async (signal) => {
        if (!driver.attachment) throw new Refusal("invalid_argument", `session "${session.name}" has no terminal.`)
        const slot = await live(session)
        if (existsSync(slot.file("detached")))
          throw new Refusal("invalid_argument", `session "${session.name}" was started with attach = false.`)
        const [program, ...args] = driver.attachment(slot)
        // tmux would refuse to attach from inside the user's own.
        const env = { ...process.env, TMUX: undefined }
        const [code] = await once(spawn(program, args, { stdio: "inherit", env, signal }), "exit")
        if (code !== 0) throw new RuntimeError(`could not attach to "${session.name}": ${program} exited ${code}.`)
      }),
    switchTerminals: (from, to) =>
      lift(async () => {
        if (!driver.switchTerminals) throw new Refusal("invalid_argument", `session "${from.name}" has no terminal.`)
        return driver.switchTerminals(await live(from), await live(to))
      }),
    stop,
    shutdown: (graceMs) =>
      Effect.gen(function* () {
        const [failures] = yield* Effect.partition(yield* slots, (slot) => stop(slot, graceMs), {
          concurrency: "unbounded",
        })
        yield* lift(async () => driver.shutdown?.())
        if (failures.length > 0) yield* new RuntimeError(failures.map(messageOf).join("\n"))
      }),
  }
}
