// What Beads and Gas City have left on disk in a city or rig.
import { closeSync, existsSync, openSync, readFileSync, readSync, realpathSync, statSync } from "node:fs"
import { join, sep } from "node:path"
import { parseJson } from "../../base/json.ts"
import type { Place } from "../config/city.ts"
import type { Workspace } from "../workspace.ts"

/** A city, a rig or a bare directory, and its `.beads/`. */
export interface Site {
  readonly place: Place | undefined
  readonly directory: string
  /** Where Gas City's `file` provider keeps its beads. */
  readonly storeFile: string
}

export const siteOf = ({ place, home }: Pick<Workspace, "place" | "home">): Site | undefined => {
  const root = place?.rig ? place.rig.path : home
  return root === undefined
    ? undefined
    : { place, directory: join(root, ".beads"), storeFile: join(root, ".gc", "beads.json") }
}

/** Empty if it is missing or cannot be read. */
export const textAt = ({ directory }: Site, name: string): string => {
  try {
    return readFileSync(join(directory, name), "utf8").replace(/^\uFEFF/, "")
  } catch {
    return ""
  }
}

export const metadataAt = (site: Site): Readonly<Record<string, unknown>> =>
  Object(parseJson(textAt(site, "metadata.json"))) as Record<string, unknown>

export const exportAt = ({ directory }: Site): string | undefined => {
  const file = join(directory, "issues.jsonl")
  return existsSync(file) && statSync(file).size > 0 ? file : undefined
}

export const hasDatabase = (site: Site): boolean =>
  ["dolt", "embeddeddolt", "beads.db"].some((name) => existsSync(join(site.directory, name))) ||
  Object.entries(metadataAt(site)).some(([key, value]) =>
    key === "dolt_mode" ? value === "server" : key.startsWith("dolt_server_"),
  )

export const hasBeadsData = (site: Site): boolean =>
  existsSync(site.directory) && (exportAt(site) !== undefined || hasDatabase(site))

/** Gas City starts a city with a file that lists no beads. Only the head is read, since most commands ask. */
export const hasFileStore = ({ storeFile }: Site): boolean => {
  if (!existsSync(storeFile)) return false
  try {
    const [descriptor, head] = [openSync(storeFile, "r"), Buffer.alloc(256)]
    const size = readSync(descriptor, head)
    closeSync(descriptor)
    return size > 0 && !/"beads"\s*:\s*(null|\[\s*\])/.test(head.toString())
  } catch {
    return true
  }
}

/** The city and all its rigs. */
export const allSites = ({ place, home }: Workspace): Array<Site> =>
  (place ? [undefined, ...place.city.rigs].map((rig) => ({ ...place, rig })) : [undefined]).flatMap(
    (each) => siteOf({ place: each, home }) ?? [],
  )

/** Beads' directory, or the `file` provider's file. */
export type Holding = "directory" | "storeFile"

/** Which of a site's holdings a file is, or is in, by whatever link it is named. */
export const holdingOf = (site: Site, file: string): Holding | undefined => {
  const real = (path: string): string => (existsSync(path) ? realpathSync(path) : path)
  const path = real(file)
  if (path === real(site.storeFile)) return "storeFile"
  const isInside = path.startsWith(real(site.directory) + sep) || path === real(join(site.directory, "issues.jsonl"))
  return isInside ? "directory" : undefined
}
