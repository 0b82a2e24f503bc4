// Follows imports to the packs that a city or a rig is made of.
import { existsSync, realpathSync } from "node:fs"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import type { Diagnostic } from "../../base/diagnostic.ts"
import { InvalidInput } from "../../base/errors.ts"
import { ancestorWith } from "./ancestors.ts"
import type { City } from "./city.ts"
import type { Rig } from "./rigs.ts"
import { Section } from "./section.ts"

export interface Pack {
  readonly path: string
  /** The name that the city or rig imports it under, also for the packs that it imports in turn. */
  readonly binding: string | undefined
  readonly config: Section
}

export interface Packs {
  /** Lowest priority first: a pack comes after those that it imports. */
  readonly packs: ReadonlyArray<Pack>
  /** Imports that are not on this machine. They matter only when something is not found without them. */
  readonly unavailable: ReadonlyArray<() => Diagnostic>
}

interface Import {
  readonly source: string
  readonly binding: string | undefined
  /** Where the source is written. */
  readonly section: Section
  readonly key: string
}

/** The pack that ships with gc. */
export const corePackPath = (): string =>
  join(ancestorWith("packs/core/pack.toml", dirname(fileURLToPath(import.meta.url)))!, "packs", "core")

const UPSTREAM = String.raw`.*github\.com[/:][^/]+/gascity(?:\.git)?/(?:/|tree/[^/]+/)(?:internal/bootstrap/packs|examples)/`
/** The spellings of upstream's bundled packs, whatever commit they pin. */
const BUILT_IN = new RegExp(
  String.raw`^(?:builtin:|(?:.*/)?\.gc/system/packs/|${UPSTREAM})(core|bd|dolt|bd/dolt)/?(?:#.*)?$`,
)
const REMOTE = /^([a-z+]+:\/\/|git@|github\.com\/)/

const listed = (section: Section, key: string): Array<Import> =>
  section.texts(key).map((source) => ({ source, binding: undefined, section, key }))

const bound = (owner: Section): Array<Import> => {
  const imports = owner.section("imports")
  return imports.keys.toSorted().map((binding) => {
    const section = imports.section(binding)
    return { source: section.requiredText("source"), binding, section, key: "source" }
  })
}

const importsOf = (pack: Section): Array<Import> => [...listed(pack.section("pack"), "includes"), ...bound(pack)]

const follow = (roots: ReadonlyArray<Import>, importer: string): Packs => {
  const packs: Array<Pack> = []
  const unavailable: Array<() => Diagnostic> = []

  const visit = ({ source, section, key }: Import, binding: string | undefined, trail: ReadonlyArray<string>): void => {
    const builtIn = BUILT_IN.exec(source)?.[1]
    // The other bundled packs look after a Dolt server, and there is none here.
    if (builtIn !== undefined && builtIn !== "core") return
    const written = builtIn ? corePackPath() : section.resolvePath(source)
    if (!existsSync(join(written, "pack.toml"))) {
      const reason = REMOTE.test(source)
        ? "gc does not fetch packs. Clone it and import it by its path."
        : `there is no pack.toml in ${written}.`
      unavailable.push(() => section.diagnostic(key, `cannot import "${source}": ${reason}`, "warning"))
      return
    }
    const path = realpathSync(written)
    if (trail.includes(path)) {
      throw new InvalidInput([section.diagnostic(key, `imports form a cycle: ${[...trail, path].join(" -> ")}`)])
    }
    if (packs.some((pack) => pack.path === path && pack.binding === binding)) return
    const config = Section.read(join(path, "pack.toml"))
    for (const inner of importsOf(config)) visit(inner, binding ?? inner.binding, [...trail, path])
    packs.push({ path, binding, config })
  }

  for (const root of roots) visit(root, root.binding, [importer])
  return { packs, unavailable }
}

/** What the city imports, and last the city's own directory. */
export const cityPacks = ({ path, files }: City): Packs => {
  const config = Section.readOptional(join(path, "pack.toml"))
  const roots = files.flatMap((file) => [...listed(file.section("workspace"), "includes"), ...bound(file)])
  const { packs, unavailable } = follow([...roots, ...importsOf(config)], path)
  return { packs: [...packs, { path, binding: undefined, config }], unavailable }
}

export const rigPacks = (city: City, { config }: Rig): Packs =>
  follow([...listed(config, "includes"), ...bound(config)], city.path)
