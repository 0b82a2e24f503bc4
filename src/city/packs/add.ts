// Adds an import to a city or a rig, and installs it.
import { existsSync, realpathSync } from "node:fs"
import { dirname, join, relative, resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { withoutCredentials } from "../credentials.ts"
import { Refusal } from "../../base/errors.ts"
import { type City, readCity } from "../config/city.ts"
import { Section } from "../config/section.ts"
import { editToml } from "../edit/index.ts"
import { listRefs } from "./checkout.ts"
import { isWithin } from "./confine.ts"
import { type Git, unlessRefused, withGit } from "./git.ts"
import { localPath } from "./graph.ts"
import { declaredImports, tableOf } from "./imports.ts"
import { type Installation, type Installed, install } from "./install.ts"
import { NAMED_PACKS, builtInOf, isRemote, nameFor, parseRemote, remoteProblem } from "./source.ts"
import { compatibleWith, releases, satisfies } from "./versions.ts"

export interface Addition {
  /** A path, a URL, or one of `NAMED_PACKS`. */
  readonly source: string
  readonly name?: string | undefined
  readonly version?: string | undefined
  /** Without one, the import is the city's. */
  readonly rig?: string | undefined
  /** Where a relative path is looked for, before the city. */
  readonly cwd?: string | undefined
}

interface Written {
  readonly source: string
  readonly version: string | undefined
}

export interface Added extends Written, Installed {
  readonly name: string
}

const refuse = (message: string): never => {
  throw new Refusal("invalid_argument", message)
}

const remoteImport = async (git: Git, city: City, source: string, version: string | undefined): Promise<Written> => {
  const problem = remoteProblem(source)
  if (problem) refuse(`cannot import "${withoutCredentials(source)}": ${problem}`)
  const { url, ref } = parseRemote(source)
  if (version !== undefined && source.includes("#")) refuse("give either a #ref or a version, not both")
  if (version !== undefined || ref !== undefined || builtInOf(source)) return { source, version }
  // A source has one pin in a city, so a second import of it goes along with the first.
  const twin = declaredImports(city).find((entry) => entry.source === source)
  if (twin) return { source, version: twin.version }
  const newest = releases(await listRefs(git, url)).find((release) => satisfies(release, "*"))
  return { source, version: newest && compatibleWith(newest) }
}

/** A pack that is committed in a repository, as an import of that commit. */
const committedImport = async (git: Git, path: string, version: string | undefined): Promise<Written | undefined> => {
  const found = await unlessRefused(git.local(path, "rev-parse", "--show-toplevel", "HEAD", "HEAD:./pack.toml"))
  if (found === undefined) return undefined
  const [top = "", commit] = found.split("\n")
  const subpath = relative(top, path)
  return { source: `${pathToFileURL(top).href}${subpath && `//${subpath}`}`, version: version ?? `sha:${commit}` }
}

const importFor = async (git: Git, city: City, file: string, { source, version, cwd }: Addition): Promise<Written> => {
  if (isRemote(source)) return remoteImport(git, city, source, version)
  if (builtInOf(source)) return { source, version }
  const named = NAMED_PACKS.get(source)
  if (named) return { source: named.source, version: version ?? named.version }
  const places = [cwd ?? city.path, city.path].map((base) => localPath(source, base, city.path))
  const path =
    places.find((place) => existsSync(join(place, "pack.toml"))) ?? refuse(`there is no pack.toml in ${places[0]}`)
  // A pack in the city's directory travels with the city, and is edited in place.
  const committed = isWithin(city.path, path) ? undefined : await committedImport(git, realpathSync(path), version)
  if (committed) return committed
  if (version !== undefined) refuse(`${path} is imported by its path, so it has no versions`)
  const isAsTyped = localPath(source, dirname(file), city.path) === path
  return { source: isAsTyped ? source : relative(dirname(file), path) || ".", version }
}

/** The city is changed only if the pack, and all that it imports, could be installed. */
export const addImport = (cityPath: string, addition: Addition): Installation<Added> =>
  withGit(cityPath, async (git) => {
    const city = readCity(realpathSync(cityPath))
    const scope = addition.rig === undefined ? "pack" : (`rig:${addition.rig}` as const)
    const { file, path } = tableOf(city, scope)
    const typed = /(^|\/)\.\.?\/?$/.test(addition.source)
      ? resolve(addition.cwd ?? city.path, addition.source)
      : addition.source
    const name = addition.name ?? builtInOf(typed)?.replace(/.*\//, "") ?? nameFor(typed)
    if (!/^[\p{L}\p{N}][\p{L}\p{N}_-]*$/u.test(name)) {
      refuse(`"${withoutCredentials(name)}" cannot name an import. Pass --name, with letters, digits, - and _.`)
    }
    const taken = declaredImports(city).find((entry) => entry.scope === scope && entry.binding === name)
    if (taken) {
      throw new Refusal(
        "conflict",
        `"${name}" is already imported, at ${taken.section.placeOf("source")}. Pass --name.`,
      )
    }
    const { source, version } = await importFor(git, city, file, addition)
    const change = editToml(file, (edit) => {
      if (!existsSync(file)) edit.set(["pack"], { name: city.name, schema: 2 })
      edit.set([...path, name], version === undefined ? { source } : { source, version })
    })
    const added = { source, version, binding: name, transitive: true, section: Section.of(file, {}), key: "source" }
    return { name, source, version, ...(await install(git, city, { added, changes: [change] })) }
  })
