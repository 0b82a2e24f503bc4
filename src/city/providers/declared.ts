// The `[providers.<name>]` tables of a city and its packs.
import type { Composition } from "../config/composition.ts"
import type { Pack } from "../config/packs.ts"
import type { Section } from "../config/section.ts"

/** Best first: an earlier import beats a later one, and a pack beats those that it imports. */
const byPrecedence = (packs: ReadonlyArray<Pack>): Array<Pack> =>
  [...new Set(packs.map(({ binding }) => binding))].flatMap((binding) =>
    packs.filter((pack) => pack.binding === binding).toReversed(),
  )

/** Each provider's tables, lowest priority first. The city's files add to each other, and hide a pack's table whole. */
export const declaredProviders = ({ city, cityPacks, rigPacks }: Composition): ReadonlyMap<string, Array<Section>> => {
  const declared = new Map<string, Array<Section>>()
  for (const tables of city.files.map((file) => file.section("providers")))
    for (const name of tables.keys) declared.set(name, [...(declared.get(name) ?? []), tables.section(name)])

  const packs = [cityPacks.slice(-1), cityPacks.slice(0, -1), ...rigPacks.values()].flatMap(byPrecedence)
  for (const tables of packs.map(({ config }) => config.section("providers")))
    for (const name of tables.keys) if (!declared.has(name)) declared.set(name, [tables.section(name)])

  for (const patch of city.files.flatMap((file) => file.section("patches").sections("providers"))) {
    const name = patch.requiredText("name")
    const earlier = declared.get(name)
    if (earlier) declared.set(name, patch.boolean("_replace") ? [patch] : [...earlier, patch])
  }
  return declared
}
