// A worktree for one bead, as `gc hook --claim --worktree` makes.
import { existsSync } from "node:fs"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { Key, WORK_DIR } from "../../base/keys.ts"
import type { Bead } from "../../engine/bead.ts"
import { updateBead } from "../../engine/beads/update.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import type { Processes } from "../../engine/processes.ts"
import { workDirOf } from "../../engine/worker/claim.ts"
import { defaultBranchAt } from "../branch.ts"
import { type Agent, rigOf } from "../config/agents.ts"
import type { City } from "../config/city.ts"
import type { Rig } from "../config/rigs.ts"
import { type Git, unlessRefused, withGit } from "../packs/git.ts"
import { listTrees, realPath, worktreesRoot } from "./tree.ts"

export interface BeadWorktree {
  readonly workDir: string
  readonly branch: string
}

/** The rig in which an agent's worktrees are made. It throws if there is none, which is best known before a claim. */
export const worktreeRig = (city: City, agent: Agent): Rig & { readonly path: string } => {
  const rig = rigOf(city, agent)
  if (!rig) throw new Refusal("invalid_argument", `a worktree is made in a rig, and ${agent.address} belongs to none`)
  if (!rig.path) throw new Refusal("not_found", `rig ${rig.name} has no path on this machine`)
  return { ...rig, path: rig.path }
}

const firstRef = async (git: Git, repository: string, refs: ReadonlyArray<string>): Promise<string | undefined> => {
  for (const ref of refs) if (await unlessRefused(git.local(repository, "show-ref", "--verify", ref))) return ref
  return undefined
}

const baseOf = async (git: Git, rig: Rig & { readonly path: string }): Promise<string> => {
  const name = rig.defaultBranch || defaultBranchAt(rig.path)
  const base = name ? await firstRef(git, rig.path, [`refs/heads/${name}`, `refs/remotes/origin/${name}`]) : "HEAD"
  if (base) return base
  throw new Refusal("not_found", `rig ${rig.name} has no branch "${name}" to start a worktree from`)
}

/** Ids and names may hold anything, and these become a directory and a branch. */
const safe = (name: string): string => name.replaceAll(/[^\p{L}\p{N}_.-]|^[.-]|\.(?=\.|lock$|$)/gu, "_")

/** Makes the bead's tree and records it on the bead. A tree or a branch that it already has is used as it is. */
export const ensureWorktree = (
  city: City,
  agent: Agent,
  bead: Bead,
): Effect.Effect<BeadWorktree, GcError, Ledger | Processes> =>
  Effect.gen(function* () {
    const rig = yield* attempt(() => worktreeRig(city, agent))
    const named = workDirOf([bead])
    const made = yield* withGit(city.path, async (git): Promise<BeadWorktree> => {
      const [, ...trees] = await listTrees(git, rig.path)
      const workDir = join(worktreesRoot(city), rig.name, safe(bead.id))
      const treeAt = (dir: string) => trees.find(({ path }) => path === realPath(resolve(rig.path, dir)))
      const found = [named ?? workDir, workDir].map(treeAt).find((tree) => tree && existsSync(tree.path))
      if (found) return { workDir: found.path, branch: found.branch }
      // Its directory was deleted by hand, and git still has it listed.
      if (treeAt(workDir)) await git.local(rig.path, "worktree", "remove", workDir)
      const branch = `gc/${safe(rig.name)}/${safe(bead.id)}`
      const start = (await firstRef(git, rig.path, [`refs/heads/${branch}`]))
        ? [workDir, branch]
        : ["--no-track", "-b", branch, workDir, await baseOf(git, rig)]
      await git.local(rig.path, "worktree", "add", "--quiet", ...start)
      return { workDir, branch }
    })
    const setMetadata = { [WORK_DIR]: made.workDir, [Key.workDir]: made.workDir, [Key.workBranch]: made.branch }
    yield* commit((draft) => updateBead(draft, bead.id, { setMetadata }))
    return made
  })
