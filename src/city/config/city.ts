// What every command needs to know of a city. Packs and agents are read separately, by those who need them.
import { existsSync, realpathSync } from "node:fs"
import { basename, join, resolve } from "node:path"
import { Refusal } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"
import { cityNamed, cityOfRigAt, rigsAround } from "../rigs/whereabouts.ts"
import { ancestorWith } from "./ancestors.ts"
import { isSuspended, readMachine } from "./machine.ts"
import { type Rig, derivePrefix, readPrefix, readRigs } from "./rigs.ts"
import { Section, lastSet } from "./section.ts"
import { Settings } from "./settings.ts"

export const CITY_FILE = "city.toml"

export interface City {
  readonly path: string
  readonly name: string
  /** Of beads that belong to no rig. */
  readonly prefix: string
  readonly suspended: boolean
  readonly formulaV2: boolean
  readonly rigs: ReadonlyArray<Rig>
  /** `[workspace]`, over all of the files. */
  readonly workspace: Settings
  /** `city.toml`, then the fragments that it includes. */
  readonly files: ReadonlyArray<Section>
}

/** Where a command works: a city, or one rig of it. */
export interface Place {
  readonly city: City
  readonly rig: Rig | undefined
}

const readFragment = (main: Section, name: string): Section => {
  const file = main.resolvePath(name.replace(/^\/\//, ""))
  if (!existsSync(file)) main.fail("include", `names "${name}", which does not exist`)
  return Section.read(file)
}

/** `city.toml`, its fragments, and then the overlays, which act as further fragments. */
export const readCityFiles = (path: string, overlays: ReadonlyArray<string> = []): ReadonlyArray<Section> => {
  const main = Section.read(join(path, CITY_FILE))
  const fragments = [
    ...main.texts("include").map((name) => readFragment(main, name)),
    ...overlays.map((file) => Section.read(file)),
  ]
  for (const fragment of fragments)
    if (fragment.texts("include").length > 0) fragment.fail("include", `is only for ${CITY_FILE}, not for a fragment`)
  return [main, ...fragments]
}

export const readCity = (path: string, files: ReadonlyArray<Section> = readCityFiles(path)): City => {
  const machine = readMachine(path)
  const workspace = new Settings(files).within("workspace")
  const name = machine.site.text("workspace_name") || workspace.text("name") || basename(path)
  const prefix =
    readPrefix(machine.site, "workspace_prefix") ??
    lastSet(workspace.layers, (table) => readPrefix(table, "prefix")) ??
    derivePrefix(name)
  const daemon = new Settings(files).within("daemon")
  return {
    path,
    name,
    prefix,
    suspended: isSuspended(machine.suspension.section("city"), workspace),
    formulaV2: daemon.boolean("formula_v2") ?? daemon.boolean("graph_workflows") ?? true,
    rigs: readRigs(files, machine, { path, prefix }),
    workspace,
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

const readIfThere = (path: string): City | undefined => (existsSync(join(path, CITY_FILE)) ? readCity(path) : undefined)

/** The directory of the city. Its files are read only to find it by its name, or from a rig outside it. */
export const locateCity = ({ city, cwd, env }: Whereabouts): string | undefined => {
  const named = city || env["GC_CITY"] || env["GC_CITY_PATH"]
  if (!named) return ancestorWith(CITY_FILE, cwd) ?? cityOfRigAt(cwd, env, readIfThere)
  const path = resolve(cwd, named)
  if (existsSync(join(path, CITY_FILE))) return realpathSync(path)
  const known = cityNamed(named, env, readIfThere)
  if (known) return known
  const source = city ? "--city" : env["GC_CITY"] ? "GC_CITY" : "GC_CITY_PATH"
  throw new Refusal("not_found", `${source} names ${path}, which has no ${CITY_FILE}`)
}

export const rigNamed = ({ rigs, name: cityName }: City, name: string): Rig => {
  const found = rigs.find((known) => known.name === name)
  if (found) return found
  const names = rigs.map((known) => known.name)
  throw new Refusal("not_found", `city ${cityName} has no rig "${name}".${didYouMean(name, names)}`)
}

const locateRig = (found: City, { city, rig, cwd, env }: Whereabouts): Rig | undefined => {
  // --city alone means the city itself, wherever the command is run from.
  if (city && !rig) return undefined
  const name = rig || env["GC_RIG"]
  return name ? rigNamed(found, name) : rigsAround(found.rigs, cwd)[0]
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
