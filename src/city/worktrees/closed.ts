// Finding the worktrees of closed beads. A tree belongs to the bead whose id is in its name, or else in its parent's.
import { existsSync, statSync } from "node:fs"
import { join, relative, sep } from "node:path"
import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { isClosed } from "../../engine/bead.ts"
import type { Processes } from "../../engine/processes.ts"
import { findBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import type { City } from "../config/city.ts"
import type { Rig } from "../config/rigs.ts"
import { withGit } from "../packs/git.ts"
import { isWithin } from "../packs/confine.ts"
import { listTrees, type Tree, worktreesRoot } from "./tree.ts"

export interface BeadTree extends Tree {
  readonly beadId: string
  readonly rig: string
  readonly createdAt: number
}

/** Each run of a name's words that could be an id, longest first: `fix-sh-4k2-pr7` may be for `sh-4k2`. */
const idsIn = (name: string): Array<string> => {
  const words = name.split("-")
  return words
    .flatMap((_, from) => words.slice(from + 1).map((__, more) => words.slice(from, from + more + 2).join("-")))
    .toSorted((a, b) => b.length - a.length)
}

/** Inner trees come before those that hold them. */
export const closedTrees = (city: City, rig: Rig): Effect.Effect<Array<BeadTree>, GcError, Store | Processes> =>
  Effect.gen(function* () {
    const [home, repository] = [join(worktreesRoot(city), rig.name), rig.path]
    if (repository === undefined || !existsSync(home)) return []
    const [, ...linked] = yield* withGit(city.path, (git) => listTrees(git, repository))
    const trees = linked
      .filter(({ path }) => isWithin(home, path))
      .toSorted((a, b) => b.path.length - a.path.length)
      .map((tree) => ({ tree, ids: relative(home, tree.path).split(sep).slice(-2).toReversed().flatMap(idsIn) }))
    const beads = yield* findBeads(trees.flatMap(({ ids }) => ids))
    return trees.flatMap(({ tree, ids }) => {
      const bead = ids.map((id) => beads.get(id)).find(Boolean)
      // Git writes this file once, when it makes the tree.
      const link = statSync(join(tree.path, ".git"), { throwIfNoEntry: false })
      return bead && link && isClosed(bead) ? { ...tree, beadId: bead.id, rig: rig.name, createdAt: link.mtimeMs } : []
    })
  })
