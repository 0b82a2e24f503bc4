// The settings and memories of a rig, or of the city itself.
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { sha256 } from "../../base/ids.ts"
import { type Book, putEntry, readEntries } from "../../engine/beads/settings.ts"
import { commit } from "../../engine/ledger.ts"
import { withStore } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import type { Place } from "../config/city.ts"
import { prefixOf } from "../workspace.ts"
import type { Write } from "./write.ts"

type Read = Effect.Effect<Map<string, string>, GcError, Store>

const read = (place: Place | undefined, book: Book): Read =>
  withStore(async (store) => new Map(await readEntries(store, book, prefixOf(place))))

/** The prefix is what tells a rig's beads from another's, so only the city's config sets it. */
export const checkPrefix = (place: Place | undefined, wanted: string | undefined): void => {
  if (wanted?.replace(/-$/, "") === prefixOf(place)) return
  const how = place ? "Set prefix in city.toml to change that." : "For another, make a city with gc init."
  throw new Refusal("conflict", `Ids here start with "${prefixOf(place)}-". ${how}`)
}

export const readConfig = (place: Place | undefined): Read =>
  Effect.map(read(place, "config"), (config) => config.set("issue_prefix", prefixOf(place)))

/** With no value, removes the key. */
export const setConfig = (place: Place | undefined, key: string, value: string | undefined): Write<void> =>
  commit((draft) => {
    if (/^issue[_-]prefix$/.test(key)) return checkPrefix(place, value)
    if (key === "status.custom" && value)
      throw new Refusal("invalid_argument", "There are no custom statuses. Use a label, or gc bd set-state.")
    putEntry(draft, "config", prefixOf(place), key, value)
  })

export const readMemories = (place: Place | undefined): Read => read(place, "memories")

/** Its first words. Text in another script has none that a key can hold. */
export const memoryKey = (text: string): string =>
  (text.toLowerCase().match(/[a-z0-9]+/g) ?? []).slice(0, 8).join("-").slice(0, 60).replace(/-$/, "") ||
  sha256(text).slice(0, 8)

/** With no text, forgets it. Gives what the key held before. */
export const setMemory = (place: Place | undefined, key: string, text: string | undefined): Write<string | undefined> =>
  commit((draft) => {
    if (text?.trim() === "") throw new Refusal("invalid_argument", "There is nothing to remember.")
    return putEntry(draft, "memories", prefixOf(place), key, text)
  })
