import { Refusal } from "../../base/errors.ts"
import { type City, readCity } from "../config/city.ts"
import { applyChanges, editToml } from "../edit/index.ts"
import { effectivePins, everyLink, follow } from "./graph.ts"
import { declaredImports, findDeclared, labelOf, tableOf } from "./imports.ts"
import { lockChanges } from "./lock-changes.ts"
import { readLock } from "./lock.ts"
import { strandedPatches } from "./stranded.ts"

/** Removes an import, with the patches and pins that only it needed. It needs no network, and leaves the pack's files alone. */
export const removeImport = (city: City, name: string, rig: string | undefined): void => {
  const entry = findDeclared(city, name, rig)
  const { binding, section, key, scope } = entry
  if (binding === undefined) {
    throw new Refusal("invalid_argument", `"${name}" is an item of includes. Remove it at ${section.placeOf(key)}.`)
  }
  const others = declaredImports(city).filter((other) => labelOf(other) !== labelOf(entry))
  const links = everyLink(follow(others, city.path, effectivePins(city.path)))
  const old = readLock(city.path)
  const stranded = strandedPatches(city, binding)
  applyChanges([editToml(section.file, (edit) => edit.remove([...tableOf(city, scope).path, binding]))])
  applyChanges(stranded(readCity(city.path)))

  // An import in city.toml may have been hiding one of the same name in pack.toml.
  const revealed = declaredImports(readCity(city.path)).filter((other) => labelOf(other) === labelOf(entry))
  // A pack that is not here may import anything, so then only the removed source is known to be spare.
  const isPartial = revealed.length > 0 || links.some(({ problem }) => problem)
  const sources = new Set([...links.map((link) => link.import), ...revealed].map(({ source }) => source))
  const kept = [...old].filter(([source]) => sources.has(source) || (isPartial && source !== entry.source))
  applyChanges(lockChanges(city.path, new Map(kept)))
}
