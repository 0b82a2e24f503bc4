// The commit that each remote source is held at: packs.lock for imports, and pack.lock for `[packs.*]` tables.
import { isAbsolute, join, resolve } from "node:path"
import { Section } from "../config/section.ts"

export const LOCK_FILE = "packs.lock"
export const LEGACY_LOCK_FILE = "pack.lock"

export interface Pin {
  /** A tag's version, such as `1.2.0`, or `sha:` and the commit. */
  readonly version: string
  readonly commit: string
  readonly fetched?: string | undefined
}

/** By source, as written. */
export type Pins = ReadonlyMap<string, Pin>

export const isCommit = (text: string): boolean => /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(text)

/** The commit, or the start of it, in a version such as `sha:33d3a43`. */
export const shaOf = (version: string | undefined): string | undefined =>
  version?.startsWith("sha:") ? version.slice("sha:".length).toLowerCase() : undefined

export const pinAt = (commit: string): Pin => ({ version: `sha:${commit}`, commit })

const commitIn = (entry: Section): string => {
  const commit = entry.requiredText("commit")
  return isCommit(commit) ? commit : entry.fail("commit", "must be the full hash of a commit")
}

/** Only ever shown, so a date that was written without quotes is no reason to refuse the lock. */
const fetchedIn = (entry: Section): string | undefined => {
  try {
    return entry.text("fetched")
  } catch {
    return undefined
  }
}

export const readLock = (cityPath: string): Pins => {
  const lock = Section.readOptional(join(cityPath, LOCK_FILE))
  if ((lock.integer("schema") ?? 1) > 1) lock.fail("schema", "is newer than this gc can read")
  const packs = lock.section("packs")
  return new Map(
    packs.keys.map((source) => {
      const entry = packs.section(source)
      return [source, { ...pinAt(commitIn(entry)), version: entry.text("version") ?? "", fetched: fetchedIn(entry) }]
    }),
  )
}

/** The `source` and `ref` of a `[packs.*]` table as one import's source. It may name a repository by its path. */
export const legacySource = (table: Section, cityPath: string, subpath = table.text("path")): string => {
  const [source, ref] = [table.requiredText("source"), table.text("ref")]
  const url = isAbsolute(source) || !/:|^github\.com\//.test(source) ? `file://${resolve(cityPath, source)}` : source
  return `${url}${subpath ? `//${subpath}` : ""}${ref ? `#${ref}` : ""}`
}

/** By the table's name. `source` is as `legacySource` gives it, less the subpath. */
export const readLegacyLock = (cityPath: string): ReadonlyMap<string, Pin & { readonly source: string }> => {
  const packs = Section.readOptional(join(cityPath, LEGACY_LOCK_FILE)).section("packs")
  const entries = packs.keys.map((name) => [name, packs.section(name)] as const)
  return new Map(
    entries
      .filter(([, entry]) => entry.text("commit"))
      .map(([name, entry]) => [name, { ...pinAt(commitIn(entry)), source: legacySource(entry, cityPath, "") }]),
  )
}
