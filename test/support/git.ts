import { execFileSync } from "node:child_process"
import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"

/** Runs git with none of the developer's settings, and gives its output. */
export const git = (dir: string, ...args: ReadonlyArray<string>): string =>
  execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
    cwd: dir,
    env: { PATH: process.env["PATH"], GIT_CONFIG_NOSYSTEM: "1" },
    encoding: "utf8",
    stdio: "pipe",
  }).trim()

export const commitFile = (dir: string, name: string, text: string): void => {
  writeFileSync(join(dir, name), text)
  git(dir, "add", name)
  git(dir, "commit", "-m", `Write ${name}`)
}

/** A repository with one commit, on `main`. */
export const makeRepository = (dir: string): string => {
  mkdirSync(dir, { recursive: true })
  git(dir, "init", "--initial-branch=main", "--template=")
  commitFile(dir, "README.md", "# Shop\n")
  return dir
}
