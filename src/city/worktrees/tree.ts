// Which directories are the city's worktrees.
import { existsSync, realpathSync } from "node:fs"
import { join, resolve } from "node:path"
import type { City } from "../config/city.ts"
import type { Git } from "../packs/git.ts"

export interface Tree {
  readonly path: string
  /** Empty if its HEAD is on no branch. */
  readonly branch: string
  readonly locked: boolean
}

/** Paths are compared without their symbolic links. */
export const realPath = (path: string): string => (existsSync(path) ? realpathSync(path) : resolve(path))

/** Nothing outside this directory is ever removed. */
export const worktreesRoot = (city: City): string => realPath(join(city.path, ".gc", "worktrees"))

/** All the checkouts of the repository that a directory is in, the main one first. */
export const listTrees = async (git: Git, dir: string): Promise<Array<Tree>> =>
  (await git.local(dir, "worktree", "list", "--porcelain")).split("\n\n").map((entry) => ({
    path: realPath(/^worktree (.*)/.exec(entry)?.[1] ?? dir),
    branch: /^branch refs\/heads\/(.*)/m.exec(entry)?.[1] ?? "",
    locked: /^locked\b/m.test(entry),
  }))
