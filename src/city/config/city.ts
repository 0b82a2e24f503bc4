// What every command needs to know of a city. Packs and agents are read separately, by those who need them.
import { existsSync, realpathSync } from "node:fs"
import { basename, join, resolve, sep } from "node:path"
import { Refusal } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"
import { ancestorWith } from "./ancestors.ts"
import { type Rig, derivePrefix, readPrefix, readRigs } from "./rigs.ts"
import { Section, lastSet } from "./section.ts"

export const CITY_FILE = "city.toml"

export interface City {
  readonly path: string
  readonly name: string
  /** Of beads that belong to no rig. */
  readonly prefix: string
  readonly suspended: boolean
  readonly formulaV2: boolean
  readonly rigs: ReadonlyArray<Rig>
  /** `city.toml`, then the fragments that it includes. */
  readonly files: ReadonlyArray<Section>
}

/** Where a command works: a city, or one rig of it. */
export interface Place {
  readonly city: City
  readonly rig: Rig | undefined
}

export const readCity = (path: string): City => {
  const main = Section.read(join(path, CITY_FILE))
  const fragments = main.texts("include").map((name) => {
    const file = main.resolvePath(name)
    return existsSync(file) ? Section.read(file) : main.fail("include", `names "${name}", which does not exist`)
  })
  const files = [main, ...fragments]
  const site = Section.readOptional(join(path, ".gc", "site.toml"))
  const workspace = files.map((file) => file.section("workspace"))
  const name = site.text("workspace_name") || lastSet(workspace, (table) => table.text("name")) || basename(path)
  const prefix =
    readPrefix(site, "workspace_prefix") ??
    lastSet(workspace, (table) => readPrefix(table, "prefix")) ??
    derivePrefix(name)
  return {
    path,
    name,
    prefix,
    suspended: lastSet(workspace, (table) => table.boolean("suspended")) ?? false,
    formulaV2: lastSet(files, (file) => file.section("daemon").boolean("formula_v2")) ?? true,
    rigs: readRigs(files, site, { path, prefix }),
    files,
  }
}

export interface Whereabouts {
  /** From `--city`. */
  readonly city: string | undefined
  /** From `--rig`. */
  readonly rig: string | undefined
  readonly cwd: string
  readonly env: NodeJS.ProcessEnv
}

const locateCity = ({ city, cwd, env }: Whereabouts): string | undefined => {
  const named = city || env["GC_CITY"] || env["GC_CITY_PATH"]
  if (!named) return ancestorWith(CITY_FILE, cwd)
  const path = resolve(cwd, named)
  if (existsSync(join(path, CITY_FILE))) return realpathSync(path)
  const source = city ? "--city" : env["GC_CITY"] ? "GC_CITY" : "GC_CITY_PATH"
  throw new Refusal("not_found", `${source} names ${path}, which has no ${CITY_FILE}`)
}

const contains = (directory: string | undefined, path: string): boolean =>
  directory !== undefined && existsSync(directory) && `${path}${sep}`.startsWith(`${realpathSync(directory)}${sep}`)

const locateRig = ({ rigs, name: cityName }: City, { city, rig, cwd, env }: Whereabouts): Rig | undefined => {
  // --city alone means the city itself, wherever the command is run from.
  if (city && !rig) return undefined
  const name = rig || env["GC_RIG"]
  if (!name)
    return rigs.filter(({ path }) => contains(path, cwd)).toSorted((a, b) => b.path!.length - a.path!.length)[0]
  const found = rigs.find((known) => known.name === name)
  if (found) return found
  const names = rigs.map((known) => known.name)
  throw new Refusal("not_found", `city ${cityName} has no rig "${name}".${didYouMean(name, names)}`)
}

/** The city and rig that flags, the environment or the directory name, in that order. */
export const findPlace = (whereabouts: Whereabouts): Place | undefined => {
  const path = locateCity(whereabouts)
  if (path === undefined) return undefined
  const city = readCity(path)
  return { city, rig: locateRig(city, whereabouts) }
}

/** The place that a bead belongs to. Prefixes may hold dashes, so the longest match wins. */
export const placeOfBead = (city: City, id: string): Place => {
  const matches = city.rigs.filter(({ prefix }) => id.startsWith(`${prefix}-`))
  const [rig] = matches.toSorted((a, b) => b.prefix.length - a.prefix.length)
  const isCitys = id.startsWith(`${city.prefix}-`) && city.prefix.length > (rig?.prefix.length ?? 0)
  return { city, rig: isCitys ? undefined : rig }
}
