// What would be lost, or left half done, if a worktree were removed.
import { existsSync } from "node:fs"
import { join } from "node:path"
import type { City } from "../config/city.ts"
import type { Git } from "../packs/git.ts"
import { isDisposable } from "./ignored.ts"
import { isWithin } from "../packs/confine.ts"
import type { Tree } from "./tree.ts"

/** By the file that git keeps while each is under way. */
const OPERATIONS = {
  MERGE_HEAD: "a merge",
  "rebase-merge": "a rebase",
  "rebase-apply": "a rebase",
  CHERRY_PICK_HEAD: "a cherry-pick",
  REVERT_HEAD: "a revert",
  sequencer: "a cherry-pick or revert",
  BISECT_LOG: "a bisection",
  "index.lock": "a git command",
}

const some = (what: string, paths: ReadonlyArray<string>): string | undefined =>
  paths.length === 0
    ? undefined
    : `it has ${what}: ${paths[0]}${paths.length > 1 ? ` and ${paths.length - 1} more` : ""}`

const inFiles = async (city: City, git: Git, { path }: Tree, main: Tree): Promise<string | undefined> => {
  // Each flag overrides a setting that could hide something.
  const flags = ["--untracked-files=normal", "--ignored=matching", "--ignore-submodules=none", "--no-renames"]
  const entries = (await git.local(path, "status", "--porcelain", "--branch", "-z", ...flags)).split("\0").slice(1, -1)
  const marked = (mark: RegExp): Array<string> => entries.flatMap((entry) => (mark.test(entry) ? entry.slice(3) : []))
  const precious = marked(/^!/).filter((file) => !isDisposable(city, file, path, main.path))
  const shown =
    some("uncommitted changes", marked(/^[^?!]/)) ??
    some("untracked files", marked(/^\?/)) ??
    some("ignored files that may be the only copy", precious)
  if (shown) return shown
  const unwatched = (await git.local(path, "ls-files", "-v", "-z"))
    .split("\0")
    .flatMap((entry) => (/^[Sa-z] /.test(entry) && existsSync(join(path, entry.slice(2))) ? entry.slice(2) : []))
  return some("files whose changes git was told not to look for", unwatched)
}

const inCommits = async (git: Git, { path }: Tree): Promise<string | undefined> => {
  if (await git.local(path, "for-each-ref", "refs/stash")) return "its repository has a stash"
  // With nowhere to push to, work is delivered once the main checkout has it.
  const [home, lack] = (await git.local(path, "remote"))
    ? ["--remotes", "not been pushed"]
    : ["main-worktree/HEAD", "not been merged"]
  const count = await git.local(path, "rev-list", "--count", "HEAD", "--glob=refs/worktree", "--not", home, "--")
  return count === "0"
    ? undefined
    : `it has ${count === "1" ? "a commit that has" : `${count} commits that have`} ${lack}`
}

/** Why a tree must stay, if it must. `all` are its repository's trees. It throws if git cannot say. */
export const unsavedIn = async (
  city: City,
  git: Git,
  tree: Tree,
  all: ReadonlyArray<Tree>,
): Promise<string | undefined> => {
  if (tree.locked) return "it is locked"
  const inner = all.find(({ path }) => path !== tree.path && isWithin(tree.path, path) && existsSync(path))
  if (inner) return `it holds the worktree ${inner.path}`
  const state = await git.local(tree.path, "rev-parse", "--absolute-git-dir")
  const pending = Object.entries(OPERATIONS).find(([file]) => existsSync(join(state, file)))
  if (pending) return `${pending[1]} is under way`
  // A submodule's commits and stashes are kept in the worktree's own part of the repository.
  if (existsSync(join(state, "modules"))) return "it has submodules"
  return (await inFiles(city, git, tree, all[0]!)) ?? inCommits(git, tree)
}
