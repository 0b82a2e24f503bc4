// Keeping what gc puts in a checkout out of git's sight, so that it is neither committed nor taken for unsaved work.
import { spawnSync } from "node:child_process"
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs"
import { dirname, join, relative } from "node:path"
import type { Environment } from "../../../engine/worker/environment.ts"
import { commonGitDirectory } from "../../branch.ts"
import { ancestorWith } from "../../config/ancestors.ts"

export type Sight = "unseen" | "untracked" | "tracked"

const HEADING = "# Put in work directories by gc."

const exclude = (top: string, paths: ReadonlyArray<string>): void => {
  const file = join(commonGitDirectory(top)!, "info", "exclude")
  const had = existsSync(file) ? readFileSync(file, "utf8").split(/\r?\n/) : []
  const patterns = paths.map((path) => `/${relative(top, path).replaceAll(/[\\*?[ ]/g, "\\$&")}`)
  const lines = [HEADING, ...patterns].filter((line) => !had.includes(line) && !line.includes("\n"))
  mkdirSync(dirname(file), { recursive: true })
  appendFileSync(file, `${had.at(-1) ? "\n" : ""}${lines.map((line) => `${line}\n`).join("")}`)
}

/** How git sees each path, once those that are `ours` have been excluded. A file of the user's is never hidden. */
export const hideFromGit = (
  directory: string,
  paths: ReadonlyArray<string>,
  ours: ReadonlySet<string>,
  env: Environment,
): ((path: string) => Sight) => {
  const top = ancestorWith(".git", directory)
  if (top === undefined || paths.length === 0) return () => "unseen"
  const git = (args: ReadonlyArray<string>, input = ""): Array<string> => {
    const { status, stdout, stderr, error } = spawnSync("git", args, {
      cwd: top,
      env,
      input,
      encoding: "utf8",
      timeout: 10_000,
    })
    if (status !== 0 && status !== 1)
      throw new Error(`git could not say what it tracks: ${error?.message ?? stderr.trim()}`)
    return stdout.split("\0").flatMap((path) => (path ? join(top, path) : []))
  }
  // A tracked file never counts as ignored.
  const ignored = (): Set<string> =>
    new Set(git(["check-ignore", "-z", "--stdin"], paths.map((path) => `./${relative(top, path)}\0`).join("")))
  let unseen = ignored()
  const exposed = paths.filter((path) => ours.has(path) && !unseen.has(path))
  if (exposed.length > 0) {
    exclude(top, exposed)
    unseen = ignored()
  }
  const seen = paths.filter((path) => !unseen.has(path))
  const tracked = seen.length > 0 ? git(["--literal-pathspecs", "ls-files", "-z", "--", ...seen]) : []
  return (path) => (unseen.has(path) ? "unseen" : tracked.includes(path) ? "tracked" : "untracked")
}
