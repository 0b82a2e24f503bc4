import { dirname, join } from "node:path"
import type { City } from "./city.ts"
import { cityPacks, rigPacks } from "./packs.ts"
import type { Rig } from "./rigs.ts"

export interface OrderLayer {
  /** An `orders/` directory. It may not exist. */
  readonly directory: string
  readonly rig: Rig | undefined
}

/** The city's and then each rig's, lowest priority first. */
export const orderLayers = (city: City): ReadonlyArray<OrderLayer> =>
  [undefined, ...city.rigs].flatMap((rig) => {
    const packs = (rig ? rigPacks(city, rig) : cityPacks(city)).packs.map(({ path }) => path)
    const formulas = rig?.config.text("formulas_dir")
    const local = rig && formulas ? [dirname(rig.config.resolvePath(formulas))] : []
    return [...packs, ...local].map((path) => ({ directory: join(path, "orders"), rig }))
  })
