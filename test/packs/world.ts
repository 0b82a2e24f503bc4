// A city, a cache and some repositories of its own. Git reads https://github.com/ as a directory of them.
import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, readFileSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { type Files, type Sandbox, cleanEnv, makeDirectory } from "../support/city.ts"

export interface Repository {
  readonly url: string
  readonly path: string
  readonly git: (...args: ReadonlyArray<string>) => string
  /** Gives the commit. */
  readonly commit: (files: Files, tag?: string) => string
}

export interface World extends Sandbox {
  /** `owner/name`. */
  readonly repository: (name: string) => Repository
  /** A file of the city. */
  readonly read: (name: string) => string | undefined
  readonly cached: (part?: string) => Array<string>
}

export const packFiles = (name: string, more = "", at = ""): Files => ({
  [join(at, "pack.toml")]: `[pack]\nname = "${name}"\nschema = 2\n${more}`,
  [join(at, "formulas", `${name}.toml`)]: `formula = "${name}"\n[[steps]]\nid = "a"\ntitle = "A"\n`,
})

export const importing = (binding: string, source: string, version?: string): string =>
  `[imports.${binding}]\nsource = "${source}"\n${version ? `version = "${version}"\n` : ""}`

export const makeWorld = (cityFiles: Files = {}, gitConfig = ""): World => {
  const root = makeDirectory()
  const env = {
    GC_HOME: join(root.path, "home"),
    GIT_CONFIG_GLOBAL: join(root.path, "gitconfig"),
    GIT_CONFIG_NOSYSTEM: "1",
    GH_TOKEN: "",
    GITHUB_TOKEN: "",
    no_proxy: "127.0.0.1",
  }
  const files = { "city.toml": '[workspace]\nname = "town"\n', ...cityFiles }
  root.write({
    gitconfig: `[user]\nname = T\nemail = t@example.com\n[url "file://${root.path}/remote/"]
insteadOf = https://github.com/\ninsteadOf = git@github.com:\n${gitConfig}`,
    ...Object.fromEntries(Object.entries(files).map(([name, text]) => [join("café town", name), text])),
  })
  const repository = (name: string): Repository => {
    const at = join("remote", `${name}.git`)
    const path = join(root.path, at)
    const git = (...args: ReadonlyArray<string>): string =>
      execFileSync("git", args, { cwd: path, env: { ...cleanEnv, ...env }, encoding: "utf8", stdio: "pipe" }).trim()
    mkdirSync(path, { recursive: true })
    git("init", "-qb", "main")
    const commit = (content: Files, tag?: string): string => {
      root.write(Object.fromEntries(Object.entries(content).map(([file, text]) => [join(at, file), text])))
      git("add", "-A")
      git("commit", "--allow-empty", "-qm", "A change")
      if (tag) git("tag", "-am", tag, tag)
      return git("rev-parse", "HEAD")
    }
    return { url: `https://github.com/${name}.git`, path, git, commit }
  }
  const inCity = (name: string): string => join(root.path, "café town", name)
  return {
    ...root.with({ cwd: "café town", env }),
    repository,
    read: (name) => (existsSync(inCity(name)) ? readFileSync(inCity(name), "utf8") : undefined),
    cached: (part = "repos") => {
      const directory = join(env.GC_HOME, "cache", part)
      return existsSync(directory) ? readdirSync(directory).map((name) => join(directory, name)) : []
    },
  }
}
