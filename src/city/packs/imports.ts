// Where imports are declared.
import { join } from "node:path"
import type { City } from "../config/city.ts"
import type { Rig } from "../config/rigs.ts"
import { Section } from "../config/section.ts"
import { legacySource } from "./lock.ts"

export interface Import {
  readonly source: string
  /** An item of `includes` has none. */
  readonly binding: string | undefined
  readonly version: string | undefined
  /** Whether the pack's own imports come with it. */
  readonly transitive: boolean
  /** The name of the `[packs.*]` table that it comes from. */
  readonly legacy?: string | undefined
  /** Where the source is written. */
  readonly section: Section
  readonly key: string
}

/** An import that the city itself declares. */
export interface Declared extends Import {
  /** As `gc import status` spells it. */
  readonly scope: "pack" | "default-rig" | `rig:${string}`
}

const included = (source: string, section: Section, key: string): Import => ({
  source,
  binding: undefined,
  version: undefined,
  transitive: true,
  section,
  key,
})

const listed = (section: Section, key: string, named: ReadonlyArray<Import> = []): Array<Import> =>
  section.texts(key).map((source) => named.find(({ legacy }) => legacy === source) ?? included(source, section, key))

const bound = (owner: Section): Array<Import> => {
  const imports = owner.section("imports")
  return imports.keys.toSorted().map((binding) => {
    const section = imports.section(binding)
    return {
      ...included(section.requiredText("source"), section, "source"),
      binding,
      version: section.text("version")?.trim() || undefined,
      transitive: section.boolean("transitive") ?? true,
    }
  })
}

export const importsOfPack = (pack: Section): Array<Import> => [
  ...listed(pack.section("pack"), "includes"),
  ...bound(pack),
]

/** The `[packs.*]` tables, whether or not anything includes them. */
export const legacyImports = ({ files, path }: City): Array<Import> =>
  files.flatMap((file) =>
    file.section("packs").keys.map((legacy) => {
      const table = file.section("packs").section(legacy)
      return { ...included(legacySource(table, path), table, "source"), legacy }
    }),
  )

/** A binding in city.toml replaces the same one in pack.toml. */
export const importsOfCity = (city: City, pack: Section): Array<Import> => {
  const named = legacyImports(city)
  const own = city.files.flatMap((file) => [...listed(file.section("workspace"), "includes", named), ...bound(file)])
  const isReplaced = ({ binding }: Import): boolean => !!binding && own.some((other) => other.binding === binding)
  return [...own, ...importsOfPack(pack).filter((entry) => !isReplaced(entry))]
}

export const importsOfRig = (city: City, { config }: Rig): Array<Import> => [
  ...listed(config, "includes", legacyImports(city)),
  ...bound(config),
]

export const cityPackFile = ({ path }: City): Section => Section.readOptional(join(path, "pack.toml"))

/** Those of the city, those that new rigs get, and those of each rig. */
export const declaredImports = (city: City): Array<Declared> => {
  const pack = cityPackFile(city)
  const inScope = (scope: Declared["scope"], imports: ReadonlyArray<Import>): Array<Declared> =>
    imports.map((entry) => ({ ...entry, scope }))
  const defaults = [...city.files, pack].flatMap((file) => bound(file.section("defaults").section("rig")))
  return [
    ...inScope("pack", importsOfCity(city, pack)),
    ...inScope("default-rig", defaults),
    ...city.rigs.flatMap((rig) => inScope(`rig:${rig.name}`, importsOfRig(city, rig))),
  ]
}
