// Noticing Beads data that was never imported. Most commands look, so a place with no `.beads/` costs one `stat`.
import { existsSync, readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import type * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { parseJson } from "../../base/json.ts"
import { putEntry, readEntries } from "../../engine/beads/settings.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { withStore } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import type { Place } from "../config/city.ts"
import { prefixOf, type Workspace } from "../workspace.ts"

/** A city, a rig or a bare directory, and its `.beads/`. */
export interface Site {
  readonly place: Place | undefined
  readonly directory: string
}

export const siteOf = ({ place, home }: Pick<Workspace, "place" | "home">): Site | undefined => {
  const root = place?.rig ? place.rig.path : home
  return root === undefined ? undefined : { place, directory: join(root, ".beads") }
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

/** In a rig, that rig. Elsewhere in a city, the city and all its rigs. */
export const sitesWithData = ({ place, home }: Workspace): Array<Site> =>
  [place, ...(place && !place.rig ? place.city.rigs.map((rig) => ({ ...place, rig })) : [])]
    .flatMap((each) => siteOf({ place: each, home }) ?? [])
    .filter((site) => existsSync(site.directory) && (exportAt(site) !== undefined || hasDatabase(site)))

/** Ends the notice. The store keeps this, so that another store is known to lack the data. */
export const markImported = (draft: Draft, place: Place | undefined): void =>
  void putEntry(draft, "imports", prefixOf(place), "done", "true")

export const importNotices = (sites: ReadonlyArray<Site>): Effect.Effect<Array<string>, GcError, Store> =>
  withStore(async (store) => {
    const marks = await Promise.all(sites.map(({ place }) => readEntries(store, "imports", prefixOf(place))))
    return sites
      .filter((_, at) => marks[at]!.length === 0)
      .map(({ place, directory }) => {
        const run = `gc bd import${place?.rig ? ` --rig ${place.rig.name}` : ""}`
        return `warning: ${directory} has Beads data that is not in this ledger. Run: ${run} (or, to leave it out: ${run} --dismiss)`
      })
  })
