// Where beads are kept, with or without a city around them.
import { existsSync, mkdirSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { StoreError, messageOf } from "../base/errors.ts"
import { type Place, type Whereabouts, findPlace, placeOfBead } from "./config/city.ts"

export interface Workspace {
  readonly place: Place | undefined
  /** The city, or else the current directory. */
  readonly home: string
  /** A path, or a URL. */
  readonly store: string
  /** Whether the user named the store. */
  readonly isNamed: boolean
}

const STORE = join(".gc", "store", "gc.db")

export const findWorkspace = (whereabouts: Whereabouts & { readonly store: string | undefined }): Workspace => {
  const place = findPlace(whereabouts)
  const home = place?.city.path ?? whereabouts.cwd
  const named = whereabouts.store || whereabouts.env["GC_STORE_URL"]
  if (!named) return { place, home, store: join(home, STORE), isNamed: false }
  return { place, home, store: /^\w+:\/\//.test(named) ? named : resolve(whereabouts.cwd, named), isNamed: true }
}

/** How the ids of new beads start. */
export const prefixOf = (place: Place | undefined): string => place?.rig?.prefix ?? place?.city.prefix ?? "gc"

/** Whether a bead is this rig's or, outside any rig, the city's own. */
export const belongsTo = (place: Place | undefined, id: string): boolean =>
  place === undefined || placeOfBead(place.city, id).rig === place.rig

/** Whether a bead is outside every suspended rig. */
export const isActive = (place: Place | undefined, id: string): boolean =>
  place === undefined || placeOfBead(place.city, id).rig?.suspended !== true

/** Keeps the store out of git without touching the user's own ignore files. */
export const ignoreStore = ({ home, isNamed }: Workspace): void => {
  const file = join(home, ".gc", ".gitignore")
  if (isNamed || existsSync(file)) return
  try {
    mkdirSync(join(home, ".gc"), { recursive: true })
    writeFileSync(file, "*\n")
  } catch (error) {
    throw new StoreError(`cannot make a store in ${home}: ${messageOf(error)}`, error)
  }
}
