// Backing a workspace's store up, and bringing a backup back.
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { attempt, attemptPromise, attemptToEnd } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { Queue } from "../../queue/queue.ts"
import { HOST_SKILL, hostOf } from "../sessions/read.ts"
import { realPath } from "../supervisor/registry.ts"
import { ignoreStore, type Workspace } from "../workspace.ts"
import { type Backup, Stores } from "./stores.ts"

type OnStores<A> = Effect.Effect<A, GcError, Stores>

const newFile = ({ home }: Workspace, kind: string): string =>
  join(home, ".gc", "backups", `${kind}-${new Date().toISOString().replaceAll(/[-:]/g, "")}.db`)

export const backUp = (workspace: Workspace, file: string | undefined): OnStores<Backup> =>
  Effect.gen(function* () {
    const stores = yield* Stores
    const path = file ? resolve(file) : newFile(workspace, "backup")
    const backup = yield* attemptToEnd((signal) => stores.backup(workspace.store, path, signal))
    if (!file) yield* attempt(() => ignoreStore(workspace))
    return backup
  })

/** Refuses a file that could not be restored, and changes nothing. */
export const readBackup = ({ store }: Workspace, file: string): OnStores<Backup> =>
  realPath(resolve(file)) === realPath(store)
    ? new Refusal("invalid_argument", `${file} is the store itself.`)
    : Effect.flatMap(Stores, (stores) => attemptPromise((signal) => stores.examine(resolve(file), signal)))

/** A store that cannot be read may hold anything. */
export const mayHoldData = ({ store }: Workspace): Effect.Effect<boolean, never, Stores> =>
  Effect.flatMap(Stores, (stores) => attemptPromise(() => stores.status(store))).pipe(
    Effect.match({ onSuccess: ({ counts }) => Object.values(counts).some(Boolean), onFailure: () => true }),
  )

/** Whether the store has a worker that stopping the city on this machine would not end. */
export const hasOtherWorkers = (cityPath: string): Effect.Effect<boolean, GcError, Queue> =>
  Effect.flatMap(Queue, (queue) =>
    attemptPromise(async () =>
      (await queue.crew()).some(({ [HOST_SKILL]: badge }) => !badge || badge[0] !== hostOf(cityPath)),
    ),
  )

/** `kept` hears where the store's old contents are, before any of them is deleted. */
export const restoreStore = (workspace: Workspace, { file }: Backup, kept: (file: string) => void): OnStores<void> =>
  Effect.gen(function* () {
    const stores = yield* Stores
    yield* attempt(() => ignoreStore(workspace))
    const keepAt = newFile(workspace, "replaced")
    yield* attemptToEnd((signal) => stores.restore(file, workspace.store, { keepAt, kept, signal }))
  })
