// Git branches, read from the files, since starting git would slow every claim and every prompt.
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs"
import { basename, dirname, join, relative, resolve } from "node:path"
import { ancestorWith } from "./config/ancestors.ts"

const lineOf = (file: string): string => (existsSync(file) ? readFileSync(file, "utf8").trim() : "")

const gitDirectory = (directory: string): string | undefined => {
  const top = ancestorWith(".git", directory)
  if (top === undefined) return undefined
  const link = join(top, ".git")
  // In a worktree, .git is a file that names the real directory.
  return statSync(link).isFile() ? resolve(top, lineOf(link).replace("gitdir:", "").trim()) : link
}

/** The branch that a directory is on. */
export const branchAt = (directory: string): string | undefined => {
  const git = gitDirectory(directory)
  return git && /^ref: refs\/heads\/(.+)/.exec(lineOf(join(git, "HEAD")))?.[1]
}

/** What all the worktrees of its repository share. */
export const commonGitDirectory = (directory: string): string | undefined => {
  const git = gitDirectory(directory)
  return git && resolve(git, lineOf(join(git, "commondir")))
}

/** The branch that its `origin` starts a clone on. */
export const defaultBranchAt = (directory: string): string | undefined => {
  const git = commonGitDirectory(directory)
  const head = git && join(git, "refs", "remotes", "origin", "HEAD")
  return head && /^ref: refs\/remotes\/origin\/(.+)/.exec(lineOf(head))?.[1]
}

/** For a directory in a linked worktree, the same place in the repository's main checkout. */
export const inMainCheckout = (directory: string): string | undefined => {
  const git = gitDirectory(directory)
  const link = git && lineOf(join(git, "commondir"))
  if (!link || !existsSync(resolve(git, link))) return undefined
  const common = realpathSync(resolve(git, link))
  return join(
    basename(common) === ".git" ? dirname(common) : common,
    relative(ancestorWith(".git", directory)!, directory),
  )
}
