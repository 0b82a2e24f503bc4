// Fills the cache. A checkout is made aside and renamed into place, so installs need no lock and may die at any point.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { Refusal, messageOf } from "../../base/errors.ts"
import { cacheDirectory, checkoutPath } from "./cache.ts"
import { confineCheckout } from "./confine.ts"
import { type Git, unlessRefused } from "./git.ts"
import { isCommit } from "./lock.ts"

/** This beats the repository's own attributes, which could name any filter program that the user has configured. */
const VERBATIM = "* -filter -text -ident -working-tree-encoding\n"

const staged = (): string => {
  const staging = cacheDirectory("staging")
  try {
    mkdirSync(staging, { recursive: true })
    mkdirSync(cacheDirectory("repos"), { recursive: true })
    return mkdtempSync(join(staging, "checkout-"))
  } catch (error) {
    throw new Refusal(
      "invalid_argument",
      `cannot write to the pack cache: ${messageOf(error)}. Set GC_HOME to move it.`,
    )
  }
}

/** Removes a checkout in one step, so that nobody reads half of it. */
export const discard = (path: string): void => {
  const bin = staged()
  try {
    renameSync(path, join(bin, "old"))
  } catch (error) {
    if (existsSync(path)) throw error
  } finally {
    rmSync(bin, { recursive: true, force: true })
  }
}

/** Commits by full name, with `HEAD`. An annotated tag is listed again with `^{}`, and then with its commit. */
export const listRefs = async (git: Git, url: string): Promise<ReadonlyMap<string, string>> => {
  const listing = await git.remote(url, "/", "ls-remote", "--", url, "HEAD", "refs/heads/*", "refs/tags/*")
  const rows = listing.split("\n").map((line) => line.split("\t"))
  return new Map(rows.flatMap(([commit, name]) => (name ? [[name.replace(/\^\{\}$/, ""), commit!] as const] : [])))
}

/** Whether a checkout is still its commit. Files that were put there without git cannot be compared with anything. */
export const isIntact = async (git: Git, path: string, commit: string): Promise<boolean> => {
  if (!existsSync(join(path, ".git"))) return true
  const args = ["status", "--porcelain=v2", "--branch", "--untracked-files=no", "--ignore-submodules=all"]
  const status = await unlessRefused(git.local(path, "--git-dir=.git", ...args))
  return status !== undefined && status.startsWith(`# branch.oid ${commit}`) && !/^[^#]/m.test(status)
}

const fetchCommit = async (git: Git, stage: string, url: string, sha: string): Promise<string> => {
  await git.local(stage, "init", "--quiet", "--template=", `--object-format=${sha.length > 40 ? "sha256" : "sha1"}`)
  mkdirSync(join(stage, ".git", "info"), { recursive: true })
  writeFileSync(join(stage, ".git", "info", "attributes"), VERBATIM)
  const fetch = (...args: ReadonlyArray<string>): Promise<string> =>
    git.remote(url, stage, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", ...args)
  if (isCommit(sha) && (await unlessRefused(fetch("--depth=1", "--", url, sha))) !== undefined) return sha
  // No server hands out a commit by the start of its hash, and some hand out only branches and tags.
  await fetch("--", url, "+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")
  const commit = await unlessRefused(git.local(stage, "rev-parse", "--verify", "--quiet", `${sha}^{commit}`))
  if (commit?.startsWith(sha)) return commit
  throw new Refusal("not_found", `the repository has no commit ${sha}.`)
}

/** Makes sure that the cache has this commit unchanged, and gives its full hash. */
export const ensureCheckout = async (git: Git, url: string, sha: string): Promise<string> => {
  const cached = checkoutPath(url, sha)
  const wasThere = existsSync(cached)
  if (wasThere && (await isIntact(git, cached, sha))) return (confineCheckout(cached), sha)
  const stage = staged()
  try {
    const commit = await fetchCommit(git, stage, url, sha)
    await git.local(stage, "checkout", "--quiet", "--no-recurse-submodules", "--detach", commit, "--")
    confineCheckout(stage)
    const path = checkoutPath(url, commit)
    if (wasThere) discard(path)
    try {
      renameSync(stage, path)
    } catch (error) {
      // Another install got there first, with the same files.
      if (!existsSync(path)) throw error
    }
    return commit
  } finally {
    rmSync(stage, { recursive: true, force: true })
  }
}
