// Brings the cache and the locks in line with a city's imports.
import type * as Effect from "effect/Effect"
import type { Diagnostic } from "../../base/diagnostic.ts"
import type { GcError } from "../../base/errors.ts"
import type { Processes } from "../../engine/processes.ts"
import type { City } from "../config/city.ts"
import { applyChanges, type FileChange } from "../edit/index.ts"
import { makingKnown } from "../rigs/known.ts"
import { type Git, withGit } from "./git.ts"
import { type Link, cannotImport, everyLink, lockedPins, refuseImport } from "./graph.ts"
import { type Import, declaredImports, findDeclared, legacyImports } from "./imports.ts"
import { legacyLockChanges, lockChanges, pinsOf } from "./lock-changes.ts"
import { type Pin, readLock } from "./lock.ts"
import { resolveImports } from "./resolve.ts"

export interface Installed {
  /** Each remote source that is fetched, with the pin that it had before. */
  readonly packs: ReadonlyArray<{ readonly import: Import; readonly pin: Pin; readonly before: Pin | undefined }>
  /** How many sources are fetched, which the built-in ones are not. */
  readonly remotes: number
  /** Local packs that are missing, which no install can bring. */
  readonly warnings: ReadonlyArray<Diagnostic>
}

export type Installation<A = Installed> = Effect.Effect<A, GcError, Processes>

const refuseHollow = (links: ReadonlyArray<Link>): void => {
  for (const link of links) {
    if (link.problem && link.kind === "remote") refuseImport(link.import, link.problem)
    const missing = link.pack?.checkout && link.imports.find(({ problem }) => problem)
    if (missing) refuseImport(missing.import, missing.problem!)
  }
}

interface Plan {
  readonly isUpgraded?: (entry: Import) => boolean
  /** An import that `changes` declares. */
  readonly added?: Import
  readonly changes?: ReadonlyArray<FileChange>
}

/** Writes nothing in the city until every pack is in the cache. */
export const install = async (git: Git, city: City, plan: Plan): Promise<Installed> => {
  const { isUpgraded = () => false, added = [], changes = [] } = plan
  const roots = [...declaredImports(city), ...legacyImports(city), added].flat()
  const [old, locked] = [readLock(city.path), lockedPins(city.path)]
  const links = everyLink(await resolveImports(git, city.path, roots, isUpgraded))
  refuseHollow(links)
  const packs = links.flatMap(({ import: entry, pin }) => (pin ? { import: entry, pin, before: locked(entry) } : []))
  const pins = pinsOf(links, old)
  // So that pruning from another city spares this one's packs.
  if (packs.length > 0) applyChanges([makingKnown(city.path)])
  // After a crash between the two, a lock with one entry too many does no harm.
  applyChanges([...lockChanges(city.path, pins), ...legacyLockChanges(city.path, links), ...changes])
  return {
    packs: [...new Map(packs.map((pack) => [pack.import.legacy ?? pack.import.source, pack])).values()],
    remotes: new Set(packs.flatMap(({ import: { legacy, source } }) => (legacy === undefined ? source : []))).size,
    warnings: links.flatMap((link) => (link.problem ? cannotImport(link.import, link.problem, "warning") : [])),
  }
}

/** Fetches what the locks say, and chooses a version only where they are silent or no longer fit. */
export const installImports = (city: City): Installation => withGit(city.path, (git) => install(git, city, {}))

/** Moves one import, those of one rig, or all of them to the newest that they allow. */
export const upgradeImports = (city: City, name: string | undefined, rig: string | undefined): Installation =>
  withGit(city.path, (git) => {
    const named =
      name === undefined
        ? declaredImports(city).filter(({ scope }) => scope === `rig:${rig}`)
        : [findDeclared(city, name, rig)]
    const isAll = name === undefined && rig === undefined
    const isUpgraded = ({ source }: Import): boolean => isAll || named.some((entry) => entry.source === source)
    return install(git, city, { isUpgraded })
  })

/** Moves each `[packs.*]` table to where its `ref` is now. */
export const fetchLegacyPacks = (city: City): Installation<Installed["packs"]> =>
  withGit(city.path, async (git) => {
    const isLegacy = ({ legacy }: Import): boolean => legacy !== undefined
    if (legacyImports(city).length === 0) return []
    const { packs } = await install(git, city, { isUpgraded: isLegacy })
    return packs.filter((pack) => isLegacy(pack.import))
  })
