import * as Effect from "effect/Effect"
import { attempt } from "../base/attempt.ts"
import { type GcError, Refusal } from "../base/errors.ts"
import { CITY_FILE, type Place, findPlace } from "../city/config/city.ts"
import { Globals } from "./frontend/command.ts"

export const noCity = (): Refusal =>
  new Refusal("not_found", `no ${CITY_FILE} here or above. Pass --city, or make a city with "gc init".`)

export const optionalPlace: Effect.Effect<Place | undefined, GcError, Globals> = Effect.flatMap(Globals, (globals) =>
  attempt(() => findPlace({ ...globals, cwd: process.cwd(), env: process.env })),
)

/** The city and rig that this command is for. */
export const currentPlace: Effect.Effect<Place, GcError, Globals> = Effect.filterOrFail(
  optionalPlace,
  (place) => place !== undefined,
  noCity,
)
