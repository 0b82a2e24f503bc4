// Finds the checkouts that no city's lock names any more.
import { statSync } from "node:fs"
import { join } from "node:path"
import { knownPaths } from "../rigs/whereabouts.ts"
import { cacheDirectory, checkoutPath } from "./cache.ts"
import { discard } from "./checkout.ts"
import { foldersIn } from "./walk.ts"
import { readLegacyLock, readLock } from "./lock.ts"
import { parseRemote } from "./source.ts"

const DAY_MS = 24 * 60 * 60_000

const checkoutsOf = (cityPath: string): Array<string> =>
  [...readLock(cityPath), ...[...readLegacyLock(cityPath).values()].map((pin) => [pin.source, pin] as const)].map(
    ([source, { commit }]) => checkoutPath(parseRemote(source).url, commit),
  )

export interface Pruning {
  /** A city to count besides the known ones. */
  readonly cityPath: string | undefined
  readonly keepDays: number
  readonly apply: boolean
}

/** A lock that cannot be read stops it, since that might name anything. */
export const pruneCache = ({ cityPath, keepDays, apply }: Pruning): { spare: Array<string>; kept: number } => {
  const used = new Set([...knownPaths(process.env), cityPath ?? []].flat().flatMap(checkoutsOf))
  const olderThan = (days: number, paths: ReadonlyArray<string>): Array<string> =>
    paths.filter(
      (path) =>
        days === 0 || (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) < Date.now() - days * DAY_MS,
    )
  const inside = (part: "repos" | "staging"): Array<string> =>
    foldersIn(cacheDirectory(part)).map((name) => join(cacheDirectory(part), name))

  const checkouts = inside("repos").filter((path) => /[/\\][0-9a-f]{64}$/.test(path))
  const unused = olderThan(
    keepDays,
    checkouts.filter((path) => !used.has(path)),
  )
  // What a killed install left. A younger one may still be at work.
  const spare = [...unused, ...olderThan(Math.max(keepDays, 1), inside("staging"))]
  if (apply) spare.forEach(discard)
  return { spare, kept: checkouts.length - unused.length }
}
