// Commands that read a city's files and write them back take turns. Each announces itself with a file and goes
// ahead only if it then sees no other, so the file of a process that died is ignored and need not be fought over.
import { dirname, join } from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"

/** Apart, so that suspending never waits for a pack to be fetched. */
type Subject = "config" | "suspension" | "registry" | "socket"

const PATIENCE_MS = 60_000
const LONGEST_PAUSE_MS = 40

const isAlive = (pid: number): boolean => {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM"
  }
}

/** Gives the file of whoever is in the way. */
const announce = (fs: FileSystem, directory: string, subject: Subject, own: string) =>
  Effect.gen(function* () {
    yield* fs.makeDirectory(directory, { recursive: true })
    yield* fs.writeFileString(own, "")
    const rival = (yield* fs.readDirectory(directory)).find((name) => {
      const pid = Number(new RegExp(`^${subject}\\.(\\d+)\\.lock$`).exec(name)?.[1])
      return pid > 0 && pid !== process.pid && isAlive(pid)
    })
    if (rival) yield* fs.remove(own)
    return rival && join(directory, rival)
  })

/** `work` must read the files itself, since they may change during the wait. `directory` holds the announcements. */
export const inTurnAt = <A, R>(
  directory: string,
  subject: Subject,
  work: Effect.Effect<A, GcError, R>,
): Effect.Effect<A, GcError, R> =>
  Effect.gen(function* () {
    const own = join(directory, `${subject}.${process.pid}.lock`)
    const deadline = Date.now() + PATIENCE_MS
    const fs = yield* Effect.provide(FileSystem, NodeFileSystem.layer)
    const look = Effect.mapError(
      announce(fs, directory, subject, own),
      ({ description, message }) =>
        new Refusal("conflict", `cannot change ${dirname(directory)}: ${description ?? message}`),
    )
    for (let rival = yield* look; rival; rival = yield* look) {
      if (Date.now() > deadline)
        return yield* new Refusal(
          "conflict",
          `another gc is changing ${dirname(directory)}. If none is running, delete ${rival}.`,
        )
      yield* Effect.sleep(Math.random() * LONGEST_PAUSE_MS)
    }
    return yield* Effect.ensuring(work, Effect.ignore(fs.remove(own)))
  })

export const inTurn = <A, R>(
  cityPath: string,
  subject: Subject,
  work: Effect.Effect<A, GcError, R>,
): Effect.Effect<A, GcError, R> => inTurnAt(join(cityPath, ".gc"), subject, work)
