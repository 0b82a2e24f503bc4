// Finds the checkouts that no city's lock names any more.
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { Section } from "../config/section.ts"
import { gcHome } from "../home.ts"
import { cacheDirectory, checkoutPath, sha256 } from "./cache.ts"
import { discard } from "./checkout.ts"
import { foldersIn } from "./confine.ts"
import { readLegacyLock, readLock } from "./lock.ts"
import { parseRemote } from "./source.ts"

const DAY_MS = 24 * 60 * 60_000

/** So that pruning from another city spares this one's packs. */
export const rememberCity = (cityPath: string): void => {
  const file = join(cacheDirectory("cities"), sha256(cityPath))
  if (existsSync(file) && readFileSync(file, "utf8") === cityPath) return
  mkdirSync(cacheDirectory("cities"), { recursive: true })
  writeFileSync(file, cityPath)
}

/** Those that have installed, and those that a supervisor knows. */
const knownCities = (): Array<string> => {
  const directory = cacheDirectory("cities")
  const registry = Section.readOptional(join(gcHome(process.env), "cities.toml"))
  return [
    ...(existsSync(directory) ? readdirSync(directory) : []).map((name) => readFileSync(join(directory, name), "utf8")),
    ...registry.sections("cities").map((entry) => entry.requiredText("path")),
  ]
}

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
  const used = new Set([...knownCities(), cityPath ?? []].flat().flatMap(checkoutsOf))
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
