import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import { messageOf } from "../../base/errors.ts"
import type { Processes } from "../../engine/processes.ts"
import type { City } from "../config/city.ts"
import { withGit } from "../packs/git.ts"
import { isWithin } from "../packs/confine.ts"
import { listTrees, worktreesRoot } from "./tree.ts"
import { unsavedIn } from "./unsaved.ts"

/**
 * Removes the worktree at this real path unless something could be lost, and then gives the reason. Any error is such
 * a reason. The branch always stays, and git is never forced, so it checks once more as it removes.
 */
export const removeIfSafe = (
  city: City,
  path: string,
  dryRun = false,
): Effect.Effect<string | undefined, never, Processes> =>
  withGit(city.path, async (git) => {
    try {
      if (!isWithin(worktreesRoot(city), dirname(path))) return "it is outside .gc/worktrees"
      const all = await listTrees(git, path)
      const tree = all.slice(1).find((known) => known.path === path)
      if (!tree) return "it is not a linked worktree"
      const reason = await unsavedIn(city, git, tree, all)
      if (reason === undefined && !dryRun) await git.local(all[0]!.path, "worktree", "remove", path)
      return reason
    } catch (error) {
      return messageOf(error)
    }
  }).pipe(Effect.orDie)
