// Where imports are declared.
import { join } from "node:path"
import { Refusal } from "../../base/errors.ts"
import type { KeyPath } from "../../base/positions.ts"
import { didYouMean } from "../../base/suggest.ts"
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

/** A binding, or for what has none its table's name or its source. */
export const nameOf = ({ binding, legacy, source }: Import): string => binding ?? legacy ?? source

/** `review`, `default-rig:review` or `rig:shop:review`. */
export const labelOf = (entry: Declared): string => `${entry.scope === "pack" ? "" : `${entry.scope}:`}${nameOf(entry)}`

/** An import of this rig or else of the city, by its name or label. */
export const findDeclared = (city: City, name: string, rig: string | undefined): Declared => {
  const all = declaredImports(city)
  const inScopes = (rig === undefined ? ["pack", "default-rig"] : [`rig:${rig}`]).flatMap((scope) =>
    all.filter((entry) => entry.scope === scope && nameOf(entry) === name),
  )
  const found = inScopes[0] ?? all.find((entry) => entry.scope !== "pack" && labelOf(entry) === name)
  if (found) return found
  const owner = rig === undefined ? "the city" : `rig ${rig}`
  const elsewhere = all.find((entry) => nameOf(entry) === name)
  const hint = elsewhere ? ` There is ${elsewhere.scope}:${name}.` : didYouMean(name, all.map(labelOf))
  throw new Refusal("not_found", `${owner} has no import "${name}".${hint}`)
}

/** Where the imports of a scope are written, as a file and the keys that lead to its `imports` table. */
export const tableOf = (city: City, scope: Declared["scope"]): { readonly file: string; readonly path: KeyPath } => {
  if (scope === "pack") return { file: join(city.path, "pack.toml"), path: ["imports"] }
  if (scope === "default-rig") return { file: city.files[0]!.file, path: ["defaults", "rig", "imports"] }
  const name = scope.slice("rig:".length)
  for (const section of city.files) {
    const at = section.sections("rigs").findIndex((rig) => rig.text("name") === name)
    if (at >= 0) return { file: section.file, path: ["rigs", at, "imports"] }
  }
  throw new Refusal("not_found", `city ${city.name} has no rig "${name}"`)
}
