// What a runtime may copy from a session's directory to another machine. That directory may be the city itself.
import { readdirSync, statSync } from "node:fs"
import { messageOf, Refusal } from "../../base/errors.ts"
import { globMatcher } from "../../formula/glob.ts"

const below = (dir: string, names: string): Array<string> => names.split(/\s+/).map((name) => `${dir}/${name}`)

/** `**` is any number of directories. Gas City's files are here too, since a city may have been run by it. */
export const WORK_DIR_EXCLUDE: ReadonlyArray<string> = [
  ...below(".gc", "secrets controller.token credentials.* mcp-adopted session-mcp control-plane.toml"),
  ...below(
    ".gc",
    "launch runtime runtimes services supervisor agents sessions* session-* transcripts nudges emergency worktrees",
  ),
  ...below(".gc", "store storage* infra dolt-data jsonl-* events.jsonl* usage.jsonl* cache/tmp cache/bd-inventory*"),
  ...below(".gc", "init-infrastructure.json scope-ownership.json remote-stage.toml reconciler-* bd-inventory-*"),
  ...below(".gc", "**/*.sock **/*.pid *.lock *-locks gate-slots dispatch-wake"),
  ...below("**", ".gc/store .gc/beads.json* beads.sqlite*"),
  ...below("**/.beads", "dolt* embeddeddolt backup *.backup *.db* *.sqlite* *-state* ownership-handoff.json"),
  ...below(
    "**/.beads",
    ".env .beads-credential-key *lock prox* daemon.* bd.sock* last-touched last_pull .local_version",
  ),
]

/** What is left to match of a pattern. `undefined` stands for `**`. */
type Rest = ReadonlyArray<((name: string) => boolean) | undefined>

const after = (rest: Rest, name: string): Array<Rest> => {
  const [test, ...more] = rest
  if (test === undefined) return [rest, ...after(more, name)]
  return test(name) ? [more] : []
}

const SLASH = Buffer.from("/")

/**
 * Files, links and empty directories, depth first and by name. No other directory is listed, so a tool that recurses
 * copies nothing more. Names are bytes, since they need not be UTF-8.
 */
export const exportableEntries = (dir: string): Array<Buffer> => {
  const entries: Array<Buffer> = []
  const walk = (prefix: Buffer, patterns: ReadonlyArray<Rest>): void => {
    const children = readdirSync(Buffer.concat([Buffer.from(dir), SLASH, prefix]), {
      withFileTypes: true,
      encoding: "buffer",
    })
    if (children.length === 0 && prefix.length > 0) entries.push(prefix.subarray(0, -1))
    for (const child of children.toSorted((a, b) => Buffer.compare(bytesOf(a), bytesOf(b)))) {
      // On some file systems `.GC` is `.gc`.
      const rests = patterns.flatMap((rest) => after(rest, child.name.toString().toLowerCase()))
      if (rests.some((rest) => rest.length === 0)) continue
      const path = Buffer.concat([prefix, bytesOf(child)])
      if (child.isDirectory()) walk(Buffer.concat([path, SLASH]), rests)
      else entries.push(path)
    }
  }
  try {
    if (!statSync(dir).isDirectory()) throw new Error("it is not a directory")
    const parts = (pattern: string): Rest =>
      pattern.split("/").map((part) => (part === "**" ? undefined : globMatcher(part)))
    walk(Buffer.alloc(0), WORK_DIR_EXCLUDE.map(parts))
    return entries
  } catch (error) {
    throw new Refusal("not_found", `cannot list "${dir}": ${messageOf(error)}`)
  }
}

const bytesOf = ({ name }: { readonly name: string | Buffer }): Buffer => Buffer.from(name)
