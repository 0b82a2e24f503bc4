// Where beads are kept, with or without a city around them.
import { existsSync, mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { Refusal, StoreError, messageOf } from "../base/errors.ts"
import { type Place, type Whereabouts, findPlace, placeOfBead } from "./config/city.ts"
import { configuredStore, locateStore } from "./storage/setting.ts"

export interface Workspace {
  readonly place: Place | undefined
  /** The city, or else the current directory. */
  readonly home: string
  /** A path, or a URL. That may hold a password, so it is never printed or stored. */
  readonly store: string
  readonly origin: StoreOrigin
}

/** What named the store. */
export type StoreOrigin = "--store" | "GC_STORE_URL" | "config" | "default"

type Clues = Whereabouts & { readonly store: string | undefined }

export const defaultStore = (home: string): string => join(home, ".gc", "store", "gc.db")

const findStore = ({ store, cwd, env }: Clues, place: Place | undefined): [string, StoreOrigin] => {
  if (store) return [locateStore(store, cwd), "--store"]
  if (env["GC_STORE_URL"]) return [locateStore(env["GC_STORE_URL"], cwd), "GC_STORE_URL"]
  const configured = place && configuredStore(place.city, env)
  return configured ? [configured, "config"] : [defaultStore(place?.city.path ?? cwd), "default"]
}

export const findWorkspace = (clues: Clues): Workspace => {
  const place = findPlace(clues)
  const [store, origin] = findStore(clues, place)
  return { place, home: place?.city.path ?? clues.cwd, store: lasting(store), origin }
}

/** Refuses the library's store in memory. */
export const lasting = (store: string): string => {
  if (store !== ":memory:") return store
  throw new Refusal("invalid_argument", "a store in memory would be lost when the command ends. Name a file or a URL.")
}

/** Whether the store is not the directory's own, but was named for this command. */
export const isNamed = ({ origin }: Workspace): boolean => origin === "--store" || origin === "GC_STORE_URL"

/** How the ids of new beads start. */
export const prefixOf = (place: Place | undefined): string => place?.rig?.prefix ?? place?.city.prefix ?? "gc"

/** Whether a bead is this rig's or, outside any rig, the city's own. */
export const belongsTo = (place: Place | undefined, id: string): boolean =>
  place === undefined || placeOfBead(place.city, id).rig === place.rig

/** Whether a bead is outside every suspended rig. */
export const isActive = (place: Place | undefined, id: string): boolean =>
  place === undefined || placeOfBead(place.city, id).rig?.suspended !== true

/** Keeps the store out of git without touching the user's own ignore files. */
export const ignoreStore = (workspace: Workspace): void => {
  const { home } = workspace
  const file = join(home, ".gc", ".gitignore")
  if (isNamed(workspace) || existsSync(file)) return
  try {
    mkdirSync(join(home, ".gc"), { recursive: true })
    writeFileSync(file, "*\n")
  } catch (error) {
    throw new StoreError(`cannot make a store in ${home}: ${messageOf(error)}`, error)
  }
}
