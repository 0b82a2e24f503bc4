// Keeping track of Beads data that was never imported. Most commands look, so a place with none costs two `stat`s.
import { statSync } from "node:fs"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { putEntry, readEntries } from "../../engine/beads/settings.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { withStore } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import type { Place } from "../config/city.ts"
import { prefixOf, type Workspace } from "../workspace.ts"
import { allSites, hasBeadsData, hasFileStore, type Holding, holdingOf, type Site } from "./site.ts"

/** That a holding was imported, or that the user wants to hear no more of the place. */
type Mark = Holding | "dismissed"

/** In a rig, that rig. Elsewhere in a city, the city and all its rigs. */
export const sitesWithData = (workspace: Workspace): Array<Site> =>
  allSites(workspace)
    .filter(({ place }) => !workspace.place?.rig || place?.rig?.name === workspace.place.rig.name)
    .filter((site) => hasBeadsData(site) || hasFileStore(site))

/** Ends the notice. The store keeps this, so that another store is known to lack the data. */
export const putMark = (draft: Draft, place: Place | undefined, mark: Mark): void =>
  void putEntry(draft, "imports", prefixOf(place), mark, "true")

const marksOf = ({ place }: Site): Effect.Effect<Map<string, string>, GcError, Store> =>
  withStore(async (store) => new Map(await readEntries(store, "imports", prefixOf(place))))

const importCommand = ({ place }: Site): string => `gc bd import${place?.rig ? ` --rig ${place.rig.name}` : ""}`

const noticesOf = (site: Site, marks: ReadonlyMap<string, string>): Array<string> => {
  if (marks.has("dismissed")) return []
  const [run, hasBeads] = [importCommand(site), hasBeadsData(site)]
  const notice = (holding: Holding, source: string): string | [] =>
    marks.has(holding)
      ? []
      : `warning: ${site[holding]} has Beads data that is not in this ledger. Run: ${run}${source} (or, to leave it out: ${run} --dismiss)`
  return [
    hasBeads ? notice("directory", "") : [],
    hasFileStore(site) ? notice("storeFile", hasBeads ? ` ${JSON.stringify(site.storeFile)}` : "") : [],
  ].flat()
}

export const importNotices = (sites: ReadonlyArray<Site>): Effect.Effect<Array<string>, GcError, Store> =>
  Effect.forEach(sites, (site) => Effect.map(marksOf(site), (marks) => noticesOf(site, marks))).pipe(
    Effect.map((notices) => notices.flat()),
  )

/** Refuses to write over what may be the only copy of some beads. */
export const checkReplaceable = (workspace: Workspace, file: string): Effect.Effect<void, GcError, Store> =>
  Effect.forEach(allSites(workspace), (site) =>
    Effect.gen(function* () {
      const holding = yield* attempt(() => holdingOf(site, file))
      if (!holding || !statSync(file, { throwIfNoEntry: false })?.size || (yield* marksOf(site)).has(holding)) return
      const advice = `Export to another file, or first: ${importCommand(site)}`
      return yield* new Refusal("conflict", `${file} is Beads data that was never imported. ${advice}`)
    }),
  )
