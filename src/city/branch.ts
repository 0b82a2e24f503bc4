import { existsSync, readFileSync, statSync } from "node:fs"
import { join, resolve } from "node:path"
import { ancestorWith } from "./config/ancestors.ts"

/** The git branch that a directory is on. Read from the files, since starting git would slow every claim. */
export const branchAt = (directory: string): string | undefined => {
  const top = ancestorWith(".git", directory)
  if (top === undefined) return undefined
  const link = join(top, ".git")
  // In a worktree, .git is a file that names the real directory.
  const git = statSync(link).isFile() ? resolve(top, readFileSync(link, "utf8").replace("gitdir:", "").trim()) : link
  const head = join(git, "HEAD")
  return existsSync(head) ? /^ref: refs\/heads\/(.+)/.exec(readFileSync(head, "utf8"))?.[1] : undefined
}
