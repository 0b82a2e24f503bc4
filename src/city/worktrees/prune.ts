// A pool session's worktree, once the session has closed.
import { existsSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import type { Processes } from "../../engine/processes.ts"
import type { City } from "../config/city.ts"
import { removeIfSafe } from "./remove.ts"
import { prunes } from "./settings.ts"
import { isWithin } from "../packs/confine.ts"
import { realPath, worktreesRoot } from "./tree.ts"
import { findUsers, useOf } from "./users.ts"

export interface Pruned {
  readonly removed: boolean
  /** Why it stays. Absent if it was never one to prune, such as a rig's own directory. */
  readonly reason?: string
}

export const pruneWorkerDir = (city: City, dir: string): Effect.Effect<Pruned, never, Ledger | Processes> =>
  Effect.gen(function* () {
    // The last part is not resolved: a link is no worktree, whatever it leads to.
    const path = join(realPath(dirname(dir)), basename(dir))
    const isOurs = isWithin(worktreesRoot(city), dirname(path)) && existsSync(join(path, ".git"))
    if (!isOurs || !(yield* attempt(() => prunes(city)))) return { removed: false }
    const reason = useOf(yield* findUsers(city), path) ?? (yield* removeIfSafe(city, path))
    const type = reason === undefined ? "session.worktree.pruned" : "session.worktree.kept"
    yield* Effect.ignore(commit((draft) => draft.emit(type, { id: "", runId: null }, { path, reason })))
    return reason === undefined ? { removed: true } : { removed: false, reason }
  }).pipe(Effect.catchAll(({ message }) => Effect.succeed({ removed: false, reason: message })))
