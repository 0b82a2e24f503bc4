import { join } from "node:path"
import { type FileChange, textOf } from "../edit/index.ts"
import { sha256 } from "../packs/cache.ts"
import { knownCitiesDirectory } from "./whereabouts.ts"

/** What lets commands find a city by its name, and from its rigs. */
export const makingKnown = (cityPath: string): FileChange => {
  const file = join(knownCitiesDirectory(process.env), sha256(cityPath))
  return { file, before: textOf(file), after: cityPath }
}
