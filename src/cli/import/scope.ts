import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import type { City } from "../../city/config/city.ts"
import { Globals } from "../frontend/command.ts"
import { currentPlace } from "../place.ts"

/** Only `--rig` picks a rig here, so that standing in one never changes which file is edited. */
export const importScope: Effect.Effect<{ readonly city: City; readonly rig: string | undefined }, GcError, Globals> =
  Effect.zipWith(currentPlace, Globals, ({ city }, { rig }) => ({ city, rig: rig || undefined }))
