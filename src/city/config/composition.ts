// The packs of a city and of each of its rigs, followed once for everything that reads them.
import type { Diagnostic } from "../../base/diagnostic.ts"
import type { City } from "./city.ts"
import { type Pack, cityPacks, rigPacks } from "./packs.ts"

export interface Composition {
  readonly city: City
  /** Lowest priority first, and the city's own directory last. */
  readonly cityPacks: ReadonlyArray<Pack>
  /** What each rig imports for itself, by its name. */
  readonly rigPacks: ReadonlyMap<string, ReadonlyArray<Pack>>
  readonly unavailable: ReadonlyArray<() => Diagnostic>
}

export const compose = (city: City): Composition => {
  const shared = cityPacks(city)
  const own = city.rigs.map((rig) => ({ name: rig.name, ...rigPacks(city, rig) }))
  return {
    city,
    cityPacks: shared.packs,
    rigPacks: new Map(own.map(({ name, packs }) => [name, packs])),
    unavailable: [shared, ...own].flatMap(({ unavailable }) => unavailable),
  }
}

/** A pack that is imported twice is here twice. */
export const allPacks = (composition: Composition): ReadonlyArray<Pack> =>
  [composition.cityPacks, ...composition.rigPacks.values()].flat()

/** The packs that reach a rig, or with `""` the city. A rig's import replaces the city's of the same name. */
export const packsServing = (composition: Composition, rig: string): ReadonlyArray<Pack> => {
  const own = composition.rigPacks.get(rig) ?? []
  const isReplaced = ({ binding }: Pack): boolean => own.some((pack) => binding && pack.binding === binding)
  return [...composition.cityPacks.filter((pack) => !isReplaced(pack)), ...own]
}
