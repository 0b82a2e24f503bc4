import { Refusal } from "../base/errors.ts"
import { type Place, placeOfBead } from "./config/city.ts"

/** Upstream has a store for the city and one for each rig. Here they are one, so this only checks where a bead belongs. */
export const checkStoreRef = (place: Place | undefined, ref: string, id: string): void => {
  if (!/^(city|rig):./.test(ref))
    throw new Refusal("invalid_argument", `--store-ref needs city:NAME or rig:NAME, not "${ref}"`)
  if (!place) throw new Refusal("not_found", "--store-ref needs a city")
  const { city, rig } = placeOfBead(place.city, id)
  const own = rig ? `rig:${rig.name}` : `city:${city.name}`
  if (ref !== own) throw new Refusal("not_found", `${id} is not in ${ref}. Its prefix is that of ${own}.`)
}
