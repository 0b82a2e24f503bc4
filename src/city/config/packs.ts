// The packs that a city or a rig is made of.
import type { Diagnostic } from "../../base/diagnostic.ts"
import { type Link, type Pack, cannotImport, effectivePins, everyLink, follow } from "../packs/graph.ts"
import { type Import, cityPackFile, importsOfCity, importsOfRig } from "../packs/imports.ts"
import type { City } from "./city.ts"
import type { Rig } from "./rigs.ts"

export { type Pack, corePackPath } from "../packs/graph.ts"

export interface Packs {
  /** Lowest priority first: a pack comes after those that it imports. */
  readonly packs: ReadonlyArray<Pack>
  /** Imports that are not on this machine. They matter only when something is not found without them. */
  readonly unavailable: ReadonlyArray<() => Diagnostic>
}

const layered = (links: ReadonlyArray<Link>): Array<Pack> =>
  links.flatMap(({ imports, pack, isRepeat }) => (pack && !isRepeat ? [...layered(imports), pack] : []))

const packsOf = ({ path }: City, roots: ReadonlyArray<Import>): Packs => {
  const links = follow(roots, path, effectivePins(path))
  const unavailable = everyLink(links).flatMap(({ import: entry, problem }) =>
    problem ? [(): Diagnostic => cannotImport(entry, problem, "warning")] : [],
  )
  return { packs: layered(links), unavailable }
}

/** What the city imports, and last the city's own directory. */
export const cityPacks = (city: City): Packs => {
  const config = cityPackFile(city)
  const { packs, unavailable } = packsOf(city, importsOfCity(city, config))
  return { packs: [...packs, { path: city.path, binding: undefined, config }], unavailable }
}

export const rigPacks = (city: City, rig: Rig): Packs => packsOf(city, importsOfRig(city, rig))
